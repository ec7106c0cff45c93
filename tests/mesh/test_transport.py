"""The server's socket, the typed client, and the database file."""

import json
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import wardfs.mesh
from tests.mesh.meshes import START, A, B, Mesh, at, envelope, frame
from wardfs.client import BadInput, NoDaemon, Refused, WardError
from wardfs.mesh import Client, MeshError, Server, methods, models, rpc
from wardfs.mesh.listening import short_address

GOOD = json.dumps(frame("tasks.get", task=A)).encode()
FORMAT_1 = Path(__file__).parent / "formats/1.sql"


@pytest.fixture
def address(mesh, tmp_path):
    (folder := tmp_path / ("long" * 40)).mkdir()
    with mesh.server.listening(folder / "mesh.sock") as where:
        yield where


def post(body, head=b"POST / HTTP/1.1\r\nAuthorization: Bearer a"):
    return b"%b\r\nContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


def exchange(address, data):
    with socket.socket(socket.AF_UNIX) as link, short_address(Path(address)) as short:
        link.connect(short)
        link.sendall(data)
        link.shutdown(socket.SHUT_WR)
        with link.makefile("rb") as answers:
            head, _, body = answers.read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def attaching(reference):
    request = json.dumps(frame("tasks.attach", task=A, adapterRef="?", expectedRevision=0))
    return post(request.replace('"?"', f'{{"k": {reference}}}').encode())


def test_whatever_is_wrong_with_a_request_the_answer_is_the_protocols(address, caplog):
    for data, status, cause in (
        (post(b""), 200, "JSON"),
        (post(b"\xff\xfe{\x00"), 200, "UTF-8"),
        (post(b"[%b]" % GOOD), 200, "dictionary"),
        (post(b"[" * 100_000), 200, "recursion"),
        (post(b"[" + b"0," * 500_000 + b"0]"), 200, "values"),
        (post(b" " * (3 << 20)), 413, "2 MiB"),
        (post(GOOD.replace(b'"params": {', b'"params": {"principal": 1, ')), 200, "principal"),
        (post(GOOD.replace(b"taskId", b"task_id")), 200, "task"),
        (post(GOOD.replace(b"task_a", b"\\ud800")), 200, "JSON"),
        (post(GOOD.replace(b'"id"', b'"no"')), 200, "id"),
        (attaching("[" * 300 + "]" * 300), 200, "recursion"),
        (attaching("NaN"), 200, "JSON"),
        (attaching("1e999"), 200, "range"),
        (attaching("9" * 400), 200, "range"),
        (attaching("9" * 100_000), 200, "range"),
        (post(json.dumps(frame("tasks.wait", task=A, afterCursor=1 << 70)).encode()), 200, "large"),
        (b"GET / HTTP/1.1\r\n\r\n", 405, "POST"),
        (b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 411, "Content-Length"),
        (b"POST / HTTP/1.1\r\nContent-Length: %b\r\n\r\n" % (b"9" * 5000), 413, "2 MiB"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 411, "chunks"),
        (b"POST / HTTP/1.1\r\nX: %b\r\n\r\n" % (b"x" * 100_000), 431, "long"),
        (GOOD + b"\n", 400, "request"),
    ):
        found, response = exchange(address, data)
        said = response["error"]["data"]
        assert (found, said["threadmeshCode"]) == (status, "threadmesh_jsonrpc_invalid"), data[:200]
        assert cause in said["detail"], data[:200]
        rpc.Failure.read(response)
    for head in (b"", b"\r\nAuthorization: Bearer \xff", b"\r\nAuthorization: Basic a"):
        assert (
            exchange(address, post(GOOD, b"POST / HTTP/1.1" + head))[1]["error"]["code"] == -32001
        )
    assert "result" in exchange(address, post(b"\xef\xbb\xbf" + GOOD + b"\r\n"))[1]
    assert "result" in exchange(address, attaching("[" * 190 + "]" * 190))[1]
    assert not caplog.records


def test_the_longest_valid_envelope_fits(address):
    birds = ["\U0001f426" * 1999 + chr(0x1F400 + n) for n in range(32)]
    longest = envelope(content="\U0001f426" * 20_000, reason=birds[0], evidenceRefs=birds)
    assert (
        "result"
        in exchange(address, post(json.dumps(frame("messages.send", envelope=longest)).encode()))[1]
    )


def test_a_fault_reveals_nothing_and_changes_nothing(mesh, caplog):
    with closing(sqlite3.connect(mesh.file)) as other:
        other.execute("DROP TABLE events")
    response = mesh.exchange("a", frame("messages.send", envelope=envelope()))
    assert response["error"]["data"] == {
        "threadmeshCode": "threadmesh_internal_error",
        "retryable": False,
    }
    assert (mesh.waiting(), "no such table" in caplog.text) == ([], True)


