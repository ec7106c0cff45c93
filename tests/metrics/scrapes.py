"""Reading what `wardfs metrics` says, by prometheus-client's own parser."""

import subprocess
import urllib.request
from contextlib import contextmanager

from prometheus_client.parser import text_string_to_metric_families

from tests.shared import REPO
from tests.wards import PATIENCE

RULES = REPO / "systemd/wardfs.rules.yml"


def figures(text, ward=None):
    """The samples of one ward, or of the host, by name: `wardfs_verdicts_total:held`."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = dict(sample.labels)
            if labels.pop("ward", None) == (ward and str(ward)):
                name = ":".join([sample.name, *labels.values()])
                assert name not in found
                found[name] = sample.value
    return found


def fetched(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=PATIENCE) as answer:
        return answer.read().decode()


@contextmanager
def served(user):
    """The URL of the user's exporter, whose log is metrics.log in their folder."""
    command = ["wardfs", "metrics", "--listen", "0"]
    with (
        (user.base / "metrics.log").open("w") as log,
        subprocess.Popen(
            command, env=user.env, cwd=user.base, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0
