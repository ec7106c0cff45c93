import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.fs.saves import racers
from tests.fs.spots import OLD, Spots

RACERS = Path(racers.__file__).read_text()


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 5)


def together(spot, *commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        for done in pool.map(lambda command: spot.python(RACERS, *command), commands):
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["note.md", "new.md"])
@pytest.mark.parametrize("tier", ["logged", "kept", "free"])
def test_concurrent_appenders_lose_no_line(spots, tier, name):
    spot = spots(tier)
    together(spot, *(("append", name, writer) for writer in "abcd"))
    lines = spot.files()[name].removeprefix(OLD).splitlines()
    assert len(lines) == 800
    for writer in "abcd":
        assert [x for x in lines if x[0] == writer] == [f"{writer} {n}" for n in range(200)]


def test_shells_that_race_to_create_and_append_lose_no_line(spots):
    spot = spots("kept")
    done = spot.shell(
        "for w in a b c d; do for n in {1..30}; do echo $w >> $n.md; done & done; wait"
    )
    texts = spot.files()
    assert done.stderr == ""
    assert {"".join(sorted(texts[f"{n}.md"].split())) for n in range(1, 31)} == {"abcd"}


@pytest.mark.parametrize("tier", ["logged", "reviewed"])
def test_racing_readers_see_only_whole_committed_versions(spots, tmp_path, tier):
    spot, stop = spots(tier), tmp_path / "stop"
    client = spot.ward.client
    client.put(spot.path, racers.version("owner", 0))
    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(spot.python, RACERS, "read", "note.md", stop) for _ in range(3)]
        try:
            savers = pool.submit(together, spot, *(("save", "note.md", word) for word in "ab"))
            for number in range(1, 20):
                client.put(spot.path, racers.version("owner", number))
            savers.result()
        finally:
            stop.touch()
    assert [each.result().stderr for each in readers] == [""] * 3
    seen = sum((Counter(json.loads(each.result().stdout)) for each in readers), Counter())
    committed = {text.partition("\n")[0] for text in spot.versions()}
    assert set(seen) <= committed
    assert len(seen) > 3, "the readers did not race the writers"
    assert {line.split()[0] for line in seen} <= {"owner", *("ab" if tier == "logged" else "")}
