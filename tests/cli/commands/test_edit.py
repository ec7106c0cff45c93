"""edit, put, rm, approve and reject."""

import re

import pytest

from tests.cli.terminal import at_terminal
from tests.wards import SAMPLE


def test_edit_commits_what_a_real_editor_saved(ward, need):
    need("vim")
    editor = "vim -u NONE -i NONE -es -c '%s/Wren/Robin/' -c wq"
    assert "version 2" in ward.wardfs("edit", "SOUL.md", env={"EDITOR": editor}).stdout
    assert ward.read("SOUL.md") == SAMPLE["SOUL.md"].replace("Wren", "Robin")
    assert ward.client.log("SOUL.md")[-1].writer == "principal"
    assert not list(ward.record.state.glob("edit-*"))


def test_edit_takes_a_name_that_the_shell_would_run(ward):
    name = "skills/$(touch ran) it's; new.md"
    ward.wardfs("edit", name, env={"EDITOR": "echo text >"})
    assert (ward.read(name), (ward.dir / "ran").exists()) == ("text\n", False)


def way_on(done):
    return re.search(r"^`(wardfs .* put .*)`$", done.stderr, re.MULTILINE)[1]


def test_edit_notices_an_editor_that_returns_before_the_edit_and_keeps_the_late_text(ward):
    done = ward.wardfs("edit", "SOUL.md", env={"EDITOR": "true"}, expect=1)
    assert "--wait" in done.stderr
    (draft,) = ward.record.state.glob("edit-*/SOUL.md")
    draft.write_text("saved late")
    assert ward.shell(way_on(done)).returncode == 0
    assert ward.read("SOUL.md") == "saved late"


def test_edit_keeps_the_text_when_it_cannot_be_committed(ward):
    for path, editor, status, told in [
        ("ward.toml", "echo 'tier = [' >", 2, "not valid TOML"),
        ("SOUL.md", 'f() { echo mine > "$1"; exit 3; }; f', 1, "status 3"),
        ("MEMORY.md", "echo theirs >> MEMORY.md; echo mine >", 1, "changed since"),
    ]:
        done = ward.wardfs("edit", path, env={"EDITOR": editor}, expect=status)
        (draft,) = ward.record.state.glob(f"edit-*/{path}")
        assert (told in done.stderr, str(draft) in way_on(done)) == (True, True), done.stderr
        assert draft.read_text() != ward.read(path)
    assert ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + "theirs\n"
    assert "+theirs" in done.stdout
    assert "No editor" in ward.wardfs("edit", "SOUL.md", expect=2).stderr


def test_put_and_rm_are_versions_like_any_other(ward):
    ward.wardfs("put", "SOUL.md", input="second")
    assert "unchanged" in ward.wardfs("put", "SOUL.md", input="second").stdout
    ward.wardfs("rm", "SOUL.md")
    assert ward.shell("echo mine > SOUL.md").returncode
    assert ward.shell("wardfs show SOUL.md@1 | wardfs put SOUL.md").returncode == 0
    assert (ward.read("SOUL.md"), ward.surface("SOUL.md").version) == (SAMPLE["SOUL.md"], 3)


def test_put_and_rm_say_why_a_name_will_not_do(ward):
    (ward.dir / "src/link").symlink_to(ward.base / "outside")
    for command, path, status, told in [
        ("put", "skills/search", 1, "a folder has that name"),
        ("put", "skills/search/SKILL.md/x.md", 1, "is not a folder"),
        ("put", ".ward/last", 2, "cannot name a file"),
        ("put", "x" * 300 + ".md", 2, "cannot name a file"),
        ("put", "src/link", 2, "symlink"),
        ("rm", "NONE.md", 2, "no guarded file"),
        ("rm", "src/main.py", 2, "not guarded"),
    ]:
        assert told in ward.wardfs(command, path, input="x", expect=status).stderr
    assert "at most 64 MiB" in ward.shell("wardfs put SOUL.md < /dev/zero").stderr
    ward.wardfs("put", "src/free.txt", input="free")
    assert ward.read("src/free.txt") == "free"


def test_a_proposal_is_shown_as_a_coloured_diff_and_decided_once(ward):
    ward.shell("sed -i s/agents3a/changed/ AGENTS.md")
    printed = at_terminal(ward, "wardfs", "proposals", "AGENTS.md")[1]
    ward.shell("/bin/echo new > USER.md")
    assert "\x1b[31m-- agents3a" in printed
    assert "\x1b[32m+- changed" in printed
    ward.wardfs("approve", "1", "--reason", "reads better")
    ward.wardfs("reject", "USER.md")
    assert ("changed" in ward.read("AGENTS.md"), (ward.dir / "USER.md").exists()) == (True, False)
    assert "reads better" in ward.wardfs("log", "AGENTS.md").stdout
    assert "+new" in ward.wardfs("proposals", "2").stdout
    assert "already rejected" in ward.wardfs("approve", "2", expect=1).stderr
    assert "no proposal 9" in ward.wardfs("approve", "9", expect=2).stderr


def test_a_key_with_a_passphrase_is_asked_for_only_at_a_terminal(ward, need):
    need("ssh-keygen")
    key = ward.home / "principal_ed25519"
    assert ward.run("ssh-keygen", "-p", "-a", "2", "-N", "sesame", "-f", key).returncode == 0
    assert "no terminal" in ward.wardfs("snap", "SOUL.md", expect=1).stderr
    for passphrase, status, tension in (("wrong", 1, "Holds"), ("sesame", 0, "Snapped")):
        answers = [("Passphrase for", f"{passphrase}\n")]
        assert at_terminal(ward, "wardfs", "snap", "SOUL.md", answers=answers)[0] == status
        assert ward.surface("SOUL.md").tension == tension
    ward.is_damaged = True


@pytest.mark.parametrize("path", ["SOUL.md", "src/main.py"])
def test_put_empties_a_file_only_when_that_is_meant(ward, path):
    for script in (f"wardfs show SOUL.md@9 | wardfs put {path}", f"wardfs put {path} <&-"):
        done = ward.shell(script)
        assert (done.returncode, "no text came" in done.stderr) == (2, True)
    assert ward.shell(f"wardfs put {path} < {path}").returncode == 0
    ward.shell(f"exec wardfs put {path} < <(head -c 200000 /dev/zero; kill -INT $$)")
    assert ward.read(path) == SAMPLE[path]
    assert ward.shell(f"wardfs put {path} < /dev/null").returncode == 0
    assert ward.read(path) == ""


def test_ctrl_c_belongs_to_the_editor(ward):
    editor = (
        """bash -c 'trap "echo saved > $0; exit" INT; echo ready; while sleep 0.1; do :; done'"""
    )
    ward.env["EDITOR"] = editor
    status, _ = at_terminal(ward, "wardfs", "edit", "SOUL.md", answers=[("ready", "\x03")])
    assert (status, ward.read("SOUL.md")) == (0, "saved\n")


def test_approving_by_path_does_not_take_a_copys_clean_up_for_its_text(ward, need):
    need("node")
    ward.run("node", "-e", "fs.copyFileSync('SOUL.md', 'AGENTS.md')")
    assert "`wardfs approve 1` saves it" in ward.wardfs("approve", "AGENTS.md", expect=2).stderr
    ward.wardfs("approve", "1")
    assert ward.read("AGENTS.md") == SAMPLE["SOUL.md"]
