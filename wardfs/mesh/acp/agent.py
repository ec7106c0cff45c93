"""An agent's process, and the client's end of ACP: JSON-RPC on stdio, one message a line."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from wardfs import __version__
from wardfs.errors import BadInput, WardError
from wardfs.mesh import canonical
from wardfs.text import visible

_VERSION = 1
_LONGEST_LINE = 32 << 20
_PATIENCE = 120  # seconds, for all but a prompt: a harness can be slow to start
_TO_EXIT = 0.75
_NO_SUCH_METHOD = -32601


class AgentGone(WardError):
    """The agent cannot be talked to any more."""


class AgentRefused(WardError):
    """The agent answered one request with an error."""


class Agent:
    def __init__(self, command: Sequence[str], folder: str, on_text: Callable[[str], None]) -> None:
        self._name, self._folder, self._on_text = visible(command[0]), folder, on_text
        self.session = ""
        self.snapshot = ""  # the digest of what it says of itself
        self.tool_calls: dict[str, str] = {}  # of the current turn, with their status
        self._needs_new_sessions = False
        self._is_cancelled = False  # the current turn
        self._number = 0  # of the last request
        self._heard: queue.Queue[dict[str, Any] | None] = queue.Queue(64)
        self._to_say: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        try:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise BadInput(f"{self._name} cannot be started: {error.strerror}.") from error
        # In threads, so that an agent that stops reading cannot keep an interrupt from its result.
        for work in (self._listen, self._speak):
            threading.Thread(target=work, daemon=True).start()

    def start(self) -> None:
        nothing = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False}
        ours = {"name": "wardfs", "version": __version__}
        said = self._call(
            "initialize", protocolVersion=_VERSION, clientCapabilities=nothing, clientInfo=ours
        )
        if said.get("protocolVersion") != _VERSION:
            raise AgentGone(f"{self._name} does not speak version {_VERSION} of ACP.")
        defaults: dict[str, object] = {
            "agentInfo": None,
            "agentCapabilities": {},
            "authMethods": [],
        }
        told = {name: said.get(name) or default for name, default in defaults.items()}
        self.snapshot = canonical.digest({"protocolVersion": _VERSION, **told})
        self._needs_new_sessions = _part(said, "agentInfo").get("name") == "coven-code"
        self._open_session()

    def prompt(self, text: str) -> None:
        self.tool_calls, self._is_cancelled = {}, False
        self._ask("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": text}])

    def cancel(self) -> None:
        self._is_cancelled = True
        self._send(method="session/cancel", params={"sessionId": self.session})

    def recover(self) -> None:
        """Get ready again after a cancel. A session of coven-code's stays cancelled for ever."""
        if self._needs_new_sessions:
            self._open_session()

    def wait(self, seconds: float) -> dict[str, Any] | None:
        """The last request's result, if it comes in that time. Serves the agent meanwhile."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            try:
                said = self._heard.get(timeout=left)
            except queue.Empty:
                break
            if said is None:
                raise AgentGone(f"{self._name} has stopped. Does that command start its ACP mode?")
            if "method" in said:
                self._serve(said)
            elif said.get("id") == self._number:
                if "error" in said:
                    why = visible(str(_part(said, "error").get("message"))[:500])
                    raise AgentRefused(f"{self._name} answered with an error: {why}")
                return _part(said, "result")
        return None

    def close(self) -> None:
        self._to_say.put(b"")
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_TO_EXIT)

    def _open_session(self) -> None:
        session = self._call("session/new", cwd=self._folder, mcpServers=[]).get("sessionId")
        if not isinstance(session, str) or not session:
            raise AgentGone(f"{self._name} opened no session.")
        self.session = session

    def _serve(self, said: dict[str, Any]) -> None:
        if "id" in said:
            if said["method"] == "session/request_permission":  # nobody here has that authority
                self._send(id=said["id"], result={"outcome": self._denial(_part(said, "params"))})
            else:
                self._send(id=said["id"], error={"code": _NO_SUCH_METHOD, "message": "not offered"})
            return
        update = _part(_part(said, "params"), "update")
        kind, tool = update.get("sessionUpdate"), update.get("toolCallId")
        if kind == "agent_message_chunk":
            self._on_text(str(_part(update, "content").get("text", "")))
        elif kind in ("tool_call", "tool_call_update") and isinstance(tool, str) and tool:
            self.tool_calls[tool] = str(
                update.get("status") or self.tool_calls.get(tool, "pending")
            )

    def _denial(self, request: dict[str, Any]) -> dict[str, object]:
        """Choose the option that rejects. `cancelled` says that the whole turn is over."""
        options = request.get("options")
        offered = [o for o in options if isinstance(o, dict)] if isinstance(options, list) else []
        for kind in () if self._is_cancelled else ("reject_once", "reject_always"):
            for option in offered:
                if option.get("kind") == kind and isinstance(option.get("optionId"), str):
                    return {"outcome": "selected", "optionId": option["optionId"]}
        return {"outcome": "cancelled"}

    def _call(self, method: str, **params: object) -> dict[str, Any]:
        self._ask(method, **params)
        if (result := self.wait(_PATIENCE)) is None:
            raise AgentGone(f"{self._name} did not answer. Does that command start its ACP mode?")
        return result

    def _ask(self, method: str, **params: object) -> None:
        self._number += 1
        self._send(id=self._number, method=method, params=params)

    def _send(self, **message: object) -> None:
        self._to_say.put(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _speak(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while line := self._to_say.get():
                pipe.write(line)
                pipe.flush()

    def _listen(self) -> None:
        """Queue the agent's messages. Harnesses print other things too, which are passed over."""
        assert self._process.stdout
        with self._process.stdout as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                with suppress(ValueError, RecursionError):
                    if isinstance(said := json.loads(line), dict):
                        self._heard.put(said)
        self._heard.put(None)


def _part(said: dict[str, Any], name: str) -> dict[str, Any]:
    found = said.get(name)
    return found if isinstance(found, dict) else {}
