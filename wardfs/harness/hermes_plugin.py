"""The plugin that `wardfs connect hermes` copies. It hands each event to `wardfs hook`.

It runs in Hermes's own Python, and so imports nothing from wardfs. Hermes's shell hooks would not
do: they cannot add to a tool's result, and its plain hooks skip the memory tool.
"""

import json
import logging
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

_HERE = Path(__file__).absolute().parent
log = logging.getLogger(__name__)


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", _before_turn)
    ctx.register_middleware("tool_execution", _round_tool)


def _before_turn(session_id: str = "", is_first_turn: bool = False, **_: object) -> str:
    return _hook("SessionStart" if is_first_turn else "BeforeAgent", session_id)


def _round_tool(
    next_call: Callable[[], Any],
    session_id: str = "",
    tool_name: str = "",
    args: object = None,
    **_: object,
) -> Any:
    _hook("PreToolUse", session_id, tool_name=tool_name, tool_input=args)
    result = next_call()
    if not isinstance(result, str) or not (news := _hook("PostToolUse", session_id)):
        return result
    try:  # Hermes reads a tool's JSON again, to learn whether it failed
        return json.dumps({**json.loads(result), "wardfs": news}, ensure_ascii=False)
    except (ValueError, TypeError):
        return f"{result}\n\n{news}"


def _hook(name: str, session: str, **more: object) -> str:
    """What the model should be told. Hermes logs an error that this raises, and carries on."""
    done = subprocess.run(
        json.loads((_HERE / "command.json").read_bytes()),
        input=json.dumps(
            {"hook_event_name": name, "session_id": session, **more}, default=str
        ).encode(),
        env={**os.environ, "HERMES_HOME": str(_HERE.parent.parent)},
        capture_output=True,
        timeout=60,
        check=True,
    )
    answer = json.loads(done.stdout)
    if message := answer.get("systemMessage"):
        log.warning("%s", message)
    return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))
