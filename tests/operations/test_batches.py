"""Approving or mending many with one signature. The desk runs `verify` after each test."""

from tests.policy.samples import surface
from wardfs.gate.landed import Landed
from wardfs.messages import views
from wardfs.operations import batching

NOTES = ("AGENTS.md", "USER.md", "skills/search/SKILL.md")


def shown(desk):
    proposals = desk.store.proposals
    return [views.Shown(id=e.id, digest=proposals.digest(e.id)) for e in proposals.pending()]


def test_one_that_is_not_as_shown_is_passed_over_and_the_others_land(desk):
    for path in NOTES:
        desk.save(path, "held\n")
        desk.wait(120)
    first, second, third = shown(desk)
    asked = [first.model_copy(update={"digest": "0"}), second, third, views.Shown(id=9, digest="")]
    batch = desk.ask(views.ApproveMany(proposals=asked, reason="fine"))
    assert batch["left"] == {
        "1": "it has changed since it was shown",
        "9": "there is no such proposal",
    }
    assert [desk.text(path) == "held\n" for path in NOTES] == [False, True, True]


def test_a_refusal_stops_the_run_and_what_came_before_it_stands(desk):
    for path in NOTES:
        desk.save(path, "held\n")
        desk.wait(120)
    asked = shown(desk)
    rules = desk.text("ward.toml").replace(
        "protected_surface = [", 'protected_surface = ["USER.md", '
    )
    desk.put("ward.toml", rules + surface("USER.md", 0))
    batch = desk.ask(views.ApproveMany(proposals=asked))
    assert (batch["done"], batch["left"]["3"]) == (1, "the run stopped before it")
    assert "it is protected now" in batch["left"]["2"]


def test_the_rules_are_mended_along_with_files_on_either_side_of_them(desk):
    desk.put("z.md", "last\n")
    before, names = desk.files(), ["SOUL.md", "ward.toml", "z.md"]
    for name in names:
        (desk.vault / name).write_text("tampered")
    batch = desk.ask(views.RepairMany(paths=[*names, "MEMORY.md"], reason="why"))
    assert (batch["done"], desk.files()) == (3, before)


def test_the_kernel_hears_what_the_commits_came_to():
    commits = [Landed(created=["a", "b"], removed=["c"]), Landed(["c"], ["a", "d"], ["b"])]
    landed = batching.answer(commits, {}).landed
    assert (landed.created, landed.changed, landed.removed) == (["a", "c"], ["d"], ["c"])
