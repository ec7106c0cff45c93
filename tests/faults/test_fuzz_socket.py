"""Any request gets an answer or a clear error, and an unsigned one changes nothing."""

import base64
import json
import random
import socket
import time
from collections import Counter
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.faults.mutations import spoil, spoil_bytes
from tests.faults.scale import SEED, sized
from tests.setup.backup.luggage import own_key
from tests.wards import SAMPLE, note
from wardfs import signing
from wardfs.client import Refused
from wardfs.daemon.handlers import HANDLERS
from wardfs.messages import Envelope, line, requests
from wardfs.messages.recorded import recorded

KINDS = {kind.model_fields["op"].default: kind for kind in (*HANDLERS, requests.Upload)}
ENDS_IT = {"unmount", "unprotect", "relocate", "restart"}
CLEAR = {"BadInput", "PolicyError", "Refused", "ReadOnly", "OverLimit", "Pruned"}
PATHS = [*SAMPLE, "memory", "skills", "memory/new.md"]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def fitting_values(ward, chance):
    """For each field of any request, values that get past its first check."""
    with suppress(OSError):
        (ward.dir / chance.choice(["AGENTS.md", "MEMORY.md"])).write_text(note(chance.random()))
    waiting = ward.client.proposals()
    held = ward.client.proposal(waiting[-1].id) if waiting else None
    number, now = held.id if held else 1, time.time_ns()
    other = signing.public_line(Ed25519PrivateKey.generate().public_key())
    return {
        **dict.fromkeys(["id", "which", "proposal"], (number,)),
        **dict.fromkeys(["version", "to", "after", "limit", "length"], (1, 2, 3)),
        **dict.fromkeys(["at", "since", "until", "before"], (now, now - 10**9)),
        **dict.fromkeys(["versions", "without"], ([1, 1], [1, 2], [2, 3])),
        **dict.fromkeys(["closed", "adopt"], (True, False)),
        **dict.fromkeys(["events", "also", "writers", "decisions"], ([], [2, 3], ["write"])),
        "path": PATHS,
        "data": [encoded(note(now)), encoded(ward.read("ward.toml"))],
        "digest": [held.digest if held else ""],
        "base": ["", chance.choice(ward.client.log(limit=30)).hash or ""],
        "how": ["edited"],
        "box": ["apply-1"],
        "public_key": [other],
        **dict.fromkeys(["checkpoint", "replaces"], (ward.client._ask(KINDS["checkpoint"]()),)),
    }


def request_of(op, values, chance):
    fields = KINDS[op].model_fields.items()
    wanted = (name for name, field in fields if field.is_required() or chance.random() < 0.4)
    return {name: chance.choice(values.get(name, ["some text"])) for name in wanted} | {"op": op}


def to_sign(text):
    with suppress(Exception):  # the daemon cannot read it either
        said = json.loads(text)
        return recorded(text, KINDS[said["op"]].model_validate(said))
    return text


def answer_to(ward, text, key, spoiled):
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        link.settimeout(60)
        with ward.record.socket_address() as address:
            link.connect(address)
        nonce, envelope = json.loads(answers.readline())["nonce"], Envelope(request=text)
        if key:
            signature = key.sign(signing.statement(ward.record.id, nonce, to_sign(text)))
            name = signing.fingerprint(key.public_key())
            envelope = Envelope(request=text, key=name, signature=signature)
        with suppress(ConnectionError):
            link.sendall(spoiled(line(envelope)))
            link.shutdown(socket.SHUT_WR)
        while "progress" in (answer := json.loads(answers.readline())):
            pass
        return answer


def state_of(ward):
    return ward.client.status().surfaces, ward.client._ask(KINDS["keys"]())


def test_no_request_makes_the_daemon_fail(make_ward, report):
    chance, tally, carried_out = random.Random(SEED), Counter(), set()
    ways = [
        *[lambda data: data] * 8,
        lambda data: spoil_bytes(data, chance),
        lambda data: line(spoil(json.loads(data), chance)),
    ]
    for _ in range(sized(1, 20)):
        ward = make_ward()
        ward.expected_errors = ["no longer takes its URL"]  # of a receiver that it has added
        with ward.acting():
            owner = own_key()
            for turn in range(sized(18, 150)):
                ward.rewind_watchdog()
                values, before = fitting_values(ward, chance), state_of(ward)
                key = owner if turn % 3 else None
                for op in chance.sample(sorted(KINDS), len(KINDS)):
                    request = request_of(op, values, chance)
                    if op in ENDS_IT:
                        request["too much"] = 1
                    elif chance.random() < 0.7:
                        request = spoil(request, chance, keep=["op"])
                    answer = answer_to(ward, json.dumps(request), key, chance.choice(ways))
                    kind = answer["error"][0] if "error" in answer else "carried out"
                    assert kind in {*CLEAR, "carried out"}, (str(request)[:500], answer)
                    tally[kind] += 1
                    carried_out |= {op} if "result" in answer else set()
                assert key or state_of(ward) == before
                for surface in ward.client.status().surfaces:
                    if surface.message:
                        with suppress(Refused):
                            ward.client.reweave(surface.path, reason="it was snapped")
        ward.check_health()
        ward.unmount()
    report(requests=tally.total(), kinds=len(KINDS), kinds_carried_out=len(carried_out), **tally)
    assert len(carried_out) > len(KINDS) / 2


def test_a_prune_that_leaves_out_its_defaults_is_made_and_verifies(ward):
    ward.client.put("MEMORY.md", b"newer\n")
    request = json.dumps({"op": "prune", "path": "MEMORY.md", "versions": [1, 1]})
    with ward.acting():
        assert answer_to(ward, request, own_key(), bytes)["result"]["versions"]
    assert ward.client.log()[-1].detail["authorization"]["request"] == request
    assert ward.client.verify().ok
