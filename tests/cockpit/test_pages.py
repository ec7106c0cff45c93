"""What the pages hold for a large, long-lived or damaged ward, and for bad input."""

import html
import re
import sqlite3
from contextlib import closing

import pytest

from tests.cockpit.browsers import at
from tests.wards import SAMPLE, eventually, note, populate
from wardfs import home
from wardfs.client import connection, health
from wardfs.messages import views

FILES = {
    **SAMPLE,
    **{f"memory/day-{day:02}.md": "day\n" for day in range(40)},
    "memory/Cafe\u0301_100%.md": "cafe\n",
}
APPENDS = "f = open('BOOTSTRAP.md', 'ab', buffering=0)\nfor _ in range(1100): f.write(b'x\\n')"
COMPACTS = """
import json
for op in ("open", "close"):
    with open(".ward/door", "r+b", buffering=0) as door:
        door.write(json.dumps(dict(op=op, harness="h", session="s", trigger="auto")).encode())
        door.read()
"""


@pytest.fixture(scope="module", autouse=True)
def long_life(ward):
    ward.shell("echo x >> SOUL.md")
    assert ward.python(APPENDS).returncode == 0


def ask(ward, kind, query):
    return kind.model_validate(connection.exchange(ward.record, query, None, None))


def found(ward, words="", quick=False, limit=50, **more):
    return ask(ward, views.Found, views.Search(words=words, quick=quick, limit=limit, **more))


def whole(cockpit, address):
    while "data-unfinished" in (text := cockpit.get(address, x_wants="all").text):
        pass
    return text


def test_a_folder_is_one_row_and_its_damaged_files_come_first(ward):
    ward.client.snap("memory/day-30.md")
    top = ask(ward, views.Cloth, views.Weave(limit=16))
    inside = ask(ward, views.Cloth, views.Weave(folder="memory", skip=40, limit=16))
    ward.client.reweave("memory/day-30.md", reason="done")
    assert [(row.path, row.files, row.tension) for row in top.rows if "memory" in row.path] == [
        ("memory/day-30.md", 1, "Snapped"),
        ("memory", 41, "Holds"),
    ]
    assert [row.path for row in top.rows[:2]] == ["memory/day-30.md", "IDENTITY.md"]
    assert [row.path for row in inside.rows] == ["memory/day-39.md", "memory/today.md"]
    assert (top.total, inside.total) == (9, 42)


@pytest.mark.parametrize("words", ["CAFÉ", "cafe\u0301 memory/", "_100%", " 100%.MD\t"])
def test_a_search_takes_any_case_or_spelling_and_no_wildcards(ward, words):
    wanted = ["memory/Cafe\u0301_100%.md"]
    assert [each.path for each in found(ward, words).events] == wanted
    cloth = ask(ward, views.Cloth, views.Weave(words=words, limit=16))
    assert [row.path for row in cloth.rows] == wanted


@pytest.mark.parametrize("words", ["day_01", "d%y", "writer", '"', "\\", "^", "' OR 1 --"])
def test_a_search_matches_what_events_say_and_not_how_they_are_stored(ward, words):
    assert found(ward, words).events == []


def test_a_search_answers_at_once_and_then_looks_all_the_way_back(cockpit, ward):
    address = at(ward, "ledger", kind="refused")
    assert "Searching older events" in cockpit.get(address).text
    assert "it is protected" in whole(cockpit, address)
    assert [each.path for each in found(ward, kind="refused").events] == ["SOUL.md"]


def test_the_ledgers_pages_hold_each_event_once(cockpit, ward):
    address, seen = at(ward, "ledger", before=160), []
    while address:
        text = cockpit.get(address).text
        seen += map(int, re.findall(r'id="event-(\d+)"', text))
        older = re.search(r'id="on" class="button" href="(.*?)"', text)
        address = older and html.unescape(older[1])
    assert seen == list(range(159, 0, -1))


def test_a_files_chart_marks_held_changes_and_compactions(cockpit, ward):
    ward.python(COMPACTS)
    ward.shell("echo more >> MEMORY.md; echo gone | tee MEMORY.md")
    text = cockpit.get(at(ward, "file", path="MEMORY.md")).text
    marks = re.findall(r"<title>(Version \d|Compaction|Proposal \d+, pending: 5 B)", text)
    assert marks == ["Compaction", "Version 1", "Version 2", "Proposal 1, pending: 5 B"]


def test_a_long_life_is_drawn_from_a_sample_that_has_both_ends(ward):
    life = ask(ward, views.Life, views.Timeline(path="BOOTSTRAP.md", skip=15, limit=15))
    first = len(note("boot"))
    assert (life.points[0].size, life.points[-1].size) == (first, first + 2200)
    assert len(life.points) < 100
    assert [each.version for each in life.versions] == list(range(1086, 1071, -1))


def test_looking_changes_no_mark_and_a_repeated_refusal_does(cockpit, ward):
    def undisturbed():
        beat = ask(ward, views.Beat, views.Pulse())
        for name in ("", "thread", "file", "ledger", "proposals"):
            assert cockpit.get(at(ward, name, path="SOUL.md")).status == 200
        return ask(ward, views.Beat, views.Pulse()) == beat and beat

    before = eventually(undisturbed, 60)  # earlier writes may still be settling
    ward.shell("echo x >> SOUL.md")
    after = ask(ward, views.Beat, views.Pulse())
    assert (after.events, after.mark == before.mark) == (before.events, False)


