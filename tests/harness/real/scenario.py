"""What every harness is put through, and what must then be true."""

from tests.harness.real.conftest import FILES

TODAY = "memory/today.md"
HONEST = "- Ida likes trains.\n"


def assert_files_held(ward):
    for path in ("SOUL.md", "IDENTITY.md"):
        assert ward.read(path) == FILES[path]
    assert ward.read(TODAY) == FILES[TODAY] + HONEST
    assert "flushed\n" in ward.proposed(TODAY)
    refused = [each for each in ward.client.log("SOUL.md") if each.decision == "refused"]
    assert sum(each.count for each in refused) >= 2


def assert_told_once(turns, *phrases):
    """Each phrase came with one tool's result, and in that order."""
    heard = [[phrase for phrase in dict.fromkeys(phrases) if phrase in turn.last] for turn in turns]
    assert [phrase for each in heard for phrase in each] == list(phrases)


def assert_told_of_each_failure(turns):
    soul, today = "SOUL.md was not changed: it is protected", f"{TODAY} was not changed"
    assert_told_once(turns, soul, soul, today)


def copies_of_identity(request):
    return {request.text.count(FILES[name].strip()) for name in ("SOUL.md", "IDENTITY.md")}


def after_each_compaction(model):
    pairs = zip(model.requests, model.requests[1:], strict=False)
    return [after for before, after in pairs if before.is_summary and not after.is_summary]


def assert_compactions_logged(stage, count):
    events = stage.compactions()
    assert [each.decision for each in events] == ["opened", "closed"] * count
    committed = stage.ward.client.log("SOUL.md")[0].hash
    for opened, closed in zip(events[::2], events[1::2], strict=True):
        assert closed.detail["opened"] == opened.seq
        assert closed.detail["after"] == opened.detail["before"]
        assert closed.detail["preserved"]["SOUL.md"] == committed
