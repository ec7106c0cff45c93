"""Readers are answered in the middle of a large commit, and nothing else can tell."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.wards import SAMPLE
from wardfs import meanwhile

MIB = 1 << 20


def large(seed, size=2 * MIB):
    """Lines that hardly compress, so that every part of a commit is long work."""
    digits = random.Random(seed).randbytes(size // 2).hex().encode()
    return b"\n".join(digits[at : at + 64] for at in range(0, size, 64)) + b"\n"


def save(file, data):
    with file.open("wb") as opened:
        opened.write(data)


def replace(file, data):
    save(temp := file.with_suffix(".tmp"), data)
    temp.rename(file)


@contextmanager
def repeated(*jobs):
    """Each job runs over and over on a thread, and its failure fails the test."""
    stop = threading.Event()

    def repeat(job):
        turns = 0
        while not (turns and stop.is_set()):
            job(turns)
            turns += 1
        return turns

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        try:
            yield running
        finally:
            stop.set()
    for each in running:
        each.result()


@pytest.mark.parametrize("write", [save, replace])
def test_another_file_is_read_while_a_commit_is_under_way(ward, write):
    """A commit keeps its new file in the spool until it has been recorded."""
    spool, data, within = ward.record.state / "spool", large(0, 8 * MIB), threading.Event()

    def read(_):
        before = set(os.listdir(spool))
        assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
        if before & set(os.listdir(spool)):
            within.set()

    with repeated(read):
        for number in range(10):
            write(ward.dir / f"memory/{number}.md", data)
            if within.is_set():
                break
    assert within.is_set()


def test_what_else_is_asked_meanwhile_waits_and_comes_out_as_ever(ward):
    texts, file = [large(seed) for seed in range(2)], ward.dir / "memory/state.json"
    save(file, texts[1])
    log, emptied, free = (ward.dir / x for x in ("memory/log.md", "memory/e.json", "free.bin"))

    def append(turn):
        with log.open("a") as opened:
            opened.write(f"{turn}\n")

    def empty(_):
        emptied.write_text("some")
        save(emptied, b"")  # which is judged only at its release
        assert emptied.read_bytes() == b""

    def write_free(turn):
        free.write_text(str(turn))
        assert free.read_text() == str(turn)

    def read_it(_):
        with file.open("rb", buffering=0) as opened:
            assert opened.read(4 * MIB) in texts

    def look(_):
        assert "state.json" in os.listdir(file.parent)
        assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]

    with repeated(append, empty, write_free, read_it, look) as (appends, *_):
        for turn, write in enumerate([save, replace, replace, save]):
            write(file, texts[turn % 2])
        ward.client.put("memory/state.json", texts[0])
    assert log.read_text().split() == [str(turn) for turn in range(appends.result())]
    assert file.read_bytes() == texts[0]


def test_long_work_names_its_paths_until_its_outermost_block_ends(monkeypatch):
    monkeypatch.setattr(meanwhile, "_FIRST_TURN", 0)
    monkeypatch.setattr(meanwhile, "_TURN", 0)
    seen = []

    def serve(until):
        seen.append(set(meanwhile.changing()))
        with meanwhile.reads_served(but=["inner"]):
            meanwhile.give_way()  # a request that interrupts is not itself interrupted

    with meanwhile.served_by(serve):
        meanwhile.give_way()
        with meanwhile.reads_served(but=["a"]):
            with meanwhile.reads_served(but=["b"]):
                pass
            meanwhile.give_way()
            (other := threading.Thread(target=meanwhile.give_way)).start()
            other.join()
    assert (seen, meanwhile.changing()) == ([{"a", "b"}], None)


def test_a_failure_aside_is_its_callers():
    with meanwhile.served_by(lambda until: None), meanwhile.reads_served():
        assert meanwhile.aside(MIB, threading.get_ident) != threading.get_ident()
        with pytest.raises(FileNotFoundError):
            meanwhile.aside(MIB, lambda: os.stat(""))


@pytest.mark.parametrize("size", [0, 1, meanwhile.LARGE - 1, meanwhile.LARGE + 1, MIB + 3])
def test_a_text_that_is_handled_in_pieces_stays_whole(size):
    data = bytearray(large(size)[:size])
    assert meanwhile.frozen(data, 1, size) == data[1:]
    assert meanwhile.thawed(data, size) == b"".join(parts := list(meanwhile.whole_lines(data)))
    assert all(part.endswith(b"\n") for part in parts[:-1])
