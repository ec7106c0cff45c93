"""A passkey decides for a ward on another host, from the link in that ward's own alert."""

import json

from tests.cockpit.browsers import at
from tests.cockpit.remote.proxies import keyless_cockpit
from tests.cockpit.remote.test_phone import becomes, held
from tests.cockpit.remote.test_sign_in import ask, challenge, touch
from tests.daemon.socket.test_signed import key_of
from tests.fleet.conftest import hub, web  # noqa: F401
from tests.passkeys import ORIGIN, SoftPasskey
from tests.shared import lengthy
from wardfs.client import connection


@lengthy
def test_it_decides_for_a_host_that_is_away(hub, web):  # noqa: F811
    phone, proposal = SoftPasskey(), held(web, "AGENTS.md")
    connection.exchange(web.record, phone.adding, key_of(web), None)
    hub.until_seen(web, pending=1)
    with keyless_cockpit(hub, ORIGIN, options=["--fleet"]) as site:
        answer = ask(site, "/passkey/sign-in", touch(phone, challenge(site)))
        bearer = "Bearer " + json.loads(answer.text)["secret"].partition(".")[0]
        assert proposal.digest in ask(site, at(web, "proposal", id=1), authorization=bearer).text
        web.link.stop()
        approve = at(web, "approve", id=proposal.id, digest=proposal.digest)
        asked = json.loads(ask(site, approve, b"", authorization=bearer).headers["x-sign"])
        signed = json.dumps(touch(phone, asked))
        assert (
            "waits for web" in ask(site, approve, b"", authorization=bearer, x_signed=signed).text
        )
    web.link.start()
    becomes(web, proposal, "approved")
