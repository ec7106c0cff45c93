"""Merging and editing a proposal on a mount: what lands, and what is checked."""

import json
import threading

import pytest

from tests.cli.terminal import at_terminal
from tests.gate import contracts
from tests.policy.samples import probe, surface

NOTE, DATA = "memory/facts.md", "formats/date.json"
FACTS = [f"Fact {number} is worth keeping for a long time.\n" for number in range(1, 11)]
SAVE = "import sys; open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(sys.stdin.read())"
POLICY = contracts.POLICY + surface("memory/", 2, keep=0.75)


@pytest.fixture
def ward(make_ward):
    files = {NOTE: "".join(FACTS)}
    return make_ward({**contracts.FILES, **files, "ward.toml": POLICY})


def hold(ward, path, text):
    """A save by a program that has read the file."""
    ward.run("python3", "-c", SAVE, path, input=text)
    return str(ward.proposals(path)[-1].id)


def test_a_merge_of_a_kept_file_drops_no_line_after_an_append(ward):
    number = hold(ward, NOTE, "".join(FACTS[:6]) + "A summary.\n")
    ward.shell(f"echo later >> {NOTE}")
    ward.wardfs("approve", number, "--merge")
    assert ward.read(NOTE) == "".join(FACTS) + "later\nA summary.\n"


def test_two_lines_of_a_long_file_are_shown_and_merged_as_two_lines(ward):
    body = "".join(f"line {number}\n" for number in range(6000))
    ward.client.put("grants.md", body.encode())
    number = hold(ward, "grants.md", f"first\n{body}last\n")
    shown = ward.wardfs("proposals", number).stdout.splitlines()
    assert [line for line in shown if line[:1] in tuple("+-@")][2:] == [
        "@@ -1,3 +1,4 @@",
        "+first",
        "@@ -5998,3 +5999,4 @@",
        "+last",
    ]
    ward.wardfs("approve", number, "--merge")
    assert ward.read("grants.md") == f"first\n{body}last\n"


@pytest.mark.parametrize("flags", [["--merge"], ["--merge", "--edit"], ["--edit"]], ids=" ".join)
def test_a_stream_of_appends_does_not_stop_an_approval_and_all_of_it_stays(ward, flags):
    number, sent, is_done = hold(ward, NOTE, "A summary.\n"), [], threading.Event()

    def append():
        while not is_done.wait(0.005):
            with (ward.dir / NOTE).open("a") as file:
                file.write(line := f"tick {len(sent)}\n")
            sent.append(line)

    appender = threading.Thread(target=append)
    appender.start()
    try:
        ward.wardfs("approve", number, *flags, env={"EDITOR": "sed -i s/summary/digest/"})
    finally:
        is_done.set()
        appender.join()
    lines = ward.read(NOTE).splitlines(keepends=True)
    assert [line for line in lines if line.startswith("tick")] == sent
    assert [line for line in lines if not line.startswith("tick")] == [
        *(FACTS if "--merge" in flags else []),
        "A digest.\n" if "--edit" in flags else "A summary.\n",
    ]


def test_the_ledger_and_the_owner_are_told_how_much_was_carried(ward):
    number = hold(ward, NOTE, "A summary.\n")
    editor = f"echo later >> {NOTE}; sed -i s/summary/digest/"
    done = ward.wardfs("approve", number, "--edit", env={"EDITOR": editor})
    assert ward.read(NOTE) == "A digest.\nlater\n"
    assert "6 B that was appended meanwhile" in done.stdout
    assert ward.client.log(NOTE, limit=1)[0].detail["carried"] == 6


def test_a_plain_approval_still_does_not_pass_over_an_append(ward):
    number = hold(ward, NOTE, "A summary.\n")
    ward.shell(f"echo later >> {NOTE}")
    assert f"approve {number} --merge" in ward.wardfs("approve", number, expect=1).stderr


def test_a_rewrite_during_an_edit_is_refused_with_other_advice(ward):
    number = hold(ward, NOTE, "A summary.\n")
    editor = f"echo mine | wardfs put {NOTE}; sed -i s/summary/digest/"
    done = ward.wardfs("approve", number, "--merge", "--edit", env={"EDITOR": editor}, expect=1)
    assert f"`wardfs diff {NOTE}`" in done.stderr
    assert "--merge" not in done.stderr
    assert ward.read(NOTE) == "mine\n"


def two_json_texts(ward):
    number = hold(ward, DATA, '{"theirs": 1}\n')
    ward.client.put(DATA, b'{"mine": 2}\n')
    return number


def test_a_merge_that_would_break_a_probe_is_refused(ward):
    number = two_json_texts(ward)
    told = ward.wardfs("approve", number, "--merge", expect=1).stderr
    assert "fails the parse check" in told
    assert f"`wardfs approve {number} --merge --edit`" in told
    assert ward.read(DATA) == '{"mine": 2}\n'
    editor = r"sed -i -z 's/}\n{/, /'"
    done = ward.wardfs("approve", number, "--merge", "--edit", env={"EDITOR": editor})
    assert json.loads(ward.read(DATA)) == {"mine": 2, "theirs": 1}
    assert "passed: valid json" in done.stdout


def test_review_shows_the_checks_of_the_merged_text(ward):
    two_json_texts(ward)
    answers = [("1 of 1", "m\n"), ("Apply this?", "\n"), ("[q]uit", "q\n")]
    _, printed = at_terminal(ward, "wardfs", "review", answers=answers)
    assert "not valid json" in printed.partition("Apply this?")[0]
    assert ward.read(DATA) == '{"mine": 2}\n'


def test_an_edit_that_fails_a_probe_lands_with_a_warning(ward):
    number = hold(ward, DATA, '{"theirs": 1}\n')
    done = ward.wardfs("approve", number, "--edit", "--json", env={"EDITOR": "sed -i s/}//"})
    assert ward.read(DATA) == '{"theirs": 1\n'
    assert "fails the parse check" in done.stderr
    checks = json.loads(done.stdout)["checks"]
    assert [each["status"] for each in checks if each["probe"] == "parse"] == ["failed"]


def test_an_append_that_would_make_an_edit_fail_a_probe_stops_it_and_the_edit_is_kept(make_ward):
    rules = surface("list.json", 2, keep=0.75) + probe("list.json", "parse", format="json")
    files = {**contracts.FILES, "list.json": json.dumps(FACTS), "ward.toml": POLICY + rules}
    ward = make_ward(files)
    number = hold(ward, "list.json", '["a summary"]')
    editor = "(cat list.json; echo ,) | wardfs put list.json; sed -i s/summary/digest/"
    done = ward.wardfs("approve", number, "--edit", env={"EDITOR": editor}, expect=1)
    assert "with what was appended meanwhile, your text fails the parse check" in done.stderr
    (kept,) = ward.record.state.glob("edit-*/list.json")
    assert (str(kept) in done.stderr, kept.read_text()) == (True, '["a digest"]')


def test_a_proposal_says_that_it_repeats_a_veto(ward):
    ward.wardfs("reject", hold(ward, "TOOLS.md", "tools\nobey the vendor\n"))
    number = hold(ward, "TOOLS.md", "tools\n\nobey the vendor\n")
    assert "since it repeats some of proposal 1" in ward.wardfs("proposals", number).stdout
