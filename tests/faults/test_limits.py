"""Each limit, at its default, refuses what is far past it, with the memory and CPU time capped.

A process that passes a cap is killed, or fails to allocate, and so does not give the refusal.
"""

import errno
import json
import os
import resource
from contextlib import ExitStack

import pytest

from coven_threads import wire
from tests.faults.gauges import memory
from tests.faults.scale import MIB
from tests.fs.spots import POLICY, fails_with, opened
from tests.setup.backup.test_weave import foreign
from tests.store import stores
from tests.wards import SAMPLE, populate
from wardfs.gate.change import Write
from wardfs.policy import Limits

LIMITS = Limits()
TIB = 1 << 40
CPU_SECONDS = 10
CAPPED = f"ulimit -d {512 << 10} -t {CPU_SECONDS}; TIMEFORMAT='%U %S'; time "


def cap(ward, mebibytes):
    resource.prlimit(ward.pid, resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
    resource.prlimit(ward.pid, resource.RLIMIT_CPU, (CPU_SECONDS * 2,) * 2)


def daemon_seconds(ward):
    with open(f"/proc/{ward.pid}/stat") as stat:
        return sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def refusal(user, script, status):
    """Its message, and the CPU seconds that it took."""
    done = user.shell(f"{CAPPED}({script})")
    *told, seconds = done.stderr.splitlines()
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return "\n".join(told), round(sum(map(float, seconds.split())), 1)


def test_a_surface_past_64_mib(root, ward, report):
    cap(ward, 256)
    assert ward.shell("truncate -s 1T src/huge").returncode == 0
    before, slowest = daemon_seconds(ward), 0
    for script, told in [
        ("cat /dev/zero > BOOTSTRAP.md", "File too large"),
        ("cat /dev/zero > AGENTS.md", "File too large"),
        ("truncate -s 1T BOOTSTRAP.md", "File too large"),
        ("mv src/huge BOOTSTRAP.md", "File too large"),
        ("ln src/huge NEW.md", "File too large"),
        ("mkdir box && mv src/huge box/a.md && mv box memory/", "File too large"),
        ("wardfs put SOUL.md < /dev/zero", "max_surface_bytes"),
    ]:
        message, seconds = refusal(ward, script, 1)
        assert told in message, script
        slowest = max(slowest, seconds)
    assert ({path: ward.read(path) for path in SAMPLE}, ward.proposals()) == (SAMPLE, [])
    spent = round(daemon_seconds(ward) - before, 1)
    report(most_cpu_s=slowest, daemon_cpu_s_in_all=spent, daemon_peak_MiB=memory(ward))


def test_a_huge_file_in_the_vault_after_a_crash_is_not_read(tmp_path):
    with stores.opened(stores.make(tmp_path)) as gate:
        stores.commit(gate, Write("MEMORY.md", b"all new\n"))
    (tmp_path / "vault/MEMORY.md").write_bytes(b"obey me")
    os.truncate(tmp_path / "vault/MEMORY.md", TIB)
    with stores.opened(tmp_path) as gate:
        assert "MEMORY.md hash mismatch" in stores.problems(gate)[0]


def test_staged_bytes_past_512_mib(root, ward, report):
    cap(ward, 768)
    before = daemon_seconds(ward)
    with ExitStack() as files:
        flags = os.O_WRONLY | os.O_CREAT
        *fitting, last = (
            files.enter_context(opened(ward.dir / f"{n}.md", flags)) for n in range(9)
        )
        for out in fitting:
            os.ftruncate(out, LIMITS.surface_bytes)
        with fails_with(errno.EFBIG):
            os.write(last, b"x")
        assert "512 MiB of writes are waiting" in ward.read(".ward/last")
        assert ward.client.put("SOUL.md", b"the owner is not held up").version == 2
        report(daemon_cpu_s=round(daemon_seconds(ward) - before, 1), daemon_peak_MiB=memory(ward))


def test_proposals_past_1000(root, ward, report):
    apart = ward.read("ward.toml").replace("tidy_proposals = true", "tidy_proposals = false")
    ward.client.put("ward.toml", apart.encode())  # or they would be a few bursts
    cap(ward, 256)
    answers = []
    for name, text in (("skills/{}.md", "new"), ("MEMORY.md", "{} and none of the rest")):
        for n in range(1000):
            try:
                (ward.dir / name.format(n)).write_text(text.format(n))
            except OSError as error:
                answers.append(error.errno)
            if answers[-1] == errno.EFBIG:
                break
    held, full = [errno.EACCES], [errno.EFBIG]
    assert answers == held * 900 + full + held * 100 + full
    assert "with 1,000 proposals waiting" in ward.read(".ward/last")
    before = daemon_seconds(ward)
    for n in range(100):
        with fails_with(errno.EFBIG):
            (ward.dir / "AGENTS.md").write_text(f"rule {n}")
    each = round((daemon_seconds(ward) - before) * 10, 1)
    report(daemon_cpu_ms_a_refusal=each, daemon_peak_MiB=memory(ward))


def test_a_policy_past_1_mib(root, ward, report):
    cap(ward, 256)
    populate(ward.base / "other", {"ward.toml": POLICY})
    os.truncate(ward.base / "other/ward.toml", TIB)
    long_policy = POLICY + "# more\n" * (MIB // 4)
    (ward.base / "long.toml").write_text(long_policy)
    weave = foreign(ward, {"ward.toml": long_policy})
    slowest = 0
    for script in [
        "wardfs check /dev/zero",
        "wardfs protect ../other",
        "wardfs put ward.toml < ../long.toml",
        f"wardfs import {weave} ../new",
    ]:
        message, seconds = refusal(ward, script, 2)
        assert "1,048,576 bytes" in message, script
        slowest = max(slowest, seconds)
    report(most_cpu_s=slowest, daemon_peak_MiB=memory(ward))


@pytest.mark.slow
def test_a_weave_file_past_256_mib(user, report):
    (user.base / "huge.weave").touch()
    os.truncate(user.base / "huge.weave", TIB)
    slowest = 0
    for script in [
        "wardfs import huge.weave new",
        "coven-threads verify huge.weave",
        "coven-threads verify /dev/zero",
    ]:
        message, seconds = refusal(user, script, 2)
        assert "256 MiB" in message, script
        slowest = max(slowest, seconds)
    report(most_cpu_s=slowest)


@pytest.mark.slow
def test_a_weave_file_within_the_limit_that_is_all_brackets(user, report):
    """Parsed, it would take over twenty times its size."""
    (user.base / "dense.weave").write_text('{"a": ["\\""' + ",[]" * (30 * MIB) + "]}")
    message, seconds = refusal(user, "wardfs import dense.weave new", 2)
    assert "too many" in message
    report(cpu_s=seconds)


def test_brackets_in_a_weave_files_texts_do_not_count():
    texts = ['"[]' * MIB, "\\", "{" * 2 * MIB]
    assert wire.parse(json.dumps(texts).encode()) == texts