def test_a_socket_is_its_owners_and_is_never_taken_from_another(mesh, address, tmp_path):
    assert (
        stat.S_IMODE(Path(address).stat().st_mode)
        == stat.S_IMODE(mesh.file.stat().st_mode)
        == 0o600
    )
    for place, error in ((address, Refused), (mesh.file, Refused), (tmp_path / "no/s", BadInput)):
        with pytest.raises(error), mesh.server.listening(place):
            pass
    assert "result" in exchange(address, post(GOOD))[1]


def test_the_client_is_typed_and_outlasts_a_restart(mesh, tmp_path):
    name, where = mesh.accepted(), tmp_path / "mesh.sock"
    mesh.attach()
    with closing(Client(where, "b\n")) as client:
        with mesh.server.listening(where):
            (_, decided) = client.call(methods.ListAudit.read(name))
            prepared = client.call(methods.PrepareSubmission.read(name | {"expectedRevision": 1}))
        begin = methods.BeginSubmission(
            submission_id=prepared.submission.submission_id, expected_revision=decided.revision
        )
        with mesh.server.listening(where):
            first, second = (client.call(begin, key="idem_begin") for _ in range(2))
            assert (first.dispatch.envelope, second.dispatch) == (prepared.envelope, None)
            assert (
                client.call(methods.Inspect.read(name)).adapter_submission.state
                == "outcome-unknown"
            )
            with pytest.raises(MeshError) as refusal:
                client.call(methods.GetTask(task=models.TaskRef.read(A)))
            assert (refusal.value.name, refusal.value.code) == ("task_not_authorized", -32003)
        with pytest.raises(NoDaemon, match="mesh serve"):
            client.call(begin)


def test_of_many_that_begin_at_once_one_gets_the_dispatch(mesh, address):
    mesh.attach()
    prepared = mesh.call("b", "adapter.prepareSubmission", **mesh.accepted(), expectedRevision=1)
    begin = methods.BeginSubmission(
        submission_id=prepared["submission"]["submissionId"], expected_revision=1
    )
    with ExitStack() as stack, ThreadPoolExecutor(8) as threads:
        clients = [stack.enter_context(closing(Client(address, "b"))) for _ in range(8)]
        assert sum(threads.map(lambda each: bool(each.call(begin).dispatch), clients)) == 1


def test_a_database_of_format_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mesh.db")) as db:
        db.executescript(FORMAT_1.read_text())
    mesh = Mesh(tmp_path / "mesh.db")
    with closing(mesh.server):
        (waiting,) = mesh.call("b", "mailbox.listPending", receiver=B)["messages"]
        assert waiting["claim"] == {"state": "claimed", "expiresAt": at(1)}
        key = {"envelope": waiting["envelope"], "idempotencyKey": "idem_stored"}
        assert mesh.whole("a", "messages.send", **key)["operationReplay"]
        begun = mesh.call("a", "tasks.wait", task=A)["events"][-1]["detail"]["submissionId"]
        assert (
            mesh.call("a", "adapter.getSubmission", submissionId=begun)["attemptStartedAt"] == START
        )
        assert (
            mesh.call("a", "tasks.getSummary", task=B, relationshipId="rel_peer")["state"]
            == "running"
        )
        assert mesh.state(mesh.accepted())["decision"] == "accepted"
    with closing(Server(mesh.file)) as server:
        assert "result" in server.handle(GOOD, "Bearer wfm_of-the-fixture")


def test_a_newer_or_a_foreign_database_is_left_as_it_is(mesh, tmp_path):
    mesh.server.close()
    for file, change in (
        (mesh.file, "PRAGMA user_version = 2"),
        (tmp_path / "other.db", "CREATE TABLE t (x)"),
    ):
        with closing(sqlite3.connect(file)) as db:
            db.execute(change)
    (tmp_path / "notes").write_text("Not a database at all.\n" * 20)
    for name, cause in (
        ("mesh.db", "Upgrade wardfs"),
        ("other.db", "not a mesh"),
        ("notes", "not a database"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(WardError, match=cause):
            Server(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_the_public_api_is_what_was_released():
    assert wardfs.mesh.__all__ == ["Client", "MeshError", "Server"]
    public = {kind.__name__: [n for n in vars(kind) if n[0] != "_"] for kind in (Client, Server)}
    assert public == {"Client": ["call", "close"], "Server": ["handle", "listening", "close"]}
