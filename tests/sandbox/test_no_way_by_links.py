"""Neither a symlink nor a hidden name is a way round the guard, in a sandbox or outside one."""

import json

from tests import link_ways
from tests.sandbox.desktop import WARD
from tests.shared import REPO

WAYS = f"python -I {REPO}/tests/link_ways.py"


def test_links_and_hidden_names_change_nothing_at_the_mount_and_sandbox_levels(desktop):
    desktop.shell(f"wardfs -C {WARD} apply --yes -- sh -ec '{link_ways.SET_UP}'")
    for prefix in (f"wardfs -C {WARD} run --", ""):
        results = json.loads(desktop.shell(f"{prefix} {WAYS} {WARD}").stdout)
        assert results == {name: [] for name in link_ways.ATTEMPTS}
    desktop.shell(f"wardfs -C {WARD} verify")


def test_each_of_those_attempts_works_on_a_plain_folder(user):
    assert user.shell(link_ways.SET_UP).returncode == 0
    results = json.loads(user.run("python", link_ways.__file__, user.base).stdout)
    assert [name for name in link_ways.ATTEMPTS if not results[name]] == []
