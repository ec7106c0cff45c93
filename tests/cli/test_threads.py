"""`coven-threads verify` and `validate`, and `inspect --weave`."""

import json
import subprocess

import pytest

from tests.shared import reference
from tests.wards import BIN

ASK = '{"surface": "SOUL.md", "writer": "principal:ada", "channel": "Mutation"}\n'


def vector(name, folder="weave"):
    return reference("coven-threads", "vectors", folder, f"{name}.weave")


def threads(user, *arguments, expect=0, **options):
    done = user.run("coven-threads", *arguments, **options)
    assert (done.returncode, "Traceback" in done.stderr) == (expect, False), done.stderr
    return done


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def permit(file):
    found = json.loads(file.read_bytes())["record"]["threads"]
    return {"Permit": {"thread": next(t["id"] for t in found if t["surface"] == "SOUL.md")}}


def test_verify_says_what_a_sound_file_holds_and_what_it_left_unchecked(user):
    file = vector("lenient-unknown-keys")
    assert json.loads(threads(user, "verify", file, "--json").stdout) == {
        "valid": True,
        "weave_hash": bytes(json.loads(file.read_bytes())["record"]["weave_hash"]).hex(),
        "threads": 2,
        "frayed": 1,
        "snapped": 0,
        "files": 2,
        "unchecked": ["x"],
    }
    assert "2 (1 frayed, 0 snapped)" in threads(user, "verify", file).stdout


@pytest.mark.slow
def test_edited_content_fails_every_command_and_the_file_is_named(user):
    file = vector("content-edited", "weave-invalid")
    said = json.loads(threads(user, "verify", file, "--json", expect=2).stdout)
    assert (said["valid"], said["error"], said["surface"]) == (
        False,
        "SurfaceContentHashMismatch",
        "SOUL.md",
    )
    thread = permit(file)["Permit"]["thread"]
    for command in (["validate", file], ["inspect", thread, "--weave", file]):
        done = threads(user, *command, input=ASK, expect=2)
        assert (done.stdout, "content of 'SOUL.md'" in done.stderr) == ("", True)


@pytest.mark.slow
def test_a_file_that_is_missing_or_too_large_is_refused(user):
    said = json.loads(threads(user, "verify", "big.weave", "--json", expect=2).stdout)
    assert (said["error"], "No such file" in said["message"]) == ("Unreadable", True)
    with (user.base / "big.weave").open("wb") as sparse:
        sparse.truncate((256 << 20) + 1)
    assert "over the limit of 256 MiB" in threads(user, "verify", "big.weave", expect=2).stderr


def test_a_name_in_the_file_cannot_reach_the_terminal_as_an_escape(user):
    data = vector("content-unbound", "weave-invalid").read_bytes()
    (user.base / "odd.weave").write_bytes(data.replace(b"extra.md", rb"\u001b[2J\u202e"))
    assert r"'\x1b[2J\u202e'" in threads(user, "verify", "odd.weave", expect=2).stderr


def test_each_request_gets_one_line_even_a_bad_one(user):
    lines = [
        "\ufeff" + ASK.replace("\n", "\r\n"),
        "\n",
        "junk\n",
        ASK.replace("ada", "eve").strip(),
    ]
    done = threads(user, "validate", vector("floor"), input="".join(lines), expect=2)
    good, bad, stranger = answers(done)
    assert (good, list(bad)) == (permit(vector("floor")), ["error"])
    unbound = {"WriterNotBound": {"surface": "SOUL.md", "writer": "principal:eve"}}
    assert stranger == {"Reject": {"reason": unbound}}
    assert "Line 3 is not a request" in done.stderr


def test_a_verdict_comes_before_stdin_ends(user):
    command = [BIN / "coven-threads", "validate", vector("floor")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=user.env, text=True, **pipes) as process:
        print(ASK, end="", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline()) == permit(vector("floor"))
    assert process.returncode == 0


def test_a_request_over_the_limit_ends_the_run(user):
    done = threads(user, "validate", vector("floor"), input="x" * (2 << 20), expect=2)
    assert "Line 1 is over the limit of 1 MiB" in done.stderr


def test_the_pattern_comes_from_its_file_and_never_from_the_descriptor(user):
    document = json.loads(vector("floor").read_bytes())
    document["record"]["pattern_descriptor"]["protected_surfaces"] = ["gone.md"]
    (user.base / "a.weave").write_text(json.dumps(document))
    assert answers(threads(user, "validate", "a.weave", input=ASK)) == [permit(vector("floor"))]
    pattern = {"name": "mine", "surfaces": ["gone.md"], "channels": ["Mutation"]}
    (user.base / "p.json").write_text(json.dumps(pattern), "utf-8-sig")
    [answer] = answers(threads(user, "validate", "a.weave", "--pattern", "p.json", input=ASK))
    assert "gone.md" in answer["Reject"]["reason"]["WeaveBroken"]["reason"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"name": "p", "channels": []}', "surfaces is missing"),
        ('{"name": "p", "surfaces": [], "channels": ["mutation"]}', "one of Deliberate"),
    ],
)
def test_a_bad_pattern_decides_nothing(user, text, cause):
    (user.base / "p.json").write_text(text)
    done = threads(user, "validate", vector("floor"), "--pattern", "p.json", input=ASK, expect=2)
    assert (done.stdout, cause in done.stderr) == ("", True)
