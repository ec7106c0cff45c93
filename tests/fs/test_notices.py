"""`.ward/`, where the familiar reads why a write did not land."""

import os


def test_the_folder_is_unlisted_and_tells_what_happened_why_and_what_to_do(ward):
    assert ".ward" not in os.listdir(ward.dir)
    assert sorted(os.listdir(ward.dir / ".ward")) == ["last", "status"]
    assert "Nothing has been refused" in ward.read(".ward/last")
    ward.shell("echo summary > memory/today.md")
    for name in ("last", "status"):
        told = ward.shell(f"cat .ward/{name}").stdout
        assert "memory/today.md was not changed: this save would drop 100 of its 100 words" in told
        assert "kept as proposal 1. To add to the file, append to it." in told
    ward.client.snap("MEMORY.md")
    ward.is_damaged = True
    assert "MEMORY.md" in ward.read(".ward/status")


def test_nothing_can_change_it(ward):
    for script in (
        "echo x > .ward/last",
        "echo x > .ward/new",
        "rm .ward/last",
        "chmod 777 .ward/status",
        "mkdir .ward/folder",
        "ln .ward/last src/link",
        "mv .ward src/",
        "mv -T src .ward",
        "rmdir .ward",
    ):
        assert ward.shell(script).returncode, script
    assert sorted(os.listdir(ward.dir / ".ward")) == ["last", "status"]
    assert os.listdir(ward.dir / "src") == ["main.py"]
