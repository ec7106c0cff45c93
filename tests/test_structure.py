"""What the source promises by its shape."""

import ast
import inspect
from collections import Counter

from tests.shared import REPO
from wardfs import client


def callers_of(*names):
    """The modules that call something by one of these dotted endings."""
    found = set()
    for file in (REPO / "wardfs").rglob("*.py"):
        text = file.read_text()
        if not any(f"{name.rpartition('.')[2]}(" in text for name in names):
            continue  # parsing is slow
        calls = (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Call))
        called = (f".{ast.unparse(call.func)}" for call in calls)
        if any(each.endswith(tuple(f".{name}" for name in names)) for each in called):
            found.add(str(file.relative_to(REPO)))
    return found


def test_only_the_decision_makes_a_permit_and_only_the_gate_commits_one():
    assert callers_of("Permit") == {"wardfs/gate/rules/decide.py"}
    assert callers_of("Commit") == {"wardfs/gate/gate.py"}


def test_only_the_store_and_the_mesh_run_sql():
    runners = callers_of("db.rows", "db.row", "db.value", "db.insert", "_db.rows", "_db.value")
    assert {name.split("/")[1] for name in runners} == {"store", "mesh"}


def test_no_folder_has_more_modules_than_a_newcomer_can_take_in():
    sizes = Counter(file.parent for file in (REPO / "wardfs").rglob("*.py"))
    assert {folder: size for folder, size in sizes.items() if size > 25} == {}


def test_the_public_api_is_what_was_released():
    assert " ".join(client.__all__) == (
        "BadInput Event NoDaemon Outcome Proposal ProposalDetail ProposedFile Refused Status "
        "SurfaceStatus Verification Ward WardError"
    )
    methods = {
        name: " ".join(list(inspect.signature(method).parameters)[1:])
        for name, method in vars(client.Ward).items()
        if name == "__init__" or not name.startswith("_")
    }
    assert methods == {
        "__init__": "directory passphrase",
        "status": "",
        "log": "path limit",
        "read": "path version",
        "proposals": "",
        "proposal": "which",
        "verify": "",
        "approve": "proposal reason always",
        "reject": "proposal reason",
        "put": "path data",
        "remove": "path",
        "repair": "path adopt",
        "snap": "path reason",
        "reweave": "path reason",
    }
