"""One session's side of a compaction: its identity comes back whole, or it does not go on."""

import os
import re

from wardfs.harness import door, places
from wardfs.harness.door import Failed

# What a hook can add before the harness swaps it for a preview. Codex's is the setting that
# `connect` writes, in tokens of four bytes. OpenClaw's is checked on the prompt itself.
CODEX_TOKENS = 25_000
_CAPS = {"claude-code": (10_000, "characters"), "codex": (4 * CODEX_TOKENS, "bytes")}
_MOST_READ = 1 << 20
_NAMES = {"soul.md", "identity.md"}
_HEADING = (
    "wardfs: your context was compacted. These are your identity files, word for word, as your "
    "owner committed them. Where the summary differs from them, they are right.\n"
)


class Interlock:
    def __init__(self, harness: str, name: str, workspace: str | None, wards: list[str]) -> None:
        """`workspace` is the guarded folder that it works in. `wards` has its memory's too."""
        self._harness = harness
        self._name = name[:200]
        self._workspace = workspace
        self._wards = wards
        # In a file, because the daemon may be what is missing.
        self._debt = debt_file(harness, name)

    def before(self, trigger: str) -> None:
        """Open a compaction. If this fails it should not begin: the identity is still there."""
        self._tell("open", trigger)
        try:
            injection(self._harness, self._workspace)
        except Failed as failure:
            if self._harness != "openclaw":  # which cannot be held back
                self._tell("close", trigger, f"it was not begun: {failure}")
                raise

    def after(self) -> str:
        """End a compaction, and return the text to inject."""
        self._close()
        return self.settle()

    def end(self) -> None:
        """End a compaction at a hook that can inject nothing. A later one must `settle`."""
        self._close()
        self._whole(None)

    def _close(self) -> None:
        self.owe("The identity files were not restored after a compaction.")
        failure = None
        try:
            injection(self._harness, self._workspace)
        except Failed as found:
            failure = str(found)
        self._tell("close", "unknown", failure)

    def settle(self, prompt: str | None = None) -> str:
        """The text to inject. For a harness that loads the files itself, checks its `prompt`."""
        text = self._whole(prompt)
        if self._harness == "openclaw" and prompt is None:
            self.owe("")  # its next prompt is still to be checked
            return text
        try:
            os.unlink(self._debt)
        except OSError:  # there was none, or the hook of a parallel tool call has paid it
            return text
        return text

    def _whole(self, prompt: str | None) -> str:
        try:
            text = injection(self._harness, self._workspace)
            if prompt is not None:
                self._must_be_in(prompt)
        except Failed as failure:
            stop = f"wardfs stopped the agent: a compaction has cost it its identity. {failure}"
            self.owe(stop)
            raise Failed(stop) from failure
        return text

    def owe(self, why: str) -> None:
        if not self._workspace:
            return
        try:
            os.makedirs(os.path.dirname(self._debt), exist_ok=True)
            with open(self._debt, "w", encoding="utf-8", errors="replace") as out:
                out.write(why)
        except OSError:  # its home may be a ward that is down, and the hook must still answer
            return

    def _must_be_in(self, prompt: str) -> None:
        """Fail if the prompt lacks the text of a file that it names. A subagent's names none."""
        for name, text in _texts(self._harness, self._workspace).items():
            is_named = re.search(rf"^## .*{re.escape(name)}$", prompt, re.MULTILINE)
            if is_named and text.strip() not in prompt:
                failure = (
                    f"OpenClaw's prompt has only part of {name}. Raise "
                    "agents.defaults.bootstrapMaxChars and bootstrapTotalMaxChars, or shorten it."
                )
                self._tell("close", "prompt", failure)
                raise Failed(failure)

    def _tell(self, op: str, trigger: str, failure: str | None = None) -> None:
        """Tell each ward. One that is down takes no writes, and does not stop the agent here."""
        said = {"harness": self._harness, "session": self._name, "trigger": trigger[:200]}
        for ward in self._wards:
            try:
                door.ask(ward, op, **said, failure=failure and failure[:2000])
            except Failed:
                continue


def debt_file(harness: str, session: str) -> str:
    name = re.sub(r"[^A-Za-z0-9-]", "_", session)[:200] or "_"
    return os.path.join(places.home(harness), "wardfs-stopped", name)


def injection(harness: str, workspace: str | None) -> str:
    return _joined(harness, _texts(harness, workspace))


def rehearse(harness: str, folder: str) -> None:
    """Fail as an injection of this folder's identity files would. This is for the owner's commands.

    It does not ask the ward, which would take whoever started the command for a harness.
    """
    names = sorted((x for x in os.listdir(folder) if x.lower() in _NAMES), reverse=True)
    _joined(harness, {name: _read(folder, name) for name in names})


def _joined(harness: str, texts: dict[str, str]) -> str:
    parts = (f'<file name="{name}">\n{text}\n</file>' for name, text in texts.items())
    whole = "\n".join([_HEADING, *parts]) if texts else ""
    most, unit = _CAPS.get(harness, (_MOST_READ, "bytes"))
    length = len(whole.encode()) if unit == "bytes" else len(whole.encode("utf-16-le")) // 2
    if length > most:
        raise Failed(
            f"{' and '.join(texts)} would take {length:,} {unit}, and {harness} passes on only "
            f"{most:,}. The owner must shorten that with `wardfs edit`."
        )
    return whole


def _texts(harness: str, workspace: str | None) -> dict[str, str]:
    """Read the identity files through the mount, which serves only committed bytes."""
    if workspace is None:
        return {}
    texts, ward = {}, door.ward_of(workspace) or workspace
    for name, trouble in _identity(harness, ward, workspace).items():
        if trouble:
            raise Failed(f"{trouble}. The owner must run `wardfs reweave {name} --reason ...`.")
        texts[os.path.basename(name)] = _read(ward, name)
    return texts


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8-sig", newline="") as source:
            return source.read(_MOST_READ + 1)
    except (OSError, UnicodeError) as error:
        raise Failed(f"{name} cannot be read as text ({error}). Tell the owner.") from error


def _identity(harness: str, ward: str, place: str) -> dict[str, str | None]:
    """The agent's identity files, each with what is wrong with it. A ward may hold several agents.

    OpenClaw names the very workspace. For the others, the outermost identity above them counts.
    """
    steps = [] if place == ward else os.path.relpath(place, ward).split("/")
    found: dict[str, str | None] = door.ask(ward, "identity")
    depths = range(1, len(steps) + 1)
    if harness == "openclaw" and steps:
        found, depths = {}, depths[-1:]
    for folder in ("/".join(steps[:depth]) for depth in depths):
        inner = os.path.join(ward, folder)
        if not found and os.path.isdir(inner) and _NAMES & set(map(str.lower, os.listdir(inner))):
            found = door.ask(ward, "identity", folder=folder)
    return found
