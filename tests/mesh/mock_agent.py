"""An ACP agent that writes down all it hears, and does as a word in each prompt says.

    mock_agent.py LOG [NAME]

Under the name coven-code, a cancelled session stays cancelled, as that harness's does.
"""

import json
import sys
from pathlib import Path

log, name = Path(sys.argv[1]), "".join(sys.argv[2:])
sessions, spent, waiting = 0, set(), None


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **more):
    say(method="session/update", params={"update": {"sessionUpdate": kind, **more}})


print("Loading, and this is no JSON.", flush=True)
for line in sys.stdin:
    with log.open("a") as out:
        out.write(line)
    heard = json.loads(line)
    method, id, params = heard.get("method"), heard.get("id"), heard.get("params", {})
    text = params["prompt"][0]["text"] if method == "session/prompt" else ""
    if method == "initialize":
        say(id=id, result={"protocolVersion": 1, "agentInfo": {"name": name, "title": "Coven"}})
    elif method == "session/new":
        say(id=id, result={"sessionId": f"session-{(sessions := sessions + 1)}"})
    elif method == "session/cancel" and waiting:
        spent |= {params["sessionId"]} if name == "coven-code" else set()
        say(id=waiting, result={"stopReason": "cancelled"})
    elif not text:
        pass
    elif params["sessionId"] in spent:
        say(id=id, result={"stopReason": "cancelled"})
    elif "HANG" in text:
        waiting = None if "DEAF" in text else id
        for number in range(30):
            update(
                "tool_call",
                toolCallId=f"call-{number}",
                status="in_progress" if number else "completed",
            )
        update("agent_message_chunk", content={"type": "text", "text": "Working."})
    elif "FAIL" in text:
        say(id=id, error={"code": -32603, "message": "no quota"})
    elif "DIE" in text:
        break
    else:
        kinds = {"yes": "allow_once", "never": "reject_always", "no": "reject_once"}
        options = [{"optionId": option, "kind": kind} for option, kind in kinds.items()]
        for count in (3, 2, 1):
            say(id="ask", method="session/request_permission", params={"options": options[:count]})
        say(id="read", method="fs/read_text_file", params={"path": "/x"})
        update("agent_message_chunk", content={"type": "text", "text": "Done.\x1b[2J"})
        say(id=id, result={"stopReason": "end_turn"})
