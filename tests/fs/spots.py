"""A ward with a folder for each tier, cut into spots so that many tests can share one daemon."""

import errno
import itertools
import os
from contextlib import contextmanager, suppress

import pytest

from tests.wards import eventually, note

TIERS = ("protected", "reviewed", "logged", "kept", "free")
OLD = note("old")
GROWN = OLD + note("more", 3)
OTHER = note("other", 5)

POLICY = """
principal_key_fingerprint = "unused"
default_tier = 3
protected_surface = ["ward.toml", "protected/"]
surface = [
  { path = "ward.toml", tier = 0 },
  { path = "protected/", tier = 0 },
  { path = "reviewed/", tier = 1 },
  { path = "logged/", tier = 2 },
  { path = "kept/", tier = 2, keep = 0.75 },
]
"""

_markers = itertools.count()


class Spots:
    """Hands out up to `each` spots on every tier."""

    def __init__(self, make_ward, each, limits="", tiers=TIERS):
        files = {f"{tier}/{n}/note.md": OLD for tier in tiers for n in range(each)}
        self.ward = make_ward(files | {"ward.toml": f"{POLICY}[wardfs]\n{limits}"})
        self._numbers = {tier: itertools.count() for tier in TIERS}

    def __call__(self, tier):
        self.ward.rewind_watchdog()
        return Spot(self.ward, f"{tier}/{next(self._numbers[tier])}")


class Spot:
    """A folder that no other test uses. It starts with one file, note.md, which holds OLD."""

    def __init__(self, ward, folder):
        self.ward = ward
        self.folder, self.path = folder, f"{folder}/note.md"
        self.dir, self.file = ward.dir / folder, ward.dir / self.path
        assert self.file.exists(), "the ward was made with too few spots"

    def shell(self, script, *arguments, **options):
        return self.ward.run("bash", "-c", script, "bash", *arguments, cwd=self.dir, **options)

    def python(self, script, *arguments):
        return self.ward.python(script, *arguments, cwd=self.dir)

    def files(self):
        """Name and text of each, which the mount and the vault must agree on."""
        shown = _texts(self.dir)
        assert shown == _texts(self.ward.vault / self.folder)
        return shown

    def proposals(self):
        """Each as {name: text}, where None stands for a removal."""
        client, prefix = self.ward.client, f"{self.folder}/"
        ours = (each for each in client.proposals() if f"{each.path}/".startswith(prefix))
        return [
            {
                edit.path.removeprefix(prefix): None if edit.after is None else edit.after.decode()
                for edit in client.proposal(each.id).edits
            }
            for each in ours
        ]

    def versions(self, name="note.md"):
        """The texts that were committed, the first included."""
        client, path = self.ward.client, f"{self.folder}/{name}"
        numbers = {e.version for e in client.log(path) if e.version and e.decision == "permitted"}
        return [client.read(path, n).decode() for n in range(1, max(numbers, default=0) + 1)]

    def wait_for_releases(self):
        """The kernel sends them after `close` has returned, but in the order of closing."""
        marker = f"logged/marker-{next(_markers)}.md"
        os.close(os.open(self.ward.dir / marker, os.O_CREAT | os.O_WRONLY))
        eventually((self.ward.vault / marker).exists)  # an empty file is made at its release


@contextmanager
def fails_with(*codes):
    with pytest.raises(OSError) as caught:  # noqa: PT011
        yield
    assert errno.errorcode[caught.value.errno] in [errno.errorcode[code] for code in codes]


@contextmanager
def opened(file, flags):
    """A descriptor. A test that cares what `close` says uses `os.close` itself."""
    descriptor = os.open(file, flags, 0o644)
    try:
        yield descriptor
    finally:
        with suppress(OSError):
            os.close(descriptor)


def _texts(folder):
    return {
        os.fspath(file.relative_to(folder)): file.read_text()
        for file in folder.rglob("*")
        if not file.is_dir()
    }
