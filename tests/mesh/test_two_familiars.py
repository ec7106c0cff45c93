"""The manual's example of the mesh, with each familiar's tools served from inside its sandbox."""

import re
import shlex
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.mesh.processes import command, inspect, serving
from tests.shared import REPO
from tests.wards import SAMPLE, eventually, populate
from wardfs.client import Ward

FACT = "- Ida is vegetarian."


@asynccontextmanager
async def tools_of(user, name):
    inside = ["-C", name, "run", "--", "wardfs", "-C", str(user.base / name), "mcp"]
    server = StdioServerParameters(command="wardfs", args=inside, env=user.env, cwd=user.base)
    with (user.base / "mcp.log").open("a") as log:
        async with stdio_client(server, log) as pipes, ClientSession(*pipes) as session:

            async def call(tool, **arguments):
                result = await session.call_tool(tool, arguments)
                assert not result.is_error, result
                return result.content[0].text

            await session.initialize()
            yield call


async def test_a_suggestion_ends_as_an_approved_memory_with_the_chain_in_every_trail(
    fuse, need, user
):
    need("bwrap")
    for name in ("wren", "robin"):
        populate(user.base / name, SAMPLE)
        user.wardfs("protect", name, "--no-autostart")
    page = (REPO / "docs/how-to/let-agents-message.md").read_text()
    example = re.search("```sh\n(.*?)```", page, re.S)[1]
    *setting_up, last = (shlex.split(line, comments=True) for line in example.splitlines())
    assert last == ["wardfs", "mesh", "serve"]
    for line in setting_up:
        user.wardfs(*line[1:])
    with user.acting():
        wren, robin = Ward(user.base / "wren"), Ward(user.base / "robin")

    with serving(user) as server:
        eventually(lambda: server.log.read_text().count("is on the mesh") == 2, 60)
        async with tools_of(user, "wren") as call:
            wish = {"to": "robin", "path": "MEMORY.md", "text": FACT, "reason": "She told me."}
            id = re.search(r"msg_\w+", await call("send_message", **wish))[0]
            (waiting,) = eventually(robin.proposals, 60)
            assert robin.read("MEMORY.md").decode() == SAMPLE["MEMORY.md"]
            robin.approve(robin.proposal(waiting.id))
            eventually(lambda: command(user, "mailbox", "wren", "--json"), 60)
            assert f"{id} to robin.ward has ended as: accepted" in await call("read_messages")

        posing = "import sys, wardfs.harness.door as d; d.ask(sys.argv[1], 'relay', request='{}')"
        done = user.run(
            "wardfs", "-C", "wren", "run", "--", "python", "-c", posing, user.base / "robin"
        )
        assert "cannot speak for this one" in done.stderr

    assert (user.base / "robin/MEMORY.md").read_text() == f"{SAMPLE['MEMORY.md']}{FACT}\n"
    (told,) = command(user, "mailbox", "robin", "--json")
    assert told["envelope"]["content"] == "Proposal 1, for MEMORY.md, was approved."
    seen = inspect(user, id)
    trail = {each["eventType"]: each["detail"] for each in seen["audit"]}
    digest = trail["message-durably-received"]["envelopeDigest"]
    held, landed, closed = robin.log("MEMORY.md")[-3:]
    assert (held.event, held.writer, held.channel) == ("suggest", "peer:wren", "Deliberate")
    assert [held.detail["peer"][k] for k in ("message", "envelope", "authorship")] == [
        id,
        digest,
        "peer-authored",
    ]
    assert held.proposal == landed.proposal == trail["ward-proposal-opened"]["proposal"]
    assert (landed.writer, closed.seq) == (
        "principal",
        trail["ward-proposal-closed"]["ledgerEvent"],
    )
    assert seen["disposition"]["outcome"] == "effect-observed"
    traces = [each for each in wren.log() if each.event == "message"]
    assert [each.reason.split()[-1] for each in traces] == ["sent", "deferred", "accepted"]
    assert {(each.detail["message"], each.detail["envelope"]) for each in traces} == {(id, digest)}
    assert wren.verify().ok
    assert robin.verify().ok
