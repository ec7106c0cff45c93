"""Which wards trust which passkeys. A browser sees only the wards that trust the one it showed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from wardfs import signing
from wardfs.cockpit.wards import Connection, Wards
from wardfs.errors import WardError
from wardfs.messages import keys
from wardfs.messages.health import Summary
from wardfs.signing import Passkey

_PATIENCE = 3  # seconds for the wards to name their keys: one may have to wake up first
_RETRY = 60  # seconds before a ward that shows no sign of change is asked again
_RETRY_AT_SIGN_IN = 1


@dataclass(slots=True)
class _Known:
    """What a ward said last. It still counts while the ward is down, so its page can say so."""

    mark: str | None = None
    asked: float = 0
    passkeys: frozenset[Passkey] = frozenset()


class Trust:
    """`passkeys` and `summaries` ask the wards, so call those from a thread."""

    def __init__(self, wards: Wards, origin: str) -> None:
        self.wards, self._origin = wards, origin
        self._known: dict[str, _Known] = {}
        self._askers = ThreadPoolExecutor(8)
        self._one_at_a_time = threading.Lock()

    def passkeys(self) -> set[Passkey]:
        """The passkeys of this cockpit's address that any ward trusts."""
        return {key for _, found in self._refreshed("", _RETRY_AT_SIGN_IN) for key in found}

    def summaries(self, key: Passkey, on_show: str) -> list[Summary]:
        return [ward for ward, found in self._refreshed(on_show, _RETRY) if key in found]

    def is_trusted(self, key: Passkey, ward: str | None = None) -> bool:
        """Whether that ward, or else any, trusted it when last asked."""
        asked = (known for name, known in self._known.items() if ward in (None, name))
        return any(key in known.passkeys for known in asked)

    def expire(self) -> None:
        """Have every ward asked at the next look. One on another host shows a change only later."""
        for known in self._known.values():
            known.mark = None

    def full_name(self, ward: str) -> str:
        """The id here of a ward that names itself in an alert. A fleet puts `HOST~` before it."""
        fitting = [each for each in self._known if each.endswith(f"~{ward}")]
        return fitting[0] if len(fitting) == 1 else ward

    def _refreshed(self, on_show: str, retry: float) -> list[tuple[Summary, frozenset[Passkey]]]:
        """List the wards with their passkeys. Those whose ledger has moved on are asked again."""
        listed, asking = self.wards.summaries(on_show), []
        with self._one_at_a_time:
            self._known = {each.id: self._known.get(each.id) or _Known() for each in listed}
            for each in listed:
                known, now = self._known[each.id], time.monotonic()
                if known.mark != each.mark or (not each.mark and now - known.asked > retry):
                    known.mark, known.asked = each.mark, now
                    asking.append(self._askers.submit(self._ask, each.id, known))
            wait(asking, _PATIENCE)
            return [(each, self._known[each.id].passkeys) for each in listed]

    def _ask(self, ward: str, known: _Known) -> None:
        with suppress(WardError):
            if connection := self.wards.connect(ward):
                listed = map(keys.Key.model_validate, connection.exchange(keys.Keys(), None))
                lines = (k.public_key for k in listed if k.passkey_at and not k.removed)
                found = (signing.parse_any(line)[0] for line in lines)
                known.passkeys = frozenset(
                    key for key in found if isinstance(key, Passkey) and key.origin == self._origin
                )
                return
        if known.mark:
            known.mark = None  # it is up, so ask again at once


@dataclass(frozen=True, slots=True)
class WardsOf:
    """The `Wards` of one passkey."""

    trust: Trust
    key: Passkey

    def summaries(self, on_show: str) -> list[Summary]:
        return self.trust.summaries(self.key, on_show)

    def connect(self, ward: str) -> Connection | None:
        is_ours = any(each.id == ward for each in self.summaries(ward))
        return self.trust.wards.connect(ward) if is_ours else None
