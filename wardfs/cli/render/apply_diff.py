"""The one diff of `apply`. Guarded files come last, next to the question, and always in full."""

from collections import Counter
from typing import Any

from wardfs import paths
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.client import ProposedFile
from wardfs.messages.apply import State, Step
from wardfs.sandbox.apply_copy import Workbench
from wardfs.text import counted, visible

_MOST_FREE = 50  # past this many, free files are only counted by folder
_LONGEST_FREE = 1 << 15


def is_run_by_git(path: str) -> bool:
    is_hook = path.startswith(".git/hooks/") and not path.endswith(".sample")
    return is_hook or path == ".git/config"


def described(step: Step, guarded: bool) -> dict[str, Any]:
    state = step.after or step.before
    assert state
    return {"path": step.path, "action": _action(step), "kind": state.kind, "guarded": guarded}


def show(bench: Workbench, guarded: set[str]) -> None:
    """Show every step. Of folders, only empty ones and new modes: the rest follow from files."""
    holding = {paths.split(step.path)[0] for step in bench.steps}
    free, of_git, last = [], [], []
    for number, step in enumerate(bench.steps):
        if step.path in guarded:
            last.append(number)
        elif step.path in holding and _is_only_folder(step) and not (step.before and step.after):
            continue
        elif paths.is_within(step.path, ".git") and not is_run_by_git(step.path):
            of_git.append(number)
        else:
            free.append(number)
    if of_git:
        say(f"git's own records: {counted(len(of_git), 'change')} in .git", "dim")
    if free:
        say("Free files, which have no history:", "bold")
    if len(free) > _MOST_FREE:
        _count([bench.steps[number] for number in free])
        free = [number for number in free if is_run_by_git(bench.steps[number].path)]
    for number in free:
        _show(bench, number, _LONGEST_FREE, binary=False)
    if last:
        say("Guarded files:", "bold")
    for number in last:
        _show(bench, number, 1 << 62, binary=True)


def _count(steps: list[Step]) -> None:
    tops = Counter(("".join(step.path.partition("/")[:2]), _action(step)) for step in steps)
    output.table(("", "", ""), ((*key, f"{number:,}") for key, number in sorted(tops.items())))


def _show(bench: Workbench, number: int, most: int, *, binary: bool) -> None:
    step = bench.steps[number]
    sides, name = bench.sides(number, most), visible(step.path)
    before, after = sides or (None, None)
    kinds = {state.kind for state in (step.before, step.after) if state}
    if kinds != {"file"}:
        say(f"{name}: {_noun(step.before, before)} -> {_noun(step.after, after)}", "yellow")
        before, after = (
            text if state and state.kind == "file" else None
            for state, text in ((step.before, before), (step.after, after))
        )
    if "file" not in kinds:
        return
    if sides is None or (not binary and b"\0" in (before or b"") + (after or b"")):
        say(f"{name}: {_action(step)}, {'not text' if sides else 'too long to show'}")
        return
    is_new_mode = step.after and (step.before is None or step.before.mode != step.after.mode)
    mode = step.after.mode if step.after and after is not None and is_new_mode else None
    diffs.show(ProposedFile(path=step.path, before=before, after=after, mode=mode))


def _noun(state: State | None, text: bytes | None) -> str:
    if state is None:
        return "nothing"
    if state.kind == "symlink":
        return f"a symlink to {visible(paths.decode(text or b''))}"
    return f"a {state.kind}, mode {state.mode:o}"


def _action(step: Step) -> str:
    return "create" if step.before is None else "delete" if step.after is None else "edit"


def _is_only_folder(step: Step) -> bool:
    return all(state.kind == "folder" for state in (step.before, step.after) if state)
