"""JSON-RPC's frames: from bytes to a typed request, and from a result or an error to JSON."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import from_json

from wardfs.mesh import canonical, methods
from wardfs.mesh.errors import PREFIX, MeshError
from wardfs.mesh.methods import Command, Request
from wardfs.mesh.models.base import INTEGRAL, IdempotencyKey, Model, problem, sized
from wardfs.text import size

LARGEST = 2 << 20  # bytes: the longest valid envelope, all in \u escapes, has just over 1 MiB
_MOST_VALUES = 1 << 17  # about as many as the longest valid envelope has characters
KEY = "idempotencyKey"

METHODS: dict[str, type[Request[Any]]] = {
    kind.method: kind for kind in vars(methods).values() if hasattr(kind, "method")
}

_Id = str | Annotated[int, INTEGRAL]


class _Frame(Model):
    jsonrpc: Literal["2.0"]
    id: _Id
    method: str
    params: dict[str, Any]


class _Key(Model):
    idempotency_key: IdempotencyKey


class _Result(Model):
    method: Annotated[str, sized(100)]
    value: Any


class Success(Model):
    jsonrpc: Literal["2.0"]
    id: _Id
    result: _Result


class _Data(Model):
    threadmesh_code: Annotated[str, Field(pattern="^threadmesh_[a-z0-9_]+$")]
    retryable: bool
    detail: Annotated[str, Field(max_length=2000)] | None = None


class _Error(Model):
    code: Annotated[int, Field(ge=-32700, le=-32000), INTEGRAL]
    message: Annotated[str, sized(500)]
    data: _Data


class Failure(Model):
    jsonrpc: Literal["2.0"]
    id: _Id | None
    error: _Error


@dataclass(frozen=True, slots=True)
class Asked:
    request: Request[Any]
    key: str | None  # of a command
    digest: str | None  # of a command's params, for telling a replay from a conflict


def parse(data: bytes) -> Any:
    """Parse JSON. Raises ValueError if it is none, or too large or deep to be ThreadMesh's."""
    if len(data) > LARGEST:
        raise ValueError(f"it has over {size(LARGEST)}")
    if len(data) > _MOST_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        raise ValueError(f"it has over {_MOST_VALUES:,} values")
    try:
        return from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"it cannot be read as JSON in UTF-8 ({error})") from None


def request(value: Any) -> Asked:
    """Read a request's frame and params. Raises ValueError for what the schema refuses."""
    frame = _Frame.read(value)
    if (kind := METHODS.get(frame.method)) is None:
        raise ValueError(f"there is no method {frame.method[:60]}")
    if not issubclass(kind, Command):
        return Asked(kind.read(frame.params), None, None)
    params = dict(frame.params)
    key = _Key.read({KEY: params.pop(KEY)} if KEY in params else {}).idempotency_key
    command = kind.read(params)
    return Asked(command, key, canonical.digest_of_text(canonical.plain_text(command.dump())))


def invalid(error: ValueError) -> MeshError:
    return MeshError("jsonrpc_invalid", f"The request is not valid: {problem(error)}.")


def id_of(value: Any) -> str | int | None:
    found = value.get("id") if isinstance(value, dict) else None
    if isinstance(found, float) and found.is_integer():
        return int(found)
    return found if type(found) in (str, int) else None


def dumped(result: Any) -> Any:
    return [each.dump() for each in result] if isinstance(result, list) else result.dump()


def success(id: str | int | None, method: str, value: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "result": {"method": method, "value": value}}


def failure(id: str | int | None, error: MeshError) -> dict[str, Any]:
    name = PREFIX + error.name
    data = {"threadmeshCode": name, "retryable": error.retryable}
    data |= {"detail": error.detail[:2000]} if error.detail else {}
    return {
        "jsonrpc": "2.0",
        "id": id,
        "error": {"code": error.code, "message": name, "data": data},
    }
