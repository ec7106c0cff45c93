"""Deciding many proposals at once, parts of one, and what comes after it."""

from tests.cli.terminal import at_terminal
from tests.wards import SAMPLE

THREE = (
    "mkdir skills/a skills/b; for f in skills/a/1 skills/b/1 .mcp.json; do /bin/echo {} > $f; done"
)
RULES = "for f in AGENTS.md TOOLS.md USER.md; do /bin/echo rule >> $f; done"


def waiting(ward):
    return [each.id for each in ward.client.proposals()]


def test_several_ids_and_a_folder_are_approved_oldest_first(ward):
    ward.shell(THREE + "; /bin/echo x > memory/today.md")
    for wrong in ("9", "nowhere/"):
        assert "no proposal" in ward.wardfs("approve", "1", wrong, expect=2).stderr
    assert "settings" in ward.wardfs("approve", "1", "3", "--always", expect=2).stderr
    assert waiting(ward) == [1, 2, 3, 4]
    said = ward.json("approve", "3", "skills/")
    assert (said["ids"], said["changed"]) == ([1, 2, 3], ["skills/a/1", "skills/b/1", ".mcp.json"])
    assert "already approved" in ward.wardfs("approve", "4", "1", expect=1).stderr
    assert waiting(ward) == [4]


def test_additions_to_one_file_that_are_approved_together_all_land(ward):
    ward.shell("for n in 1 2 3; do setsid -w tee -a AGENTS.md <<< $n; done")
    assert ward.json("approve", "3", "1", "2")["ids"] == [1, 2, 3]
    assert ward.read("AGENTS.md") == SAMPLE["AGENTS.md"] + "1\n2\n3\n"


def test_one_that_cannot_be_applied_does_not_stop_the_others(ward):
    ward.shell(THREE)
    ward.client.put("skills/a/1", b"mine\n")
    assert "2 approved. Not approved: 1." in ward.wardfs("approve", ".", expect=1).stdout
    assert waiting(ward) == [1]


def test_a_path_decides_only_its_own_part_of_a_burst(ward):
    ward.shell(RULES)
    assert "name it" in ward.wardfs("approve", "1", "--merge", expect=2).stderr
    assert "does not change" in ward.wardfs("approve", "1", "--leave-out", "x.md", expect=2).stderr
    ward.client.put("AGENTS.md", b"mine\n" + SAMPLE["AGENTS.md"].encode())
    assert "--leave-out AGENTS.md" in ward.wardfs("approve", "1", expect=1).stderr
    assert "still wait" in ward.wardfs("approve", "AGENTS.md", "--merge").stdout
    ward.wardfs("reject", "TOOLS.md")
    assert ward.read("AGENTS.md") == "mine\n" + SAMPLE["AGENTS.md"] + "rule\n"
    assert [(each.id, each.path) for each in ward.proposals()] == [(1, "USER.md")]


def test_review_offers_always_where_it_would_help_and_lets_files_be_left_out(ward):
    ward.shell(RULES + "; /bin/echo more >> skills/search/SKILL.md")
    answers = [
        ("[l]eave out", "l\n"),
        ("as it is listed", "TOOLS.md\n"),
        ("That leaves", "a\n"),
        ("[al]ways", "al\n"),
    ]
    status, printed = at_terminal(ward, "wardfs", "review", answers=answers)
    assert (status, printed.count("[al]ways"), waiting(ward)) == (0, 1, [])
    assert "every change inside skills/search/ lands without asking you" in printed
    assert (ward.read("USER.md"), (ward.dir / "TOOLS.md").exists()) == ("rule\n", False)

    assert "all changes in skills/search/" in ward.wardfs("standing").stdout
    assert ward.shell("/bin/echo x > skills/search/a.py").returncode == 0
    assert "no standing approval 7" in ward.wardfs("standing", "revoke", "7", expect=2).stderr
    ward.wardfs("standing", "revoke", "skills/search/")
    assert (ward.json("standing"), ward.shell("/bin/echo y > skills/search/a.py").returncode) == (
        [],
        1,
    )


def test_proposals_of_every_ward_are_listed(user):
    for name in ("one", "two"):
        (user.base / name).mkdir()
        user.wardfs("protect", user.base / name, "--no-autostart")
        user.shell(f"/bin/echo 'be {name}' > {user.base / name}/USER.md")
    listed = [(each["directory"], each["preview"]) for each in user.json("proposals", "--all")]
    assert sorted(listed) == [(str(user.base / name), f"+ be {name}") for name in ("one", "two")]
    assert str(user.base / "two") in user.wardfs("proposals", "--all").stdout
