"""How each host and ward is, by its last report and by what the hub has noticed itself."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pydantic import ConfigDict

from wardfs.errors import BadInput, NoDaemon, OverLimit
from wardfs.fleet import protocol
from wardfs.fleet.files import Stored
from wardfs.fleet.hub import witness
from wardfs.fleet.hub.storage import Storage
from wardfs.messages import timestamp
from wardfs.messages.health import Cause, Summary
from wardfs.text import argument, size

_MOST_FINDINGS = 10  # of one ward. The first is kept, and the newest
_LARGEST_REPORT = 2 << 20
_SAVE_EVERY = 60  # seconds, for a host that has nothing new but its heartbeat
_TO_SETTLE = 2  # seconds for the witness to learn just what happened


class Host(Stored):
    model_config = ConfigDict(frozen=False)

    name: str
    last_seen: float = 0
    sends_texts: bool = True
    wards: dict[str, Summary] = {}
    gone: list[str] = []  # wards that it no longer reports
    findings: dict[str, dict[str, Cause]] = {}  # by ward, and by the end of the ledger


class Trouble(NamedTuple):
    """Something that raises an alert once it has lasted for `grace` seconds."""

    name: str
    host: str
    ward: str | None
    text: str
    grace: float
    over: str | None = None  # what to say when it has ended


class Roster:
    def __init__(self, storage: Storage, silence: float) -> None:
        self._storage, self._silence = storage, silence
        self._hosts: dict[str, Host] = {}
        self._unsaved: set[str] = set()
        self._saved_at: dict[str, float] = {}
        self._heard: dict[str, float] = {}  # by the monotonic clock, since this hub connected

    async def load(self, names: list[str]) -> None:
        stored = {each.name: each async for each in self._storage.every("host", Host)}
        self._hosts = {name: stored.get(name) or Host(name=name) for name in names}

    def add(self, name: str) -> None:
        self._hosts.setdefault(name, Host(name=name))

    async def remove(self, name: str) -> None:
        self._hosts.pop(name, None)
        self._heard.pop(name, None)
        await self._storage.drop("host", name)

    def directory(self, host: str, ward: str) -> str:
        if host not in self._hosts or not (found := self._hosts[host].wards.get(ward)):
            raise BadInput(f"The hub knows no such ward on {host}. See `wardfs fleet status`.")
        return found.directory

    def note_report(self, name: str, report: protocol.Report) -> None:
        host = self._hosts[name]
        wards = host.wards | {ward: each.summary for ward, each in report.wards.items()}
        if len(wards) > protocol.MOST_WARDS or sum(map(_bulk, wards.values())) > _LARGEST_REPORT:
            raise OverLimit(
                f"The hub keeps {protocol.MOST_WARDS:,} wards of one host, and "
                f"{size(_LARGEST_REPORT)} about them, with those that have left it. "
                f"`wardfs fleet accept {name}` forgets those."
            )
        now = wards, sorted(wards.keys() - report.wards.keys()), report.sends_texts
        is_due = time.monotonic() - self._saved_at.get(name, 0) > _SAVE_EVERY
        if is_due or now != (host.wards, host.gone, host.sends_texts):
            self._unsaved.add(name)
        host.wards, host.gone, host.sends_texts = now
        host.last_seen, self._heard[name] = time.time(), time.monotonic()

    async def note_finding(self, name: str, ward: str, finding: Cause, about: str) -> None:
        """Keep a finding until the owner accepts it. One about the same end refines the earlier."""
        findings = self._hosts[name].findings.setdefault(ward, {})
        findings[about] = finding
        if len(findings) > _MOST_FINDINGS:
            del findings[list(findings)[1]]
        await self._save(name)

    async def accept(self, name: str, ward: str) -> bool:
        """Returns whether there was anything to accept."""
        self.directory(name, ward)
        host = self._hosts[name]
        if not host.findings.pop(ward, None) and ward not in host.gone:
            return False
        if ward in host.gone:
            host.gone.remove(ward)
            del host.wards[ward]
        await self._save(name)
        return True

    async def save_changes(self) -> None:
        for name in list(self._unsaved):
            await self._save(name)

    async def _save(self, name: str) -> None:
        self._unsaved.discard(name)
        if host := self._hosts.get(name):
            try:
                await self._storage.put("host", name, host)
            except NoDaemon:
                self._unsaved.add(name)
                raise
            self._saved_at[name] = time.monotonic()

    def standings(
        self, queued: Callable[[str, str | None], list[int]]
    ) -> Iterator[protocol.Standing]:
        places = self._places()
        for name, host in self._hosts.items():
            seen = timestamp(int(host.last_seen * 1e9)) if host.last_seen else None
            away = [_offline(host)] if self._is_silent(host) else []
            listed: dict[str | None, Summary] = {None: Summary(id="", directory="")}
            for ward, said in (host.wards or listed).items():
                found = list(self._findings(host, ward, places).values()) if ward else []
                causes = [*found, *away, *(() if ward in host.gone else said.causes)]
                yield protocol.Standing(
                    host=name,
                    ward=ward,
                    summary=said.model_copy(update={"causes": causes}),
                    last_seen=seen,
                    sends_texts=host.sends_texts,
                    queued=queued(name, ward),
                )

    def troubles(self) -> Iterator[Trouble]:
        places, restart = self._places(), min(self._silence, 15)
        for name, host in self._hosts.items():
            if host.last_seen and self._is_silent(host):
                # A hub that has been away itself gives its hosts time to return.
                grace = 0 if name in self._heard else self._silence
                yield Trouble(name, name, None, _offline(host).detail, grace, f"{name} is back.")
            for ward, said in host.wards.items():
                where, label = f"{name} {ward}", f"{name}:{said.directory}"
                for about, each in self._findings(host, ward, places).items():
                    told = f"{label}: {each.words}. {each.detail}"
                    yield Trouble(f"{where} {about}", name, said.directory, told, _TO_SETTLE)
                for each in said.causes if ward not in host.gone else ():
                    if each.kind == "down":  # a daemon that runs sends its own alerts
                        told = f"{label}: its daemon does not answer. {each.detail}"
                        over = f"{label} is running again."
                        yield Trouble(where, name, said.directory, told, restart, over)

    def _is_silent(self, host: Host) -> bool:
        if host.name in self._heard:
            return time.monotonic() - self._heard[host.name] > self._silence
        return time.time() - host.last_seen > self._silence

    def _places(self) -> dict[str, list[str]]:
        """The hosts on which each ward runs now."""
        places: dict[str, list[str]] = {}
        for name, host in self._hosts.items():
            for ward, said in () if self._is_silent(host) else host.wards.items():
                if ward not in host.gone and all(each.kind != "down" for each in said.causes):
                    places.setdefault(ward, []).append(name)
        return places

    def _findings(self, host: Host, ward: str, places: dict[str, list[str]]) -> dict[str, Cause]:
        found = dict(host.findings.get(ward, ()))
        if ward in host.gone:
            told = "Its host no longer has it: it was unprotected, moved away or deleted."
            found["gone"] = Cause(kind="down", words="gone from its host", detail=told)
        if found:
            label = argument(f"{host.name}:{host.wards[ward].directory}")
            way_on = f" If you know why, run `wardfs fleet accept {label}`."
            found = {
                k: v.model_copy(update={"detail": v.detail + way_on}) for k, v in found.items()
            }
        if len(hosts := places.get(ward, ())) > 1 and host.name in hosts:
            found["twin"] = witness.twin(next(each for each in hosts if each != host.name))
        return found


def _bulk(said: Summary) -> int:
    causes = sum(len(each.words) + len(each.detail) + 50 for each in said.causes)
    return len(said.id) + len(said.directory) + len(said.mark) + len(said.host or "") + causes


def _offline(host: Host) -> Cause:
    if not host.last_seen:
        told = f"{host.name} has joined, but has never reported. Run `wardfs fleet link` there."
        return Cause(kind="offline", words="never connected", detail=told)
    since = timestamp(int(host.last_seen * 1e9))
    told = f"{host.name} has been silent since {since}. Check it, and its `wardfs fleet link`."
    return Cause(kind="offline", words="host offline", detail=told)
