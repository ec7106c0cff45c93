"""Recognises keys and tokens by the forms that their issuers give them, and masks them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from wardfs.text import Bytes

_B64 = "A-Za-z0-9_-"
_FORMS = {
    "an Anthropic key": rf"sk-ant-[a-z]+[0-9]*-[{_B64}]{{24,}}",
    "an OpenAI key": rf"sk-(?:(?:proj|svcacct|admin|or-v1)-[{_B64}]{{32,}}|\w{{32,}})",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}",
    "a GitLab token": rf"glpat-[{_B64}]{{20,}}",
    "an AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a Google key": rf"AIza[{_B64}]{{35}}|GOCSPX-[{_B64}]{{28}}|ya29\.[{_B64}]{{40,}}",
    "a Slack token": r"(?:xox[abeprs]|xapp)-[0-9]+-[A-Za-z0-9-]{20,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{24}",
    "a Discord webhook": rf"discord(?:app)?\.com/api/webhooks/[0-9]{{17,}}/[{_B64}]{{60,}}",
    "a Telegram bot's token": rf"[0-9]{{8,10}}:AA[{_B64}]{{33}}",
    "a Stripe key": r"[rs]k_live_[A-Za-z0-9]{24,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "a Groq or xAI key": r"(?:gsk_|xai-)[A-Za-z0-9]{48,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}",
    "a PyPI token": rf"pypi-AgE[{_B64}]{{50,}}",
    "a SendGrid key": rf"SG\.[{_B64}]{{22}}\.[{_B64}]{{43}}",
    "a Tailscale key": r"tskey-[a-z]+-\w+-\w{20,}",
    "a Notion token": r"(?:ntn|secret)_[A-Za-z0-9]{43,}",
    "an age key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "a private key": r"BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\n)+[A-Za-z0-9+/=]{40,})+",
}
# What stands in for a secret in manuals.
_MADE_UP = re.compile(r"example|x{6}|your|0{8}|1234567|abcdefg|\*", re.IGNORECASE)
_KEY_LINE = re.compile(r"(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/]{64,76}")  # of a private key
_LEAST_VARIETY = 9  # different characters among its last twenty
_SHOWN = 6


@cache
def _pattern() -> Any:
    import re2  # it cannot backtrack, and is slow to load

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(rf"\b(?:{'|'.join(_FORMS.values())})".encode(), options)


def found_in(text: Bytes) -> Iterator[bytes]:
    for match in _pattern().finditer(bytes(text)):
        secret: bytes = match[0]
        if _is_random(secret):
            yield secret


def _is_random(secret: bytes) -> bool:
    return len(set(secret[-20:])) >= _LEAST_VARIETY and not _MADE_UP.search(secret.decode())


def kind_of(secret: bytes) -> str:
    return next(kind for kind, form in _FORMS.items() if re.match(form.encode(), secret))


def masked(text: str) -> str:
    """The text with all but the first characters of each secret left out."""
    if _KEY_LINE.fullmatch(text) and _is_random(text.encode()):
        return f"{text[:_SHOWN]}[masked]"
    for secret in set(found_in(text.encode(errors="replace"))):
        text = text.replace(secret.decode(), f"{secret[:_SHOWN].decode()}[masked]")
    return text
