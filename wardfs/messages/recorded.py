"""The text of a command that is signed, and that the ledger keeps: all but contents and secrets.

Both ends of the socket work it out from the request. A command's fields need no listing here:

- bytes, at any depth, become their BLAKE3 hash and their size;
- the fields that are declared with `repr=False` each become one hash of them all, so that a salt
  among them keeps that hash from confirming a guess.
"""

import json
from typing import Any

from blake3 import blake3
from pydantic import BaseModel

from wardfs.errors import BadInput


def recorded(text: str, command: BaseModel) -> str:
    """The text to sign for a command that was read from `text`, which is kept if it can be."""
    said = json.loads(text)
    kept = _kept(said, command, "the request")
    return text if kept == said else json.dumps(kept)


def _kept(said: Any, read: Any, name: str) -> Any:
    if isinstance(read, bytes):
        return {"blake3": blake3(read).hexdigest(), "size": len(read)}
    if isinstance(read, BaseModel):
        fields = type(read).model_fields
        secrets = {key: said[key] for key in fields if key in said and not fields[key].repr}
        withheld = {"withheld": blake3(json.dumps(secrets).encode()).hexdigest()}
        return {
            key: withheld if key in secrets else _kept(value, getattr(read, key, value), key)
            for key, value in said.items()
        }
    if isinstance(read, dict):
        return {key: _kept(value, read.get(key), name) for key, value in said.items()}
    if isinstance(read, list | tuple):
        return [_kept(*pair, name) for pair in zip(said, read, strict=True)]
    if said != read:  # such as "7" for 7: the record must say what is done
        raise BadInput(
            f"Nothing was changed: `{name}` would be signed as {json.dumps(said)[:80]}, but taken "
            f"for {json.dumps(read)[:80]}. Send it as the latter."
        )
    return said
