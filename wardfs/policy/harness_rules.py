"""Turns the table of harnesses into the `[[surface]]` entries of the presets."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wardfs import harness_table as table
from wardfs.harness_table import HARNESSES, Files, Harness

Entry = dict[str, Any]

_ANYWHERE = "**/"
_IDENTITY = ("SOUL.md", "IDENTITY.md")
_NOTES = [".md", ".markdown", ".mdx", ".txt", ".jsonl"]
_DATED = "**/[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*.[mM][dD]"
# In a repository these mostly mean something else, such as React's hooks or a test's variables.
_IN_A_REPO = {"hooks/": "hooks/*/{HOOK.md,handler.*}", "skills/": "skills/**/SKILL.md"}
_TOP_OF_A_REPO = ".env"


class Section(NamedTuple):
    comment: str
    entries: list[Entry]


def git_hooks(folder: str = "") -> Section:
    hooks = f"{folder}.git/hooks/"
    entry = {"path": hooks, "tier": 1, "skip": [f"{hooks}*.sample"]}
    return Section("git runs these, as you when you run git.", [entry])


def workspace(folder: str = "", *, may_nest: bool = True) -> list[Section]:
    """Every harness's files in a workspace, which is the ward or the folders of this glob."""
    return [
        *(
            Section(f"What {each.title} obeys in {folder or 'a workspace'}.", entries)
            for each in HARNESSES.values()
            if (entries := list(_entries(each.in_workspace, folder, may_nest=may_nest)))
        ),
        git_hooks(folder),
    ]


def repository() -> list[Section]:
    """The same files, under rules that let git switch branches and make worktrees."""

    def entries(kind: str, tier: int) -> Iterator[Entry]:
        for files in (each.in_workspace for each in HARNESSES.values()):
            for glob in (each for each in getattr(files, kind) if each != "memory/"):
                path = _IN_A_REPO.get(glob, glob).removeprefix(_ANYWHERE)
                nests = path != _TOP_OF_A_REPO and glob not in _IN_A_REPO
                yield _entry(path, tier, nested=nests, state_keys=files.state_keys.get(glob))

    logged = [each for kind in ("instructions", "memory") for each in entries(kind, 2)]
    return [
        Section("Settings, hooks and MCP servers: you decide.", list(entries("runs", 1))),
        git_hooks(),
        Section("Instructions and memory follow the branch. Each change is logged.", logged),
    ]


def home(harness: Harness) -> list[Section]:
    """The rules for a ward over a harness's home, with the workspaces and homes inside it."""
    own = _home(harness)
    match harness:
        case table.HERMES:  # its gateway works in its home, and each profile is a home of its own
            there = list(_entries(harness.in_workspace, "", may_nest=False))
            own += [Section("What Hermes obeys when it works here.", there)]
            return [*own, *_home(harness, "profiles/*/"), git_hooks()]
        case table.OPENCLAW:
            own += workspace("workspace*/")
        case table.COVEN:
            own += [*_home(table.COVEN_CODE, "code/"), *workspace("familiars/*/")]
        case table.LETTA:
            own += (each for folder in table.LETTA_MEMORIES for each in letta_memory(folder))
    return [*own, git_hooks()]


def letta_memory(folder: str = "") -> list[Section]:
    entries = list(_entries(table.IN_LETTA_MEMORY, folder))
    return [Section("The memory of a Letta agent, and its skills.", entries), git_hooks(folder)]


def _home(harness: Harness, folder: str = "") -> list[Section]:
    comment = f"What {harness.title} obeys, runs and remembers in {folder or 'its home'}."
    return [Section(comment, list(_entries(harness.in_home, folder)))]


def _entries(files: Files, folder: str, *, may_nest: bool = True) -> Iterator[Entry]:
    for glob in (*files.instructions, *files.runs):
        path = glob.removeprefix(_ANYWHERE)
        yield _entry(
            folder + path,
            0 if path in _IDENTITY else 1,
            nested=may_nest and path != glob and not folder,
            skip=[folder + each for each in _skipped(path, files)],
            state_keys=files.state_keys.get(glob),
        )
    for glob in files.memory:
        is_folder = glob.endswith("/")
        yield _entry(folder + glob, 2, keep=0.75, keep_only=is_folder and _NOTES)
        if glob.endswith("memory/") and not glob.startswith("."):
            yield _entry(folder + glob + _DATED, 2, journal=True)
    for glob in files.capped_memory:
        yield _entry(folder + glob, 2, keep=0.6, keep_only=_NOTES, rotate=True)
    for glob in files.agenda:
        yield _entry(folder + glob, 2)


def _skipped(path: str, files: Files) -> list[str]:
    """The harness's own bookkeeping in a reviewed folder, or the notes that share a name."""
    inside = [each for each in files.state if path.endswith("/") and each.startswith(path)]
    return ["memory/"] if "claude.md" in path else inside


def _entry(path: str, tier: int, **keys: object) -> Entry:
    return {"path": path, "tier": tier} | {key: value for key, value in keys.items() if value}


def without_repeats(sections: Iterable[Section], known: set[str]) -> list[Section]:
    """Keep the first entry for each path, and none for the paths that are `known`."""
    known, kept = set(known), []
    for comment, entries in sections:
        fresh = []
        for entry in entries:
            if entry["path"] not in known:
                known.add(entry["path"])
                fresh.append(entry)
        if fresh:
            kept.append(Section(comment, fresh))
    return kept
