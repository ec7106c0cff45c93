"""Listing, adding and removing the principal's keys."""

from wardfs import signing
from wardfs.daemon.handlers.call import Call, Done, Handlers
from wardfs.messages import keys, replies, timestamp
from wardfs.operations import keys as keyring


def _list(call: Call, query: keys.Keys) -> Done:
    return Done(
        [
            keys.Key(
                fingerprint=each.fingerprint,
                public_key=signing.public_line(each.key),
                comment=each.comment,
                added=timestamp(each.added),
                removed=None if each.removed is None else timestamp(each.removed),
            )
            for each in call.gate.store.principals.ever()
        ]
    )


def _add(call: Call, command: keys.AddKey) -> Done:
    keyring.add(call.gate.store, call.writer, *signing.parse_public(command.public_key))
    return Done(replies.Outcome())


def _remove(call: Call, command: keys.RemoveKey) -> Done:
    keyring.remove(call.gate.store, call.writer, command.fingerprint)
    return Done(replies.Outcome())


HANDLERS: Handlers = {keys.Keys: _list, keys.AddKey: _add, keys.RemoveKey: _remove}
