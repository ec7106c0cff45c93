"""Tells from a tool call whether it reads something from outside, and from which host.

A shell command can read anything without saying so. Only a `curl` or `wget` of an address is seen.
"""

import re

_WEB = re.compile(
    r"web_?(fetch|search|extract)|google_web_search|x_search|browser(_\w+)?"
    r"|read_?mcp_?resource(tool)?",
    re.IGNORECASE,
)
_MCP = re.compile(r"mcp_.+|.+__.+")
_OURS = re.compile(r"(mcp_+)?wardfs_")
_DOWNLOAD = re.compile(r"\b(?:curl|wget)\b[^\n|;]*")
_ADDRESS = re.compile(r"\bhttps?://(?:[^\s/@\"']*@)?(\[[0-9a-fA-F:]+\]|[\w.-]+)", re.IGNORECASE)
_MOST_HOSTS = 4
_SEARCHED = 20_000  # characters of a call's arguments


def of(session: str, tool: str, arguments: object) -> list[str]:
    """Each source as the owner will read it after "written after reading"."""
    if session.startswith("hook:gmail:") or ":hook:gmail:" in session:
        return ["mail"]
    is_outside = _WEB.fullmatch(tool) or (_MCP.fullmatch(tool) and not _OURS.match(tool))
    if is_outside:
        said = " ".join(_strings(arguments))[:_SEARCHED]
    else:
        fields = arguments.items() if isinstance(arguments, dict) else ()
        command = " ".join(_strings([value for key, value in fields if key in ("command", "cmd")]))
        said = " ".join(_DOWNLOAD.findall(command[:_SEARCHED]))
    hosts = list(dict.fromkeys(host.lower()[:100] for host in _ADDRESS.findall(said)))
    named = [f"{host} ({tool[:60]})" for host in hosts[:_MOST_HOSTS]]
    return named or ([f"the results of {tool[:60]}"] if is_outside else [])


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []
