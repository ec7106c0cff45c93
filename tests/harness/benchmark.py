"""`python -m tests.harness.benchmark`: a hook call on a mounted ward, beside a bare Python."""

import compileall
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.shared import REPO
from tests.wards import SAMPLE, MountedWard

ROUNDS = 200
COMMANDS = {
    'python -c "import json, socket"': (sys.executable, "-c", "import json, socket"),
    "wardfs hook": ("wardfs", "hook", "claude-code"),
    "as connect installs it": (sys.executable, "-P", "-m", "wardfs", "hook", "claude-code"),
}


def measure(ward):
    event = json.dumps({"hook_event_name": "PostToolUse", "cwd": str(ward.dir)})
    times = {name: [] for name in COMMANDS}
    for _ in range(ROUNDS):
        for name, command in COMMANDS.items():
            began = time.perf_counter()
            ward.run(*command, input=event).check_returncode()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) for name, each in times.items()}


if __name__ == "__main__":
    compileall.compile_dir(REPO / "wardfs", quiet=1)
    with tempfile.TemporaryDirectory() as base:
        mounted = MountedWard(Path(base), SAMPLE)
        try:
            medians = measure(mounted)
        finally:
            mounted.clean_up()
    bare = next(iter(medians.values()))
    for label, median in medians.items():
        print(f"{label:<34}{median * 1000:6.1f} ms{median / bare:6.2f}x")
