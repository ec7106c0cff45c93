"""Commands load only what they need, and say the same for it."""

import pytest
import typer

from wardfs.cli import main, printing

HEAVY = {"cryptography", "pydantic", "rapidfuzz", "rich", "trio", "typer"}


def loaded(done):
    return HEAVY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_each_command_is_found_without_loading_the_rest():
    every = typer.main.get_command(main.build()).commands
    for name in every:
        assert name in (few := typer.main.get_command(main.build(name)).commands)
        assert len(few) < len(every), f"`PANELS` does not name {name}"


def test_the_quick_status_says_what_the_full_one_does_and_leaves_trouble_to_it(ward):
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    ward.shell("echo more >> AGENTS.md")
    for flags in ([], ["--json"]):
        quick = ward.wardfs("-C", ward.dir / "memory", "status", *flags, env=traced)
        full = ward.wardfs("status", *flags, "--", env=traced)
        assert (quick.stdout, loaded(quick)) == (full.stdout, set())
        assert loaded(full) == {"pydantic", "typer"}
    ward.client.snap("MEMORY.md")
    assert "1 snapped" in ward.wardfs("status", expect=1).stdout
    ward.client.reweave("MEMORY.md", reason="a test")


@pytest.mark.parametrize("headers", [("FILE", "NOTE", "N"), ("", "", "")])
def test_a_plain_table_is_laid_out_like_a_styled_one(headers, capsys):
    rows = [("記憶.md", "", "1"), ("e\u0301", "", "22"), ("a\nb", "", "")]
    printing.table(headers, rows)
    cells = [[(printing.visible(text), "") for text in row] for row in rows]
    styled = [line.rstrip() for line in printing._styled_lines(headers, cells)]
    assert capsys.readouterr().out.splitlines() == styled
