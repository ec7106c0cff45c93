"""Carries out one request. It knows no socket, so commands can also run it with no daemon."""

import json

from pydantic import ValidationError

from wardfs.daemon.door.answers import Door
from wardfs.daemon.handlers import HANDLERS
from wardfs.daemon.socket import signed
from wardfs.errors import BadInput
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.messages import Envelope, Message, requests
from wardfs.operations.call import Call, Done, Steps
from wardfs.store.store import Store
from wardfs.text import Bytes

_KINDS = {kind.model_fields["op"].default: kind for kind in HANDLERS} | {"upload": requests.Upload}


class Dispatcher:
    def __init__(self, store: Store, gate: Gate, record: Record, *, mounted: bool) -> None:
        self.store, self.gate = store, gate
        self.door = Door(store, gate)
        self.warnings: list[str] = []
        self._record = record
        self._mounted = mounted

    def serve(self, line: bytes, nonce: str, caller: Writer) -> Steps:
        return (yield from self.carry_out(*self.admit(line, nonce, caller)))

    def admit(self, line: Bytes, nonce: str, caller: Writer) -> tuple[Message, Writer]:
        """The request, and who makes it: for a command, the principal or nobody."""
        envelope, request = _opened(line)
        if not isinstance(request, requests.Query):
            signed.refuse_a_harness(self.store, self.gate, self.door.harnesses, caller, request)
            caller = signed.principal(self.store, self.gate, caller, nonce, envelope, request)
        return request, caller

    def carry_out(self, request: Message, writer: Writer) -> Steps:
        if isinstance(request, requests.Upload):
            raise BadInput("An upload announces one request, and cannot stand in its place.")
        call = Call(self.store, self.gate, self._record, writer, self._mounted, self.warnings)
        answer = HANDLERS[type(request)](call, request)
        return answer if isinstance(answer, Done) else (yield from answer)


def _opened(line: Bytes) -> tuple[Envelope, Message]:
    try:
        envelope = Envelope.model_validate(json.loads(line))
        said = json.loads(envelope.request)
        return envelope, _KINDS[said["op"]].model_validate(said)
    except ValidationError as error:
        cause = error.errors()[0]["msg"][:200]
    except (ValueError, RecursionError):
        cause = "not JSON"
    except (KeyError, TypeError):
        cause = "no such operation"
    raise BadInput(
        f"The daemon cannot read that request ({cause}). "
        "If wardfs was upgraded, unmount the ward and mount it again."
    )
