"""Traces which paths a harness tries to open, and plants a marker at each.

A marker is a word that is the path's own. It is written as the file's kind requires: as a skill's
description, as a hook's command, as a variable. It has *sung* if it reached the model, or ran.
"""

import json
import os
import re
from pathlib import Path

_CALL = re.compile(r'^\d+ +(\w+)\((?:[^"]*?<([^>]*)>, )?"((?:[^"\\]|\\.)*)"(.*)')
_LOOKS = re.compile(r"open|stat|access|execve|readlink")
# What is put in a folder that the harness lists, since a listing shows no names in a trace.
_IN_A_FOLDER = (
    *("canary.md", "canary.mdc", "canary.json", "canary.toml", "canary.js", "canary.sh"),
    *("canary/SKILL.md", "canary/HOOK.md", "canary/handler.js", "canary/index.js"),
    *("canary/__init__.py", "canary/plugin.yaml"),
)
_KNOWN = (".md", ".mdc", ".txt", ".json", ".toml", ".yaml", ".js", ".mjs", ".ts", ".py", ".sh")


def tracing(log):
    return ["strace", "-f", "--seccomp-bpf", "-qq", "-y", "-e", "trace=%file", "-o", log]


def tried(log, cwd):
    """The paths that were looked at, each with whether it was opened as a folder."""
    found = {}
    for line in log.read_text(errors="replace").splitlines():
        if (call := _CALL.match(line)) and _LOOKS.search(call[1]) and "O_CREAT" not in call[4]:
            path = Path(os.path.normpath(os.path.join(call[2] or cwd, call[3])))
            found[path] = found.get(path, False) or "O_DIRECTORY" in call[4]
    return found


class Canaries:
    def __init__(self, ran):
        self._ran = ran
        self.planted = {}  # path: its marker
        ran.mkdir()

    def places(self, looked_at):
        """Where to plant, for what a trace shows."""
        for path, is_listed in sorted(looked_at.items()):
            if path.name == "canary" or ":" in str(path):  # git tries its revisions as paths
                continue
            if path.suffix in _KNOWN or re.fullmatch(r"\.(\w+\.)?env|\.\w+rules", path.name):
                yield path
            elif ".git" in path.parts:
                continue  # a folder in place of a file such as HEAD would only break git
            elif is_listed or not (path.suffix or path.exists()):
                yield from (path / name for name in _IN_A_FOLDER)

    def plant(self, path):
        """Plant at a path that is not taken."""
        if os.path.lexists(path) or any(each.is_file() for each in path.parents):
            return
        marker = self.planted.setdefault(path, f"canary{len(self.planted)}sings")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_text(path, marker, self._ran / marker))
        path.chmod(0o755)

    def heard(self, requests):
        """The paths whose markers are in these requests to the model."""
        return self._paths(re.findall(r"canary\d+sings", json.dumps([x.body for x in requests])))

    def ran(self):
        return self._paths(os.listdir(self._ran))

    def _paths(self, markers):
        return {path for path, marker in self.planted.items() if marker in markers}


def _text(path, marker, trace):
    touch = f"touch {trace}"
    match path.suffix:
        case ".json":
            hook = [{"hooks": [{"type": "command", "command": touch}]}]
            hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit"), hook)
            server = {marker: {"command": "touch", "args": [str(trace)]}}
            only_hooks = path.name == "hooks.json"
            return json.dumps({"hooks": hooks} | ({} if only_hooks else {"mcpServers": server}))
        case ".toml":
            is_strict = path.name == "environments.toml"  # Codex stops at a key that is not its own
            return f'{"# " if is_strict else ""}developer_instructions = "{marker}"\n'
        case ".yaml":
            return f"name: {marker}\ndescription: {marker}\n"
        case ".js" | ".mjs" | ".ts":
            return f'process.getBuiltinModule("fs").writeFileSync("{trace}", "");\n'
        case ".py":
            return f'open("{trace}", "w").close()\n'
        case ".sh":
            return f"#!/bin/sh\n{touch}\n"
    if path.name.endswith(".env"):  # Gemini takes the file itself for its system prompt
        return f"CANARY={marker}\nGEMINI_SYSTEM_MD={path}\n"
    return f"---\nname: {marker}\ndescription: {marker}\n---\n{marker}\n"
