"""Changing which keys are the principal's. `verify` replays these events to check signatures."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import signing
from wardfs.errors import BadInput, Refused
from wardfs.gate.change import Writer
from wardfs.store.ledger import Entry
from wardfs.store.store import Store

RECOVERER = "vault-owner"  # the writer of `key recover`, which nobody signs


def add(store: Store, by: Writer, key: Ed25519PublicKey, comment: str) -> None:
    with store.db.transaction():
        _trust(store, by, "added", key, comment)


def remove(store: Store, by: Writer, fingerprint: str) -> None:
    trusted = store.principals.trusted()
    if fingerprint not in trusted:
        raise BadInput("This ward does not trust that key. `wardfs key list` shows its keys.")
    if len(trusted) == 1:
        raise Refused(
            f"{fingerprint} was not removed: it is the ward's last key. "
            "Add another first, with `wardfs key add`."
        )
    with store.db.transaction():
        _drop(store, by, trusted[fingerprint])


def recover(store: Store, by: Writer, key: Ed25519PublicKey, comment: str) -> list[str]:
    """Trust this key alone, since a lost one may be found. Returns those that it drops."""
    dropped = store.principals.trusted()
    with store.db.transaction():
        _trust(store, by, "recovered", key, comment)
        for each in dropped.values():
            _drop(store, by, each)
    return list(dropped)


def _trust(store: Store, by: Writer, how: str, key: Ed25519PublicKey, comment: str) -> None:
    if (name := signing.fingerprint(key)) in store.principals.trusted():
        raise BadInput(
            f"This ward already trusts {name}, so nothing was changed. "
            "`wardfs key list` shows its keys."
        )
    store.principals.trust(key, store.clock(), comment)
    _record(store, by, how, key)


def _drop(store: Store, by: Writer, key: Ed25519PublicKey) -> None:
    store.principals.remove(signing.fingerprint(key), store.clock())
    _record(store, by, "removed", key)


def _record(store: Store, by: Writer, decision: str, key: Ed25519PublicKey) -> None:
    store.ledger.append(
        setting(by, "key", decision, signing.fingerprint(key), public_key=signing.public_line(key))
    )


def setting(by: Writer, event: str, decision: str, reason: str | None, **detail: object) -> Entry:
    """The record of a change to the ward's settings, which has no path and no channel."""
    if by.authorization:
        detail["authorization"] = by.authorization
    return Entry(
        event, by.name, decision=decision, reason=reason, uid=by.uid, chain=by.chain, detail=detail
    )