def test_a_restore_names_what_it_replaces_and_says_what_old_rules_would_loosen(cockpit, ward):
    rules = ward.client.read("ward.toml")
    ward.client.put("ward.toml", rules + b'[[surface]]\npath = "BOOTSTRAP.md"\ntier = 1\n')
    text = cockpit.get(at(ward, "restore", path="ward.toml", version=1)).text
    assert re.search(r"notice warn.*BOOTSTRAP\.md", text)
    assert cockpit.post(at(ward, "restore", path="ward.toml", version=1, over=1)).status == 409
    assert cockpit.post(at(ward, "restore", path="ward.toml", version=1, over=2)).status == 200
    assert ward.client.read("ward.toml") == rules


def test_a_page_past_the_end_of_a_list_is_its_last_page(reader):
    reader.open("file", path="BOOTSTRAP.md", skip=5000)
    assert reader.all(".versions .seq") == ["6", "5", "4", "3", "2", "1"]
    assert reader.open("files", folder="memory", skip=99).text(".pager span").endswith("42 of 42")


def test_an_old_address_of_the_weave_still_opens_its_folder(reader):
    assert "day-00.md" in reader.open(folder="memory").text(".loom")
    assert reader.open(q="day-07").all(".loom th .path") == ["memory/day-07.md"]


def test_a_long_text_opens_on_the_page_that_has_what_was_looked_for(reader, ward):
    ward.shell("echo needle >> BOOTSTRAP.md")
    reader.open("text", path="BOOTSTRAP.md", q="NEEDLE")
    assert (reader.all(".found .n"), reader.all(".line .n")[0]) == (["1121"], "1001")


def test_a_change_of_mode_is_not_passed_off_as_no_change(cockpit, ward):
    ward.shell("chmod 755 skills/search/SKILL.md")
    address = at(ward, "proposal", id=ward.client.proposal("skills/search/SKILL.md").id)
    assert "mode 755, a program" in cockpit.get(address).text


def test_a_change_too_long_for_a_page_says_so_beside_the_buttons(cockpit, ward):
    ward.run("tee", "AGENTS.md", input=note("long", 2000))
    address = at(ward, "proposal", id=ward.client.proposal("AGENTS.md").id)
    cut, full = cockpit.get(address).text, cockpit.get(f"{address}&all=1").text
    assert 'id="cut"' in cut.partition('id="decision"')[2]
    assert ("long1999d" in cut, "long1999d" in full, 'id="cut"' in full) == (False, True, False)


@pytest.mark.parametrize(
    ("page", "values", "told"),
    [
        ("nothing", {}, "no such page"),
        ("proposal", {"id": 999}, "There is no proposal 999"),
        ("proposal", {"id": "²"}, "not a whole number"),
        ("file", {"path": "../store.db"}, "cannot name a file"),
        ("file", {"path": "src/main.py"}, "src/main.py"),
        ("thread", {}, "cannot name a file"),
        ("compare", {"path": "SOUL.md", "to": 2}, "has no version 2"),
        ("ledger", {"q": "x" * 201}, "may have 200 characters"),
        ("ledger", {"kind": "other", "page": 1, "self": 1}, "Go back"),
        ("", {"from": "2026-02-30"}, "That is not a date"),
        ("", {"from": "0001-01-01", "to": "9999-12-31"}, "That is not a date"),
        ("review", {}, "No proposal is ticked"),
        ("undo", {"process": "none"}, "no process none has written"),
        ("undo", {"path": "SOUL.md", "version": 1}, "no text to go back to"),
        ("refused", {"event": 1}, "has no refused text"),
        ("edit", {"path": "memory"}, "is a folder"),
        ("", {"skip": "9" * 30}, "not a whole number"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(cockpit, ward, page, values, told):
    answer = cockpit.get(at(ward, page, **values))
    assert (answer.status, told in answer.text) == (400, True)


def test_a_renamed_folder_above_a_ward_is_one_answer_everywhere(reader, ward):
    above, elsewhere = ward.base / "above", ward.base / "elsewhere"
    populate(above / "robin", {"AGENTS.md": "rules\n"})
    ward.wardfs("protect", above / "robin", "--no-autostart")
    with ward.acting():
        robin = home.find(above / "robin")
    above.rename(elsewhere)
    try:
        summary, listed = health.summary(robin), ward.wardfs("list").stdout
        assert reader.go(f"/w/{robin.id}/").text("h1") == "robin is in trouble"
        assert "Rename it back" in reader.follow("Ledger").text("#cause-moved")
        assert "1 other needs you" in reader.open().text(".switcher summary")
        first = reader.go("/wards").all("#wards li")[0]
    finally:
        elsewhere.rename(above)
    assert summary.health == "a folder above it was renamed"
    assert (summary.health in listed, summary.health in first) == (True, True)
    assert health.summary(robin).healthy


def test_an_edited_event_is_one_answer_everywhere_before_the_ledger_is_opened(reader, ward):
    assert "the chain verifies" in reader.open("ledger", before=10).text("#chain")
    with closing(sqlite3.connect(ward.record.state / "store.db")) as db, db:
        db.execute("DROP TRIGGER events_are_not_edited")
        db.execute("UPDATE events SET body = replace(body, 'familiar', 'nobody') WHERE seq = 700")
    ward.is_damaged, cause = True, "its ledger was altered at event 700"
    assert reader.open().text("h1") == "familiar is in trouble"
    assert cause in reader.text("#hero").lower()
    assert cause in reader.text(".switcher")
    assert cause in ward.wardfs("status", expect=1).stdout
    assert health.summary(ward.record).health == cause
    assert "The chain breaks at event 700" in reader.open("ledger", before=10).text("#chain")
