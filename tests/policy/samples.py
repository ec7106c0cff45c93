"""Small policies to build on."""

import json

import pytest

from wardfs.policy import PolicyError, load

CONTRACT = """
[meta]
version = "1.0.0"
familiar = "wren"
person = "ida"

[protected]
files = ["SOUL.md", "IDENTITY.md", "MEMORY.md", "ward.toml"]
invariants = ["familiar.name == 'Wren'", "familiar.person == 'ida'"]

[editable]
paths = ["TOOLS.md", "skills/*/"]
harness_blocks = ["formats", "grants"]

[approval_tiers.auto]
blocks = ["formats"]
gate = "regression_suite"

[approval_tiers.human_review]
blocks = ["grants"]
gate = "human_approval"
"""


def contract_protecting(path):
    return CONTRACT.replace('"ward.toml"]', f'"ward.toml", {json.dumps(path)}]')


def surface(path, tier, **keys):
    return _entry("surface", path=path, tier=tier, **keys)


def probe(glob, name, **keys):
    return _entry("probe", surface=glob, id=name, **keys)


def _entry(table, **pairs):
    return f"[[{table}]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in pairs.items())


def daemon_file(tiers=None, *, default=3, more=""):
    """A dialect B file with one entry for each glob in `tiers`."""
    tiers = tiers or {}
    protected = json.dumps([path for path, tier in tiers.items() if tier == 0])
    head = f'principal_key_fingerprint = "k"\nprotected_surface = {protected}\n'
    entries = "".join(surface(path, tier) for path, tier in tiers.items())
    return f"{head}default_tier = {default}\n{entries}{more}"


def loaded(text):
    return load(text.encode(), strict=True)


def refusal(text):
    """The message with which even a lenient load fails."""
    with pytest.raises(PolicyError) as caught:
        load(text if isinstance(text, bytes) else text.encode())
    return str(caught.value)


def warning(text):
    """The one warning of a file that loads, and that a strict load refuses for it."""
    (message,) = load(text.encode()).warnings
    with pytest.raises(PolicyError) as caught:
        loaded(text)
    assert caught.value.problems == (message,)
    return message
