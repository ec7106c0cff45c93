"""Machines that refuse as Ubuntu's AppArmor does. Scripts stand in for it, with its messages."""

import json
import os
import re
import subprocess
from contextlib import ExitStack

import pytest

from tests.sandbox.desktop import CODE, HOME, UID, WARD, Desktop
from tests.shared import REPO, unavailable

# libfuse runs the one in /usr/bin, whatever PATH says.
ONLY_IN_TMP = """#!/bin/sh
for place; do :; done
case "$1 $place" in -o*" /tmp/"* | -u* | --un*) exec /run/real/fusermount3 "$@"; esac
echo "fusermount3: mount failed: Permission denied" >&2; exit 1
"""
NO_NAMESPACE = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
RESTRICTED = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.fixture(scope="module")
def desktop(fuse, need):
    need("unshare", "nsenter", "setpriv", "bwrap")
    if os.geteuid():
        unavailable("only root can make a machine with another user")
    with ExitStack() as stack:
        yield Desktop(stack)


def as_root(desktop, script, text=""):
    enter = desktop.as_user("")[:6]
    subprocess.run([*enter, "sh", "-ec", script], input=text, text=True, check=True)


def stand_in(desktop, program, text):
    script = f"""mkdir -p /run/real; cp -p /usr/bin/{program} /run/real
    cat > /run/{program}; chmod 755 /run/{program}
    mount --bind /run/{program} /usr/bin/{program}"""
    as_root(desktop, script, text)


def finding(desktop, check, folder=""):
    found = json.loads(desktop.shell(f"wardfs doctor {folder} --json", check=False).stdout)
    (one,) = (each for each in found["findings"] if each["check"] == check)
    return one


def shipped(found):
    """The file that a finding says to install."""
    return (REPO / re.search(rf"{CODE}/(\S+)", found["fix"])[1]).read_text()


def test_a_folder_that_fusermount3_may_not_use_is_found_before_any_file_moves(desktop):
    folder, look = f"{HOME}/other", "find other -printf '%p %i %m\\n'; ls .local/share/wardfs/wards"
    desktop.shell(f"mkdir other; echo me > other/SOUL.md; chmod 555 other; wardfs unmount {WARD}")
    stand_in(desktop, "fusermount3", ONLY_IN_TMP)
    before = desktop.shell(look).stdout
    refused = desktop.shell(f"wardfs protect {folder}", check=False)
    assert (refused.returncode, desktop.shell(look).stdout) == (1, before)
    assert f"a trial mount on {folder} failed" in refused.stderr
    for found in (finding(desktop, "fuse", folder), finding(desktop, "fuse", WARD)):
        assert "AppArmor lets fusermount3 mount only in some folders" in found["problem"]
        assert "fuse.wardfs" in shipped(found)
    assert "`wardfs doctor`" in desktop.shell(f"wardfs mount {WARD}", check=False).stderr
    desktop.shell("cp -a other /tmp; wardfs protect --no-autostart /tmp/other")
    assert desktop.shell("stat -c %u /tmp/other/SOUL.md").stdout == f"{UID}\n"


def test_doctor_says_why_bubblewrap_gets_no_namespace(desktop):
    stand_in(desktop, "bwrap", NO_NAMESPACE)
    as_root(desktop, f"mount -t tmpfs none /proc/sys/kernel; echo 0 > {RESTRICTED}")
    assert "user.max_user_namespaces" in finding(desktop, "sandbox")["fix"]
    as_root(desktop, f"echo 1 > {RESTRICTED}")
    found = finding(desktop, "sandbox")
    assert ("AppArmor denies" in found["problem"], found["severity"]) == (True, "warning")
    assert "userns," in shipped(found)
