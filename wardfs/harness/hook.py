"""`wardfs hook HARNESS`: one event on standard input, and the answer in that harness's form."""

from __future__ import annotations

import _thread
import json
import os
import sys

from wardfs.harness import door, interlock, places, sources
from wardfs.harness.door import Failed

_LARGEST_EVENT = 64 << 20  # it can hold a whole file that a tool wrote
_PATIENCE = 5  # seconds
_COMPACTION_PATIENCE = 45
_AFTER_TOOL = ("PostToolUse", "PostToolUseFailure", "AfterTool")
_PHASES = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "BeforeAgent"), "turn"),
    **dict.fromkeys(("PreToolUse", "BeforeTool"), "tool"),
    **dict.fromkeys(_AFTER_TOOL, "done"),
    **dict.fromkeys(("Stop", "AfterAgent", "SessionEnd"), "idle"),
}
_AGAIN = (
    "This call was not run, because you chose it from a summary that lacks your identity files. "
    "They follow. Read them, and make the call again if you still mean to."
)
_SILENT = "wardfs does not answer. The owner must run `wardfs doctor`."


class _Hook:
    def __init__(self, harness: str, event: dict[str, object]) -> None:
        self.harness = harness
        self.said = {key: value for key, value in event.items() if isinstance(value, str)}
        self.name = self.said.get("hook_event_name", "")
        self.session = self.said.get("session_id", "")
        if harness == "codex" and (agent := self.said.get("agent_id")):
            self.session += f"/{agent}"  # a subagent's context is compacted by itself
        # Codex's own PostCompact ends every compaction, but can add nothing to the context.
        self.can_inject = (harness, self.name) != ("codex", "PostCompact")
        if self.name == "SessionStart" and self.said.get("source") == "compact":
            self.name = "PostCompact"
        self._heard: list[str] = []
        self._arguments = event.get("tool_input")
        match event:
            case {"hook_event_name": "AfterTool", "tool_response": {"error": {"message": error}}}:
                self._error = str(error)
            case _:
                self._error = ""
        self.debt = interlock.debt_file(harness, self.session)
        self.is_interlock = harness in ("claude-code", "codex", "openclaw") and (
            self.name in ("PreCompact", "PostCompact")
            or (self.name in ("PreToolUse", "UserPromptSubmit") and os.path.exists(self.debt))
        )

    def answer(self) -> dict[str, object]:
        if self.is_interlock:
            try:
                return self._interlock()
            except Failed as failure:
                return self.stop(str(failure))
        if self.name == "SessionStart":
            return self._news() | _message(self._greeting())
        if self.name in (*_AFTER_TOOL, "UserPromptSubmit", "BeforeAgent", "Stop"):
            return {} if "system_prompt" in self.said else self._news()
        for ward in door.reachable() if self.name in _PHASES else ():
            self._tell_session(ward)
        return {}

    def _tell_session(self, ward: str) -> None:
        """Tell a ward what this session is doing, so that it knows whose each write is."""
        if name := self.said.get("session_id", "")[:200]:
            read = sources.of(name, self.said.get("tool_name", ""), self._arguments)
            try:
                door.ask(ward, "session", session=name, phase=_PHASES[self.name], sources=read)
            except Failed:
                return

    def so_far(self) -> dict[str, object]:
        """The answer if time runs out. News is given out once, so none may be dropped."""
        if self.is_interlock:
            return self.stop(_SILENT)
        text = "\n\n".join(self._heard)
        if text and self.name == "Stop":  # this gives the model one more turn
            return {"decision": "block", "reason": text}
        if text and self._error:  # Gemini passes on only the error of a tool that failed
            return {"decision": "deny", "reason": f"{self._error}\n\n{text}"}
        return self._context(text)

    def stop(self, why: str) -> dict[str, object]:
        if self.name == "PreCompact":
            why = f"wardfs held the compaction back: it could not restore the identity. {why}"
        if self.name == "PreToolUse":
            # Codex takes no `continue` here, and would let the tool run.
            return _denial(why) if self.harness == "codex" else _denial(why) | _halt(why)
        if self.harness != "claude-code":
            return _halt(why)
        if self.name == "PostCompact":  # it cannot be stopped here, only at its next tool or prompt
            order = f"{why}\nTell the owner this, and do nothing else."
            return _message(why) | self._context(order)
        return {"decision": "block", "reason": why}

    def _interlock(self) -> dict[str, object]:
        session = interlock.Interlock(self.harness, self.session, *self._wards())
        if self.name == "PreCompact":
            session.before(self.said.get("trigger", "auto"))
            return {}
        if not self.can_inject:
            session.end()
            return {}
        if self.name == "PostCompact":
            has_ended = self.harness == "codex" and os.path.exists(self.debt)
            return self._context(session.settle() if has_ended else session.after())
        if self.name == "UserPromptSubmit":
            return self._context(session.settle(self.said.get("system_prompt")))
        if self.harness == "codex":  # no SessionStart comes for a subagent, so this is its chance
            return _denial(_AGAIN, additionalContext=text) if (text := session.settle()) else {}
        with open(self.debt, encoding="utf-8", errors="replace") as source:
            return self.stop(why) if (why := source.read(10_000)) else {}

    def _wards(self) -> tuple[str | None, list[str]]:
        """The folder that it works in, if that is in a ward, and all the wards that are its own."""
        cwd = self.said.get("cwd") or os.getcwd()
        start = self.harness == "claude-code" and os.environ.get("CLAUDE_PROJECT_DIR")
        place = start if start and door.ward_of(start) else cwd
        ward = door.ward_of(place)
        found = (ward, *map(door.ward_of, places.memories(self.harness, start or cwd)))
        workspace = ward and os.path.realpath(place)
        return workspace, list(dict.fromkeys(filter(None, found)))

    def _news(self) -> dict[str, object]:
        """Take every ward's news, as a tool can write anywhere. Its own first: one may hang."""
        if self.name in _AFTER_TOOL:  # too often to read its settings
            own = list(filter(None, [door.ward_of(self.said.get("cwd") or os.getcwd())]))
        else:
            own = self._wards()[1]
        for ward in dict.fromkeys([*own, *door.reachable()]):
            self._tell_session(ward)
            try:
                if news := door.ask(ward, "news", is_own=ward in own):
                    self._heard += [f"wardfs, which guards {ward}, says:", *news]
            except Failed:
                continue
        return self.so_far()

    def _greeting(self) -> str:
        lines = []
        for ward in self._wards()[1]:
            if trouble := _trouble(ward):
                lines.append(trouble)
            elif count := door.ask(ward, "waiting"):
                waiting = "1 proposal is" if count == 1 else f"{count:,} proposals are"
                lines.append(
                    f"wardfs: {waiting} waiting in {ward}, for the owner's `wardfs review`."
                )
        return "\n".join(lines)

    def _context(self, text: str) -> dict[str, object]:
        said = {"hookEventName": self.said.get("hook_event_name"), "additionalContext": text}
        return {"hookSpecificOutput": said} if text else {}


