"""Out to a `.weave` file and back in: the same content and tension, or a visible failure."""

import json
import os
import uuid
from dataclasses import replace

import pytest
from blake3 import blake3

import coven_threads as core
from coven_threads.envelope import export_weave, import_weave
from tests.gate.benches import DEFAULT_POLICY
from tests.setup.backup.luggage import exported, gate_of, own_key, protected, refused
from tests.shared import reference
from tests.wards import SAMPLE
from wardfs import home, signing
from wardfs.cli.commands import backup, recover
from wardfs.cli.session import Session
from wardfs.errors import BadInput, OverLimit
from wardfs.gate.authority import Principal
from wardfs.gate.change import Append, Change, Writer
from wardfs.operations.exporting import Exporter

NOW = core.Time.from_ns(1_800_000_000 * 10**9)
SNAPPED = core.Snapped(core.Channel.FORCED, core.Other("key lost\x1b[2J"), NOW)
FILES = {
    **SAMPLE,
    "memory/鍵.md": "\ufeffone\r\ntwo\0\u2028",
    "memory/empty.md": "",
    "memory/\udcff.md": "a bad name",
    "skills/logo.png": b"\x89PNG\xff",
}


def tensions(weave):
    def blamed(thread):
        strand = getattr(thread.tension, "strand", None)
        kind = next((each.strand_kind for each in thread.strands if each.id == strand), None)
        return replace(thread.tension, strand=kind) if strand else thread.tension

    return {(each.surface, each.writer): blamed(each) for each in weave.threads}


def test_a_ward_arrives_with_the_same_content_and_tension(make_ward):
    ward = make_ward(FILES)
    ward.shell("echo more >> MEMORY.md; echo rule >> AGENTS.md; chmod 750 BOOTSTRAP.md")
    (ward.vault / "SOUL.md").write_text("tampered")
    (ward.vault / "memory/planted.md").write_text("planted")
    ward.client.snap("IDENTITY.md")
    ward.is_damaged = True
    told = ward.wardfs("export", "../out.weave")
    for named in ("memory/\\xff.md", "skills/logo.png", "memory/planted.md"):
        assert f"  {named}\n" in told.stderr
    for named in ("1 free file: src/", "1 older version", "1 pending proposal"):
        assert named in told.stdout
    sent = import_weave((ward.base / "out.weave").read_bytes())
    assert sent.contents["SOUL.md"].decode() == SAMPLE["SOUL.md"]
    assert sent.contents["memory/鍵.md"].decode() == FILES["memory/鍵.md"]

    theirs = {"WARDFS_KEY": str(ward.base / "their-key")}
    arrived = ward.wardfs("import", "out.weave", "there", cwd=ward.base, env=theirs)
    with ward.acting():
        assert f"{signing.fingerprint(own_key().public_key())} (not your key)" in arrived.stdout
        logs = ward.client.log(), Session(home.find(ward.base / "there")).log()
    assert "skills/logo.png" in arrived.stderr
    for log, event in zip(logs, ("export", "import"), strict=True):
        found = {(e.channel, e.writer, e.decision) for e in log if e.event == event}
        assert found == {("Serialization", "principal", "permitted")}
    there = ward.base / "there"
    for path, data in sent.contents.items():
        old, new = (ward.dir / path).stat(), (there / path).stat()
        assert (there / path).read_bytes() == data
        assert (new.st_mode, new.st_mtime_ns) == (old.st_mode, old.st_mtime_ns)
    ward.wardfs("export", "../back.weave", cwd=there, env=theirs)
    back = import_weave((ward.base / "back.weave").read_bytes())
    assert (back.contents, tensions(back.weave)) == (sent.contents, tensions(sent.weave))
    assert tensions(back.weave)["SOUL.md", "familiar"].strand is core.StrandKind.CONTENT_HASH
    assert "Read-only" in ward.shell("echo x >> IDENTITY.md", cwd=there).stderr
    ward.wardfs("repair", "SOUL.md", cwd=there, env=theirs)
    ward.wardfs("reweave", "IDENTITY.md", "--reason", "moved", cwd=there, env=theirs)
    ward.wardfs("verify", cwd=there)


@pytest.fixture
def file(unmounted, capsys):
    exported(protected(unmounted.base / "familiar"), unmounted.base / "out.weave", capsys)
    return unmounted.base / "out.weave"


def attempt(file, most=None):
    recover.from_weave(file, file.parent / "new/place", most, is_system=False, as_json=True)
    return Session(home.find(file.parent / "new/place"))


def test_an_edit_that_the_references_rules_accept_breaks_the_signature(unmounted, file):
    whole = file.read_text()
    for *steps, last, value in [
        ("record", "id", str(uuid.uuid4())),
        ("record", "familiar_id", str(uuid.uuid4())),
        ("record", "threads", 0, "id", str(uuid.uuid4())),
        ("record", "threads", 0, "created_at", 0, 1999),
        ("record", "pattern_descriptor", "name", "another"),
        ("record", "added", 1),
        ("added", 1),
        ("surfaces", {}),
        ("x_wardfs", "files", "SOUL.md", "mode", 0o777),
        ("x_wardfs", "signature", ""),
        ("x_wardfs", "added", 1),
        ("x_wardfs", None),
    ]:
        place = document = json.loads(whole)
        for step in steps:
            place = place[step]
        place[last] = value
        file.write_text(json.dumps(document))
        assert import_weave(file.read_bytes())
        with refused(unmounted, "signature does not match", BadInput):
            attempt(file)


def test_layout_and_line_ends_are_no_part_of_the_signature(file, capsys):
    again = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True)
    file.write_text(again + "\n", newline="\r\n")
    attempt(file)
    assert json.loads(capsys.readouterr().out)["signer"].startswith("SHA256:")


