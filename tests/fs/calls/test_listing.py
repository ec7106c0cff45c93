import os
import stat

from tests.wards import populate


def test_a_second_listing_says_what_the_first_did_and_hides_no_change(ward):
    def listed():
        entries = list(os.scandir(ward.dir))
        return {
            e.name: (e.inode(), e.is_dir(follow_symlinks=False), e.is_symlink()) for e in entries
        }

    def looked_at():
        found = {name: os.lstat(ward.dir / name) for name in os.listdir(ward.dir)}
        return {
            name: (it.st_ino, stat.S_ISDIR(it.st_mode), stat.S_ISLNK(it.st_mode))
            for name, it in found.items()
        }

    populate(ward.dir, {"free.txt": "1", "swapped": "1"})
    (ward.dir / "link.txt").symlink_to("free.txt")
    assert listed() == listed() == looked_at()
    ward.shell("echo more | tee -a free.txt MEMORY.md; rm swapped; mkdir swapped; mv link.txt l")
    ward.client.remove("BOOTSTRAP.md")
    ward.client.put("NEW.md", b"new")
    assert listed() == looked_at()
    assert {"BOOTSTRAP.md", "NEW.md", "l", "link.txt"} & set(listed()) == {"NEW.md", "l"}
    assert (ward.dir / "free.txt").stat().st_size == 6


def test_the_dots_are_the_folder_and_its_parent(ward):
    listed = ward.shell("ls -fi skills/search").stdout.split()
    numbers = dict(zip(listed[1::2], map(int, listed[::2]), strict=True))
    assert numbers == {
        name: (ward.dir / "skills/search" / name).stat().st_ino for name in (".", "..", "SKILL.md")
    }
