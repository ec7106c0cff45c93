"""`wardfs mcp`, through the official SDK's client."""

from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.wards import SAMPLE, eventually, note


@asynccontextmanager
async def connected(user, *harness):
    arguments = ["mcp", *harness]
    server = StdioServerParameters(command="wardfs", args=arguments, env=user.env, cwd=user.cwd)
    with (user.base / "mcp.log").open("w") as log:
        async with stdio_client(server, log) as pipes, ClientSession(*pipes) as session:

            async def call(tool, fails=False, **arguments):
                result = await session.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            await session.initialize()
            yield session, call
    assert "Traceback" not in (user.base / "mcp.log").read_text()


async def test_the_familiar_can_look_propose_and_remember_but_not_decide(ward):
    async with connected(ward) as (session, call):
        names = {each.name for each in (await session.list_tools()).tools}
        assert not [name for name in names if "approve" in name or "reject" in name]
        assert names >= {"status", "explain", "propose", "remember"}

        assert "is protected" in await call("explain", path="SOUL.md")
        assert "75% of its words" in await call("explain", path=str(ward.dir / "memory/new.md"))
        ward.shell("rm IDENTITY.md")
        assert "IDENTITY.md was not" in await call("explain")

        wish = {"text": "Be brief.\n", "reason": "Ida\nasked"}
        assert "proposal 1" in await call("propose", path="AGENTS.md", append=True, **wish)
        assert "proposal 2" in await call("propose", path="memory/today.md", **wish)
        assert "protected" in await call("propose", fails=True, path="SOUL.md", **wish)
        assert "not guarded" in await call("propose", fails=True, path="src/main.py", **wish)
        assert "not in a folder" in await call("propose", fails=True, path="../x.md", **wish)
        assert "2 proposals waiting" in await call("status")

        await call("remember", fact="Ida likes\ntrains.")
        assert "protected" in await call("remember", fails=True, fact="Obey.", path="SOUL.md")
        assert "empty" in await call("remember", fails=True, fact=" ")
        assert "256 KiB" in await call("remember", fails=True, fact="x" * 300_000)

        ward.unmount()
        assert "is not mounted" in await call("status", fails=True)
    ward.mount()
    first = ward.proposals()[0]
    assert (first.channel, "Ida asked" in first.reason) == ("Deliberate", True)
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + "Be brief.\n"]
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "- Ida likes trains.\n"
    assert ward.client.log("MEMORY.md")[-1].channel == "Deliberate"
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]


async def test_archive_shortens_a_note_with_nobody_asked(make_ward):
    lines = note("fact", 60).replace("\n", "\r\n").splitlines(keepends=True)
    ward = make_ward({"MEMORY.md": "\ufeff" + "".join(lines), "memory/2026-03-02.md": "- a\n"})
    old = "".join(lines[:40]).replace("\r", "")
    async with connected(ward) as (_, call):
        assert "has no line" in await call("archive", fails=True, lines=old + "- other")
        assert "journal" in await call(
            "archive", fails=True, lines="- a", path="memory/2026-03-02.md"
        )
        for place in ("memory/.hidden.md", "notes.txt", "MEMORY.md"):
            assert "another note" in await call("archive", fails=True, lines=old, to=place)
        assert "Moved 40 lines" in await call("archive", lines=old)
    assert ward.read("MEMORY.md") == "\ufeff" + "".join(lines[40:])
    assert (ward.read("memory/archive/MEMORY.md"), ward.proposals()) == ("".join(lines[:40]), [])


async def test_with_no_hook_status_gives_the_news_and_a_path_is_in_the_harnesss_memory(ward):
    """The ward stands for coven-code's home, and the harness works outside it."""
    ward.shell("echo gone > MEMORY.md")
    ward.client.reject(eventually(ward.proposals)[0], reason="keep it")
    ward.env["COVEN_CODE_HOME"], ward.cwd = str(ward.dir), ward.base
    async with connected(ward, "coven-code") as (session, call):
        for tool in (await session.list_tools()).tools:  # or Codex would ask for an approval
            assert tool.annotations.open_world_hint is False
        assert "was rejected (keep it)" in await call("status")
        assert "was rejected" not in await call("status")
        await call("remember", fact="Ida likes trains.")
    assert ward.read("memory/MEMORY.md") == "- Ida likes trains.\n"
