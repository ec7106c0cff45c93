"""From an address to a page or an action, and from a failure to a page that explains it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

import trio
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from wardfs import home
from wardfs.client import connection
from wardfs.cockpit import files, ledger, proposals, rendering, weave
from wardfs.cockpit.visit import Page, Redirect, Visit, address
from wardfs.errors import BadInput, NoDaemon, WardError
from wardfs.home import Record
from wardfs.messages import views
from wardfs.text import visible

_PATIENCE = 0.5  # seconds: a ward that hangs must not hold up the pages of the others
_STALE = 20  # seconds after which a page is drawn again anyway: "5 min ago" grows old
_UNREADABLE = "That is not something that the cockpit's pages ask for. Go back, and try again."


class Listed(NamedTuple):
    record: Record
    beat: views.Beat | None  # None if it does not answer

    @property
    def url(self) -> str:
        return address(self.record)

    @property
    def is_calm(self) -> bool:
        return self.beat is not None and not (
            self.beat.pending or self.beat.frayed or self.beat.snapped
        )


class Cockpit:
    def __init__(self, first_ward: str, key: Ed25519PrivateKey | str) -> None:
        self._first_ward, self._key = first_ward, key
        self._ledgers = ledger.Ledgers()
        self._pages: dict[str, Callable[[Visit], Page]] = {
            "": weave.overview,
            "thread": weave.thread,
            "proposals": proposals.listing,
            "proposal": proposals.detail,
            "file": files.life,
            "compare": files.comparison,
            "restore": files.way_back,
            "ledger": self._ledgers.page,
        }
        self._actions: dict[str, Callable[[Visit], Redirect]] = {
            "approve": proposals.approve,
            "amend": proposals.amend,
            "reject": proposals.reject,
            "repair": weave.repair,
            "adopt": weave.adopt,
            "reweave": weave.reweave,
            "restore": files.restore,
            "recheck": self._ledgers.recheck,
        }
        self.app = Starlette(
            routes=[
                Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
                Route("/w/{ward}/{name}", self._act, methods=["POST"]),
                Route("/w/{ward}/{name:path}", self._show),
                Route("/{name:path}", self._show),
            ]
        )

    async def _show(self, request: Request) -> Response:
        records = home.survey()[0]
        wanted = request.path_params.get("ward", self._first_ward)
        here = next((each for each in records if each.id == wanted), None)
        if "ward" not in request.path_params:
            here = here or next(iter(records), None)
        wards = await _listed(records)
        # Taken before the page is drawn, so that a change in between is not missed.
        mark = _mark(wards, here)
        if request.headers.get("x-wants") == "mark":
            return PlainTextResponse(mark)
        return await trio.to_thread.run_sync(
            self._draw, request, here, wards, mark, abandon_on_cancel=True
        )

    def _draw(
        self, request: Request, here: Record | None, wards: list[Listed], mark: str
    ) -> Response:
        name = request.path_params["name"]
        frame: dict[str, object] = {
            "wards": wards,
            "mark": mark,
            "secret": request.scope.get("secret"),
            "no_key": self._key if isinstance(self._key, str) else None,
        }
        if here is None:
            told = "That ward is no longer guarded. `wardfs protect DIR` makes one."
            return rendering.page("problem", 404, **frame, message=told)
        visit = self._visit(request, here)
        beat = next(each.beat for each in wards if each.record == here)
        asked = {key: value for key, value in visit.values.items() if key != "key"}
        frame |= {"visit": visit, "url": visit.url, "beat": beat, "here": visit.url(name, **asked)}
        frame["chain_breaks_at"] = self._ledgers.broken_at(here.id)
        try:
            if name not in self._pages:
                raise BadInput("The cockpit has no such page.")
            template, values = self._pages[name](visit)
        except NoDaemon as error:
            return rendering.page("down", 503, **frame, message=str(error))
        except (WardError, ValidationError) as error:
            status, told = _failure(error)
            return rendering.page("problem", status, **frame, message=told)
        return rendering.page(template, 200, **frame | values)

    async def _act(self, request: Request) -> Response:
        ward, name = request.path_params["ward"], request.path_params["name"]
        record = next((each for each in home.survey()[0] if each.id == ward), None)
        try:
            if record is None or name not in self._actions:
                raise BadInput(_UNREADABLE)
            visit = self._visit(request, record, await request.body())
            done = await trio.to_thread.run_sync(self._actions[name], visit)
        except (WardError, ValidationError) as error:
            status, told = _failure(error)
            return JSONResponse({"said": visible(told, "\n")}, status)
        return JSONResponse(
            {"said": "\n".join(map(visible, [done.said, *done.warnings])), "to": done.to}
        )

    def _visit(self, request: Request, record: Record, form: bytes = b"") -> Visit:
        sent = (form + b"&" + request.scope["query_string"]).decode("latin-1")
        values = dict(parse_qsl(sent, errors="surrogateescape"))
        return Visit(record, self._key, values, request.headers.get("x-wants", "page"))


def _failure(error: WardError | ValidationError) -> tuple[int, str]:
    if isinstance(error, ValidationError):
        return 400, _UNREADABLE
    return {BadInput.exit_code: 400, NoDaemon.exit_code: 503}.get(error.exit_code, 409), str(error)


async def _listed(records: list[Record]) -> list[Listed]:
    beats: dict[str, views.Beat] = {}

    def feel(record: Record) -> None:
        with suppress(WardError):
            answer = connection.exchange(record, views.Pulse(), None, None)
            beats[record.id] = views.Beat.model_validate(answer)

    async def in_thread(record: Record) -> None:
        await trio.to_thread.run_sync(feel, record, abandon_on_cancel=True)

    with trio.move_on_after(_PATIENCE):
        async with trio.open_nursery() as nursery:
            for record in records:
                nursery.start_soon(in_thread, record)
    return [Listed(record, beats.get(record.id)) for record in records]


def _mark(wards: list[Listed], here: Record | None) -> str:
    """A text that changes when the page would. Of other wards, it has what the switcher shows."""
    parts = [str(int(time.monotonic() / _STALE))]
    for record, beat in wards:
        if beat is None:
            parts.append("down")
        else:
            parts.append(
                beat.mark if record == here else f"{beat.pending}-{beat.frayed}-{beat.snapped}"
            )
    return " ".join(parts)
