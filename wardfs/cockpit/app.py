"""From an address to a page or an action, and from a failure to a page that explains it."""

import hashlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs

import trio
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from wardfs.client.deferred import Key
from wardfs.cockpit import advice, drafts, rendering
from wardfs.cockpit.pages import (
    all_wards,
    backlog,
    history,
    ledger,
    mending,
    proposal,
    search,
    texts,
    today,
    undoing,
    weave,
)
from wardfs.cockpit.visit import Form, Page, Redirect, Visit, address, with_query
from wardfs.cockpit.wards import LocalWards, Wards
from wardfs.errors import BadInput, NoDaemon, WardError
from wardfs.messages.health import Summary

_STALE = 20  # seconds after which a page is drawn again anyway: "5 min ago" grows old
_UNREADABLE = "That is not something that the cockpit's pages ask for. Go back, and try again."
_GONE = "That ward is no longer guarded. `wardfs protect DIR` makes one."
_NOT_ITS_WARD = "That ward is gone, or does not trust the passkey that you signed in with."


class Cockpit:
    def __init__(self, first_ward: str, key: Key | str, wards: Wards | None = None) -> None:
        """With no `first_ward`, it opens on the list of wards."""
        self._first_ward, self._key, self._wards = first_ward, key, wards or LocalWards()
        ledgers = ledger.Ledgers()
        self._pages: dict[str, Callable[[Visit], Page]] = {
            "": _first_page,
            "files": weave.listing,
            "absent": weave.absent,
            "thread": mending.thread,
            "mend": mending.damaged,
            "proposals": backlog.listing,
            "review": backlog.review,
            "standing": backlog.standing,
            "proposal": proposal.detail,
            "text": texts.with_blame,
            "edit": texts.editor,
            "file": history.life,
            "compare": history.comparison,
            "restore": history.way_back,
            "undo": undoing.plan,
            "search": search.results,
            "ledger": ledgers.page,
            "refused": ledger.refused_text,
        }
        self._actions: dict[str, Callable[[Visit], Redirect]] = {
            "approve": proposal.approve,
            "amend": proposal.amend,
            "reject": proposal.reject,
            "leave-out": proposal.leave_out,
            "approve-many": backlog.approve,
            "reject-many": backlog.reject,
            "revoke": backlog.revoke,
            "repair": mending.repair,
            "adopt": mending.adopt,
            "reweave": mending.reweave,
            "mend": mending.mend_all,
            "save": texts.save,
            "remove-lines": texts.remove_lines,
            "restore": history.restore,
            "undo": undoing.undo,
            "recheck": ledgers.recheck,
        }
        self.app = Starlette(
            routes=[
                Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
                Route("/carry", _carry, methods=["POST"]),
                Route("/w/{ward}/{name}", self._act, methods=["POST"]),
                Route("/w/{ward}/{name:path}", self._show),
                Route("/{name:path}", self._show),
            ]
        )

    async def _show(self, request: Request) -> Response:
        return await trio.to_thread.run_sync(self._draw, request, abandon_on_cancel=True)

    def _draw(self, request: Request) -> Response:
        name, named = request.path_params["name"], request.path_params.get("ward")
        is_list = not named and (name == "wards" or not (name or self._first_ward))
        wanted = "" if is_list else named or self._first_ward
        wards = all_wards.by_need(self._wards_for(request).summaries(wanted))
        here = next((each for each in wards if each.id == wanted), None)
        if not (named or is_list):
            here = here or next(iter(wards), None)
        # Taken before the page is drawn, so that a change in between is not missed.
        mark = _mark(wards, here)
        if request.headers.get("x-wants") == "mark":
            return PlainTextResponse(mark)
        values, key = _values(request), self._key_for(request)
        values.pop("key", None)
        frame: dict[str, object] = {
            "wards": wards,
            "ward": here,
            "mark": mark,
            "secret": request.scope.get("secret"),
            "no_key": key if isinstance(key, str) else None,
            "url": partial(address, here.id) if here else None,
            "here": with_query(address(here.id, name) if here else request.url.path, **values),
        }
        try:
            if is_list:
                template, shown = all_wards.listing(Form(values), wards)
            elif not (visit := here and self._visit(request, here.id, values)):
                told = _NOT_ITS_WARD if "wards" in request.scope else _GONE
                return rendering.page("problem", 404, **frame, message=told)
            elif name not in self._pages:
                raise BadInput("The cockpit has no such page.")
            else:
                frame["visit"] = visit
                template, shown = self._pages[name](visit)
        except NoDaemon as error:
            return rendering.page("down", 503, **frame, message=str(error))
        except (WardError, ValidationError) as error:
            status, told = _failure(error)
            return rendering.page("problem", status, **frame, message=told)
        return rendering.page(template, 200, **frame | shown)

    async def _act(self, request: Request) -> Response:
        values = _values(request, await request.body())
        return await trio.to_thread.run_sync(self._carry_out, request, values)

    def _carry_out(self, request: Request, values: dict[str, list[str]]) -> Response:
        ward, name = request.path_params["ward"], request.path_params["name"]
        url = partial(address, ward)
        try:
            if name not in self._actions or not (visit := self._visit(request, ward, values)):
                raise BadInput(_UNREADABLE)
            done = self._actions[name](visit)
        except (WardError, ValidationError) as error:
            status, told = _failure(error)
            return JSONResponse(advice.told([told], url), status)
        said = advice.told([done.said, *done.warnings], url)
        return JSONResponse({**said, "to": done.to, "warns": bool(done.warnings)})

    def _visit(self, request: Request, ward: str, values: dict[str, list[str]]) -> Visit | None:
        if (connection := self._wards_for(request).connect(ward)) is None:
            return None
        wants = request.headers.get("x-wants", "page")
        return Visit(values, ward, connection, self._key_for(request), wants)

    def _wards_for(self, request: Request) -> Wards:
        """A session that a passkey has opened brings its own wards, and its own key."""
        wards: Wards = request.scope.get("wards", self._wards)
        return wards

    def _key_for(self, request: Request) -> Key | str:
        key: Key | str = request.scope.get("key", self._key)
        return key


def _first_page(visit: Visit) -> Page:
    """Addresses of the list of files from before it had a page of its own still lead to it."""
    is_of_files = any(map(visit.text, ("folder", "q", "skip")))
    return weave.listing(visit) if is_of_files else today.digest(visit)


async def _carry(request: Request) -> Response:
    """Carry what the owner has typed over to a text that has changed under it."""
    form = Form(_values(request, await request.body()))
    start, typed, fresh = map(form.text, ("start", "typed", "fresh"))
    return JSONResponse(
        {"text": await trio.to_thread.run_sync(drafts.carried, start, typed, fresh)}
    )


def _values(request: Request, form: bytes = b"") -> dict[str, list[str]]:
    sent = (form + b"&" + request.scope["query_string"]).decode("latin-1")
    return parse_qs(sent, errors="surrogateescape")


def _failure(error: WardError | ValidationError) -> tuple[int, str]:
    if isinstance(error, ValidationError):
        return 400, _UNREADABLE
    return {BadInput.exit_code: 400, NoDaemon.exit_code: 503}.get(error.exit_code, 409), str(error)


def _mark(wards: list[Summary], here: Summary | None) -> str:
    """A text that changes when the page would. Of other wards, it has what their list shows."""
    listed = [(each.id, each.is_known, each.health, each.pending, each.landing) for each in wards]
    state = int(time.monotonic() / _STALE), here and here.mark, listed
    return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]