def _denial(why: str, **more: str) -> dict[str, object]:
    denial = {"permissionDecision": "deny", "permissionDecisionReason": why}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial, **more}}


def _halt(why: str) -> dict[str, object]:
    return {"continue": False, "stopReason": why, **_message(why)}


def _message(text: str) -> dict[str, object]:
    """An answer for the person's terminal. A folder's name must not be able to steer that."""
    plain = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return {"systemMessage": plain} if text else {}


def _trouble(ward: str) -> str | None:
    try:
        door.ask(ward, "waiting")
    except Failed as failure:
        return f"wardfs: {failure}"
    return None


def main(harness: str) -> None:
    """Works in a thread, so that neither a hung mount nor an open pipe can hold the harness."""
    if harness == "coven-code":
        # An earlier `connect` installed this hook. Whatever it said would land between a tool call
        # and its result, which the model's API refuses.
        return
    hooks: list[_Hook] = []
    answers: list[dict[str, object]] = []
    busy = _thread.allocate_lock()

    def work() -> None:
        try:
            hooks.append(_Hook(harness, json.loads(_event())))
            answers.append(hooks[0].answer())
        except Exception as error:
            print(f"wardfs hook: the event was not handled: {error!r:.200}", file=sys.stderr)
        finally:
            busy.release()

    busy.acquire()
    _thread.start_new_thread(work, ())
    if not busy.acquire(timeout=_PATIENCE) and hooks and hooks[0].is_interlock:
        busy.acquire(timeout=_COMPACTION_PATIENCE)
    answer = answers[0] if answers else hooks[0].so_far() if hooks else {}
    # Claude Code adds whatever this hook prints to its request for the summary, even `{}`.
    if answer or not (hooks and (harness, hooks[0].name) == ("claude-code", "PreCompact")):
        print(json.dumps(answer), flush=True)
    os._exit(0)


def _event() -> bytes:
    return sys.stdin.buffer.read(_LARGEST_EVENT)
