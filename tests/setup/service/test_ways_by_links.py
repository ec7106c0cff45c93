"""Neither a symlink nor a hidden name is a way round a system ward."""

import json
from pathlib import Path

from tests import link_ways
from tests.shared import lengthy

DIR = "/srv/wards/agent"


@lengthy
def test_links_and_hidden_names_change_nothing_at_the_system_level(machine):
    machine.sh("cat > /opt/link_ways.py", input=Path(link_ways.__file__).read_text())
    machine.sh(f"mkdir -p {DIR}; cd {DIR}; {link_ways.SET_UP}; chown -hR agent: {DIR}")
    assert machine.json(f"protect --system {DIR}")["level"] == "system"
    results = json.loads(machine.sh(f"/opt/wardfs/bin/python /opt/link_ways.py {DIR}", "agent"))
    assert results == {name: [] for name in link_ways.ATTEMPTS}
    machine.sh(f"cd; seq 51 > new; install -m 644 new {DIR}/MEMORY.md", "agent")
    assert machine.sh(f"tail -1 {DIR}/memory/all.md", "agent") == "51"
    assert machine.json(f"-C {DIR} verify")["ok"]