def foreign(user, files, **tension):
    """As the reference writes one: unsigned, and with its own writers."""

    def thread(path, writer, its):
        digest = blake3(files[path].encode()).digest()
        strands = (core.ContentHash(uuid.uuid4(), core.HashAlgorithm.BLAKE3, digest),)
        return core.Thread(uuid.uuid4(), path, writer, strands, (core.Channel.MUTATION,), NOW, its)

    threads = [thread(path, "principal:ada", core.Holds()) for path in files]
    threads += [thread(path, "wren", its) for path, its in tension.items()]
    weave = core.Weave(uuid.uuid4(), uuid.uuid4(), tuple(threads), core.SurfaceBySurface())
    file = user.base / "foreign.weave"
    file.write_bytes(export_weave(weave, {path: text.encode() for path, text in files.items()}))
    return file


def test_an_unsigned_file_is_said_to_be_so_and_its_ward_toml_alone_rules(unmounted, capsys):
    files = {"ward.toml": DEFAULT_POLICY, "SOUL.md": "soul", "MEMORY.md": "m", "code.py": "free"}
    file = foreign(unmounted, files, **{"MEMORY.md": SNAPPED})
    assert "code.py" in import_weave(file.read_bytes()).descriptor.protected_surfaces
    ward = attempt(file)
    said = capsys.readouterr()
    for part in ("is unsigned", "are free: code.py", "principal:ada, wren", "key lost\\x1b[2J"):
        assert part in said.err
    assert {each.path: (each.tier, each.tension) for each in ward.status().surfaces} == {
        "ward.toml": (0, "Holds"),
        "SOUL.md": (0, "Holds"),
        "MEMORY.md": (2, "Snapped"),
    }
    assert (ward.record.vault / "code.py").read_text() == "free"
    assert ward.log("SOUL.md")[0].reason.endswith("unsigned")


def test_what_cannot_become_a_ward_leaves_nothing_not_even_a_key(unmounted):
    policy = {"ward.toml": DEFAULT_POLICY}
    small = {"ward.toml": DEFAULT_POLICY + "\nmax_surface_bytes = 5000\n"}
    outside = ("../out", "a/../../out", str(unmounted.base / "out"), "", "a//b", ".ward/last", "\0")
    for cause, files, tension in [
        *(("leaves the folder", policy | {path: "x"}, {}) for path in outside),
        ("as a file and as a folder", policy | {"a": "x", "a/b": "x"}, {}),
        ("no ward.toml", {"SOUL.md": "x"}, {}),
        ("ward.toml is not valid", {"ward.toml": "= ="}, {}),
        ("leaves it free", policy | {"code.py": "x"}, {"code.py": SNAPPED}),
        ("may have at most", small | {"SOUL.md": "x" * 6000}, {}),
    ]:
        file = foreign(unmounted, files, **tension)
        with refused(unmounted, cause, BadInput):
            attempt(file)


def test_each_file_that_the_reference_refuses_is_refused_for_its_cause(unmounted):
    folder = reference("coven-threads", "vectors", "weave-invalid")
    cases = json.loads((folder / "index.json").read_text())["files"]
    assert len(cases) > 30
    for case in cases:
        with refused(unmounted, rf"\({case['error']}\)", BadInput):
            recover.from_weave(
                folder / case["file"], unmounted.base / "new", None, is_system=False, as_json=True
            )
    with refused(unmounted, "no file content", BadInput):
        file = folder.parent / "weave/floor.weave"
        recover.from_weave(file, unmounted.base / "new", None, is_system=False, as_json=True)


def test_an_af_file_says_that_it_is_lossy_and_has_no_way_back(unmounted, capsys):
    file = unmounted.base / "OUT.AF"
    backup.write_export(protected(unmounted.base / "familiar"), file, as_json=False)
    assert "lossy" in capsys.readouterr().err
    blocks = {each["label"]: each["value"] for each in json.loads(file.read_text())["core_memory"]}
    assert blocks["SOUL.md"] == SAMPLE["SOUL.md"]
    with refused(unmounted, r"it is an \.af export", BadInput):
        attempt(file)


def test_a_file_past_the_limit_is_refused_unread(unmounted, file):
    length = file.stat().st_size
    with refused(unmounted, "--max-bytes", BadInput):
        attempt(file, length - 1)
    huge = unmounted.base / "huge.weave"
    huge.touch()
    os.truncate(huge, 1 << 40)
    with refused(unmounted, "the limit is 256 MiB", BadInput):
        attempt(huge)
    assert attempt(file, length).verify().ok


@pytest.mark.parametrize("limit", [100, 20_000], ids=["its texts", "with its threads"])
def test_an_export_past_the_limit_writes_nothing(unmounted, limit):
    files = {**SAMPLE, "ward.toml": f"{DEFAULT_POLICY}\nmax_weave_bytes = {limit}\n"}
    record = protected(unmounted.base / "familiar", files)
    with refused(unmounted, "max_weave_bytes", OverLimit):
        backup.write_export(record, unmounted.base / "out.weave", as_json=True)


def test_an_export_is_of_its_last_instant(unmounted):
    with gate_of(protected(unmounted.base / "familiar")) as gate:
        exporter = Exporter(
            gate.store, gate, Writer("principal", authority=Principal({"by": "a test"}))
        )
        list(exporter.judge_all())
        gate.submit(Change((Append("MEMORY.md", b"late\n"),), Writer()))
        sizes = {each.path: each.size for each in exporter.cargo("out").carried}
    assert sizes["MEMORY.md"] == len(SAMPLE["MEMORY.md"] + "late\n")
