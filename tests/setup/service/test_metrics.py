"""The metrics and the log lines of a system ward."""

import json

from tests.metrics.scrapes import figures
from tests.shared import REPO, lengthy

DIR, UNIT = "/srv/agent", "wardfs@srv-agent.service"
FETCH = """/opt/wardfs/bin/python -c 'import urllib.request as web
print(web.urlopen("http://127.0.0.1:9464/metrics").read().decode())'"""


@lengthy
def test_root_and_the_example_unit_see_a_system_ward_and_the_agent_does_not(machine):
    machine.protect(DIR)
    machine.run(f"cd {DIR}; echo more >> MEMORY.md; echo more >> SOUL.md", "agent")
    unit = (REPO / "systemd/wardfs-metrics.service").read_text()
    machine.sh("cat > /etc/systemd/system/wardfs-metrics.service", input=unit)
    machine.sh(f"systemctl restart {UNIT}; systemctl start wardfs-metrics")
    machine.until(f"{FETCH} 2> /dev/null")
    names = "wardfs_healthy", "wardfs_verdicts_total:permitted", "wardfs_verdicts_total:refused"
    for command in (FETCH, "wardfs metrics"):
        found = figures(machine.sh(command), DIR)
        assert [found[name] for name in names] == [1, 1, 1]
    assert figures(machine.sh("wardfs metrics", "agent"))["wardfs_wards"] == 0

    idle = "systemctl set-environment WARDFS_SLEEP_AFTER=1"
    machine.sh(f"{idle}; systemctl restart {UNIT}")
    # Until the ward sleeps, a scrape could meet a daemon on its way out, and wake the next.
    is_asleep = "grep -q '^[1-9]' /var/lib/wardfs/system/public/*/keeper"
    for _ in range(2):
        machine.until(is_asleep)
        assert figures(machine.sh(FETCH), DIR)["wardfs_mounted"] == 1
    machine.until(is_asleep)
    for command in (FETCH, "wardfs metrics", FETCH):
        found = figures(machine.sh(command), DIR)
        assert [found[name] for name in (*names, "wardfs_asleep")] == [1, 1, 1, 1]

    machine.protect("/srv/later")
    assert figures(machine.sh(FETCH), "/srv/later")["wardfs_healthy"] == 1
    machine.sh(f"systemctl stop {UNIT}")
    assert figures(machine.sh(FETCH), DIR)["wardfs_mounted"] == 0
    journal = machine.sh(f"journalctl --sync; journalctl -o cat -u {UNIT} -t wardfs")
    lines = map(json.loads, journal.splitlines())
    assert {(x["ward"], x["host"]) for x in lines} == {(DIR, machine.sh("uname -n"))}
