"""Bearer tokens. Only their hashes are stored: they are random, so a plain hash is enough."""

import hashlib
import secrets
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter

from wardfs.mesh import canonical
from wardfs.mesh.coordinator.call import Call, Caller
from wardfs.mesh.coordinator.database import MeshDatabase
from wardfs.mesh.models import ControlPrincipal, TaskPrincipal
from wardfs.mesh.models.base import new_id, stamp


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def issue(call: Call, principal: ControlPrincipal | TaskPrincipal) -> tuple[str, str]:
    """Make a token. Returns its id, and the token itself, which is not kept."""
    id, token = new_id("authn"), f"wfm_{secrets.token_urlsafe(32)}"
    row = (id, hashed(token), canonical.text(principal.dump()), call.now)
    call.db.rows("INSERT INTO tokens VALUES (?,?,?,?,NULL)", *row)
    return id, token


def revoke(call: Call, id: str) -> bool:
    query = "UPDATE tokens SET revoked = coalesce(revoked, ?) WHERE id = ? RETURNING 1"
    return bool(call.db.rows(query, call.now, id))


def bearer(db: MeshDatabase, token_hash: str) -> Caller | None:
    row = db.row("SELECT id, principal FROM tokens WHERE hash = ? AND revoked IS NULL", token_hash)
    return Caller(row["id"], principal_of(row["principal"])) if row else None


@lru_cache(256)
def principal_of(stored: str) -> ControlPrincipal | TaskPrincipal:
    reader: TypeAdapter[ControlPrincipal | TaskPrincipal]
    reader = TypeAdapter(ControlPrincipal | TaskPrincipal)
    return reader.validate_json(stored)


def in_force(call: Call) -> list[dict[str, Any]]:
    """The id, holder and time of each token that has not been revoked, as JSON."""
    rows = call.db.rows("SELECT * FROM tokens WHERE revoked IS NULL ORDER BY issued")
    return [
        {"id": id, "principal": principal_of(who).dump(), "issuedAt": stamp(when)}
        for id, _, who, when, _ in rows
    ]
