"""Changing which keys are the principal's. `verify` replays these events to check signatures."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import passkeys, signing
from wardfs.errors import BadInput, Refused
from wardfs.gate.change import Writer
from wardfs.messages import keys, replies, timestamp
from wardfs.operations.call import Call, Done
from wardfs.signing import Passkey, PublicKey
from wardfs.store.store import Store

RECOVERER = "vault-owner"  # the writer of `key recover`, which nobody signs


def add(call: Call, command: keys.AddKey) -> Done:
    key, comment = signing.parse_any(command.public_key)
    if isinstance(key, Passkey):
        passkeys.must_be_usable(key)
    with call.store.db.transaction():
        _trust(call.store, call.writer, "added", key, comment)
    return Done(replies.Outcome())


def remove(call: Call, command: keys.RemoveKey) -> Done:
    store, fingerprint = call.store, command.fingerprint
    trusted = store.principals.trusted()
    if fingerprint not in trusted:
        raise BadInput("This ward does not trust that key. `wardfs key list` shows its keys.")
    others = [key for name, key in trusted.items() if name != fingerprint]
    if all(isinstance(key, Passkey) for key in others):
        but = " but for passkeys, which cannot sign for keys or policy" if others else ""
        raise Refused(
            f"{fingerprint} was not removed: it is the ward's last key{but}. "
            "Add another first, with `wardfs key add`."
        )
    with store.db.transaction():
        _drop(store, call.writer, trusted[fingerprint])
    return Done(replies.Outcome())


def recover(store: Store, by: Writer, key: Ed25519PublicKey, comment: str) -> list[str]:
    """Trust this key alone, since a lost one may be found. Returns those that it drops."""
    dropped = store.principals.trusted()
    with store.db.transaction():
        _trust(store, by, "recovered", key, comment)
        for each in dropped.values():
            _drop(store, by, each)
    return list(dropped)


def _trust(store: Store, by: Writer, how: str, key: PublicKey, comment: str) -> None:
    if (name := signing.fingerprint(key)) in store.principals.trusted():
        raise BadInput(
            f"This ward already trusts {name}, so nothing was changed. "
            "`wardfs key list` shows its keys."
        )
    store.principals.trust(key, store.clock(), comment)
    _record(store, by, how, key)


def _drop(store: Store, by: Writer, key: PublicKey) -> None:
    store.principals.remove(signing.fingerprint(key), store.clock())
    _record(store, by, "removed", key)


def _record(store: Store, by: Writer, decision: str, key: PublicKey) -> None:
    name, line = signing.fingerprint(key), signing.public_line(key)
    store.ledger.append(by.entry("key", decision, name, public_key=line))


def list_keys(call: Call, query: keys.Keys) -> Done:
    return Done(
        [
            keys.Key(
                fingerprint=each.fingerprint,
                public_key=signing.public_line(each.key),
                comment=each.comment,
                added=timestamp(each.added),
                removed=None if each.removed is None else timestamp(each.removed),
                passkey_at=each.key.origin if isinstance(each.key, Passkey) else None,
            )
            for each in call.store.principals.ever()
        ]
    )
