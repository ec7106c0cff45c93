"""The docs' examples run, and what the docs name exists."""

import itertools
import re
import shlex

import pytest
import typer

from tests.shared import REPO
from tests.wards import SAMPLE, populate
from wardfs.cli import main
from wardfs.policy import load, preset

PAGES = {
    page: page.read_text() for page in [REPO / "README.md", *sorted(REPO.glob("docs/**/*.md"))]
}
GUIDE = PAGES[REPO / "docs/guide.md"]
COMMANDS = PAGES[REPO / "docs/reference/commands.md"]

# What differs from one run of the guide to the next, and what is compared in its place.
VARYING = {
    r"\d{4}-\d\d-\d\d[ T][\d:.+-]*\d": "TIME",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "ID",
    r"[\d.]+ KiB": "SIZE",
    r"(?<=familiar: bash)\[\d+\].*": "[PROCESSES]",
    r"(?<=bash: )line \d+: ": "",  # a shell at a terminal gives no line number
}


def example(name, language):
    return re.search(f"```{language}\n(.*?)```", PAGES[REPO / name], re.DOTALL)[1]


def test_the_readmes_session_fails_only_where_it_shows_an_error(fuse, user):
    populate(user.base / "workspace", SAMPLE)
    lines = example("README.md", "console").splitlines()
    shown = [line for line in lines if not line.startswith("$ ")]
    script = "".join(f"{line[2:]}\necho status=$?\n" for line in lines if line not in shown)
    done = user.shell(script, env={"EDITOR": "sed -i s/Wren/Robin/"})
    fails = [b in shown for a, b in itertools.pairwise([*lines, "$ "]) if a not in shown]
    statuses = re.findall(r"^status=(\d+)$", done.stdout, re.MULTILINE)
    assert [status != "0" for status in statuses] == fails, done.stderr
    assert all(line in done.stderr for line in shown)
    assert "Restored SOUL.md to version 1" in done.stdout
    assert (user.base / "workspace/SOUL.md").read_text() == SAMPLE["SOUL.md"]


def steady(text):
    for pattern, stand_in in VARYING.items():
        text = re.sub(pattern, stand_in, text)
    return text


def test_the_guides_commands_print_what_it_shows(fuse, user):
    shown = "".join(re.findall("```console\n(.*?)```", GUIDE, re.DOTALL))
    commands = re.findall(r"^\$ (.*)", shown, re.MULTILINE)
    script = "".join(f"echo {shlex.quote(f'$ {each}')}\n{each}\n" for each in commands)
    printed = user.shell(f"exec 2>&1\n{script}", timeout=180).stdout
    for ours, idas in [
        (user.home / "principal_ed25519", "/home/ida/.config/wardfs/principal_ed25519"),
        (user.home, "/home/ida/.local/share/wardfs"),
        (user.env["HOME"], "/home/ida"),
    ]:
        printed = printed.replace(str(ours), idas)
    assert steady(printed) == steady(shown)


def test_the_rules_that_the_how_to_adds_to_a_preset_load():
    page = PAGES[REPO / "docs/how-to/change-what-is-guarded.md"]
    additions = re.findall("```toml\n(.*?)```", page, re.DOTALL)
    assert additions
    load("\n".join([preset("default", "SHA256:k").decode(), *additions]).encode(), strict=True)


def test_the_api_example_runs(ward):
    (ward.base / "workspace").symlink_to(ward.dir)
    ward.shell("echo new > skills/new.md; echo more >> AGENTS.md")
    done = ward.run(
        "python", "-c", example("docs/reference/python-api.md", "python"), cwd=ward.base
    )
    assert (done.stdout, ward.read("skills/new.md")) == ("1\n", "new\n"), done.stderr


def test_a_backup_made_as_the_docs_say_can_be_mounted(ward):
    ward.shell("echo more >> MEMORY.md")
    ward.unmount()
    swap = 'cp -a "$0" backup && rm -r "$0" && cp -a backup "$0"'
    assert ward.run("sh", "-c", swap, ward.record.state, cwd=ward.base).returncode == 0
    ward.mount()
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "more\n"


def leaves(group, above=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{above}{name} ")
        if getattr(command, "invoke_without_command", True):
            yield above + name, command


def test_the_docs_have_every_command_with_exactly_its_flags():
    documented = {}
    for name, rest in re.findall(
        r"^\| `wardfs ([a-z-]+(?: [a-z]+)?)(.*?)`", COMMANDS, re.MULTILINE
    ):
        documented.setdefault(name, {"--json"}).update(re.findall(r"--[a-z-]+", rest))
    assert documented == {
        name: {flag for each in command.params for flag in each.opts if flag.startswith("--")}
        for name, command in leaves(typer.main.get_command(main.build()))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_the_links_and_tests_that_a_page_names_exist(page):
    for file, test in re.findall(r"`(tests/\S+\.py)(?:::(\w+))?`", PAGES[page]):
        assert f"def {test}" in (REPO / file).read_text()
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", PAGES[page]):
        if file.endswith(".png"):
            assert (page.parent / file).is_file()
            continue
        target = PAGES[(page.parent / file).resolve() if file else page]
        titles = re.findall("^#+ (.*)", target.lower(), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles)]


@pytest.mark.parametrize("part", ["how-to", "reference", "internals"])
def test_each_index_links_every_page_of_its_folder(part):
    index = REPO / "docs" / part / "README.md"
    others = {page.name for page in PAGES if page.parent == index.parent and page != index}
    assert set(re.findall(r"\]\(([\w-]+\.md)\)", PAGES[index])) == others


def test_the_source_files_that_the_architecture_page_names_exist():
    page = (REPO / "docs/internals/architecture.md").read_text()
    names = set(re.findall(r"`([\w/]+(?:/|\.py|\.toml\.in))`", page))
    assert len(names) > 40
    assert {
        n for n in names if not any((top / n).exists() for top in (REPO, REPO / "wardfs"))
    } == set()
