"""What benchmark.py times, counted."""

from contextlib import closing

import pytest

from tests.mesh import benchmark
from wardfs.mesh import Server


def work(file, stored):
    """SQLite's instructions and commits for one send, claim and acknowledgement."""
    keys, sample = benchmark.prepared(file, stored)
    with closing(Server(file)) as server:
        cycle, sql = benchmark.in_process(server, keys, sample), server._coordinator.db._sql
        assert sql.execute("PRAGMA synchronous").fetchone()[0] == 2  # FULL
        cycle()
        steps, statements = [], []
        sql.set_progress_handler(lambda: steps.append(1), 1)
        sql.set_trace_callback(statements.append)
        cycle()
    return len(steps), statements.count("COMMIT")


def test_a_message_is_three_commits_and_no_more_work_as_others_are_stored(tmp_path):
    (few, commits), (many, _) = work(tmp_path / "few.db", 0), work(tmp_path / "many.db", 200)
    assert commits == 3
    assert many < few + 100


@pytest.mark.slow
def test_the_benchmark_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "WARMING", 0)
    assert len(benchmark.measure(tmp_path, stored=1, rounds=1)) == 5
