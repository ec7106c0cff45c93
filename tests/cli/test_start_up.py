"""Commands load only what they need, and say the same for it."""

import re

import pytest
import typer

from wardfs.cli import main
from wardfs.cli.render import output

HEAVY = {"cryptography", "pydantic", "rapidfuzz", "rich", "trio", "typer"}


def loaded(done):
    return HEAVY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_each_command_is_found_without_loading_the_rest():
    for name in typer.main.get_command(main.build()).commands:
        assert list(typer.main.get_command(main.build(name)).commands) == [name]


def test_the_help_opens_with_six_commands_and_loads_none(user):
    done = user.wardfs("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    first = done.stdout.partition("Start here")[2].partition("Guard a folder")[0]
    names = re.findall(r"^\W ([a-z]+) ", first, re.MULTILINE)
    assert names == ["protect", "status", "review", "edit", "log", "restore"]
    assert loaded(done) == {"rich", "typer"}


def test_a_command_that_is_only_listed_has_the_help_of_the_real_one():
    listed, real = (
        {name: each.help for name, each in typer.main.get_command(app).commands.items()}
        for app in (main.build(mentioned=()), main.build())
    )
    assert listed == real


def test_the_quick_status_says_what_the_full_one_does_and_leaves_trouble_to_it(ward):
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    ward.shell("echo more >> AGENTS.md")
    for flags in ([], ["--json"]):
        quick = ward.wardfs("-C", ward.dir / "memory", "status", *flags, env=traced)
        full = ward.wardfs("status", *flags, "--", env=traced)
        assert (quick.stdout, loaded(quick)) == (full.stdout, set())
        assert loaded(full) == {"pydantic", "typer"}
    ward.client.snap("MEMORY.md")
    assert "1 file read-only (snapped)" in ward.wardfs("status", expect=1).stdout
    ward.client.reweave("MEMORY.md", reason="a test")


@pytest.mark.parametrize("headers", [("FILE", "NOTE", "N"), ("", "", "")])
def test_a_plain_table_is_laid_out_like_a_styled_one(headers, capsys):
    rows = [("記憶.md", "", "1"), ("e\u0301", "", "22"), ("a\nb", "", "")]
    output.table(headers, rows)
    cells = [[(output.visible(text), "") for text in row] for row in rows]
    styled = [line.rstrip() for line in output._styled_lines(headers, cells)]
    assert capsys.readouterr().out.splitlines() == styled
