import ast
import re
import subprocess
import sys

import coven_threads
from tests.shared import REPO

PUBLIC = """
    Channel Time Thread Weave SurfaceBySurface Request validate
    Strand StrandKind ContentHash Signature ManifestEntry AuditTrail SerializationMarker
    HashAlgorithm SignatureKind
    Tension Holds Frayed Snapped FrayReason SnapReason RequiredStrandMissing Other
    Verdict Permit DegradeToProposal Reject UnknownSurface WriterNotBound ThreadSnapped
    ChannelNotCovered WeaveBroken SurfaceDegraded ValidatorPanic
    CONTRACT_HASH FORMAT_VERSION manifest_entry_hasher
    to_json thread_from_json tension_from_json Malformed
"""


def test_the_public_names_are_these():
    assert sorted(coven_threads.__all__) == sorted(PUBLIC.split())
    assert set(coven_threads.__all__) <= set(vars(coven_threads))


def test_the_core_has_no_way_to_a_file_a_clock_or_a_random_id():
    imported, named = set(), set()
    for path in (REPO / "coven_threads").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names):
                    imported |= {alias.name for alias in names}
                case ast.ImportFrom("uuid", names):
                    imported |= {f"uuid.{alias.name}" for alias in names}
                case ast.ImportFrom(module, level=0):
                    imported.add(module)
                case ast.Name(name):
                    named.add(name)
    pure = {"collections.abc", "dataclasses", "enum", "itertools", "json", "re", "typing"}
    assert imported == pure | {"base64", "blake3", "collections", "hashlib", "uuid.UUID"}
    assert not named & {"open", "print", "input", "__import__"}


def test_the_example_in_the_docs_prints_what_they_say():
    page = (REPO / "docs/internals/gate-core.md").read_text("utf-8")
    code, output = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.S).groups()
    assert subprocess.check_output([sys.executable, "-c", code], cwd=REPO, text=True) == output
