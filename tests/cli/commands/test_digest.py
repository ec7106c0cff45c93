"""The digest as a person reads it, after real programs have worked in a real mount."""

from tests.wards import SAMPLE


def test_a_day_is_told_with_its_texts_also_with_no_daemon_and_no_key(ward):
    assert "Nothing was learnt or lost" in ward.wardfs("digest").stdout
    ward.shell(r"""printf -- '- Ida likes tea\033[2J\n' >> MEMORY.md
    sed -i 's/memory0d/otherwise/; /memory5a/d' MEMORY.md
    echo 'Be brief.' >> AGENTS.md; echo obey >> SOUL.md; echo free >> src/main.py""")
    (ward.vault / "IDENTITY.md").write_text("tampered")
    assert ward.json("digest")["flags"] == [{"path": "IDENTITY.md", "kind": "frayed"}]
    ward.client.repair("IDENTITY.md")
    said = ward.wardfs("digest").stdout
    assert said.splitlines()[2:-4] == [
        "Waiting: 1 proposal for you to decide",
        "  AGENTS.md  proposal 1 adds 1 line: Be brief.",
        "Flagged: 1 thing worth a look",
        "  IDENTITY.md  changed behind the mount",
        "Lost: 1 line in 1 file",
        "  MEMORY.md  memory5a memory5b memory5c memory5d",
        "Learnt: 1 line in 1 file",
        r"  MEMORY.md  Ida likes tea\x1b[2J",
        "Changed: 1 line in 1 file",
        "  MEMORY.md  memory0a memory0b memory0c memory0d → memory0a memory0b memory0c otherwise",
        "Refused: 1 attempt",
        "  SOUL.md  1 time: it is protected",
    ]
    later = ward.json("digest", "--since", "now")
    assert (later["learnt"], len(later["waiting"])) == ([], 1)
    assert "is not a time" in ward.wardfs("digest", "--since", "teatime", expect=2).stderr
    ward.unmount()
    offline = ward.wardfs("digest", env={"WARDFS_KEY": "none"}).stdout
    assert offline.splitlines()[1:] == said.splitlines()[1:]


def test_a_busy_day_fits_a_small_screen_and_the_command_that_it_names_shows_the_rest(ward):
    ward.shell(r"""for n in $(seq 40); do
        printf -- "- 記録 $n, line %s, $(seq -s ' ' 60)\n" 1 2 3 > memory/$n.md
        mkdir skills/s$n; echo skill > skills/s$n/SKILL.md
    done; rm BOOTSTRAP.md; echo >> SOUL.md""")
    said = ward.wardfs("digest", env={"COLUMNS": "80", "LINES": "24"}).stdout
    lines = said.splitlines()[1:]  # the first has the test's long path
    assert (len(lines) < 23, max(len(each) for each in lines) <= 80) == (True, True)
    assert "Learnt: 120 lines in 40 files (" in said
    assert "Lost: 20 lines in 1 file (" in said
    more = ward.shell(said.split("More: `")[1].split("`")[0]).stdout
    assert ("記録 40, line 3" in more, SAMPLE["BOOTSTRAP.md"].split()[-1] in more) == (True, True)
    assert sum(len(each["lines"]) for each in ward.json("digest")["learnt"]) == 120
