"""The alert rules and the exporter, judged by Prometheus's own programs."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import yaml

from tests.metrics.scrapes import RULES, fetched, served
from tests.shared import lengthy
from tests.wards import PATIENCE, eventually

CASES = Path(__file__).with_name("rule_cases.yml")


@pytest.mark.slow
def test_each_rule_fires_when_it_should_and_not_before(need, user):
    need("promtool")
    for arguments in (["check", "rules", "--lint-fatal", RULES], ["test", "rules", CASES]):
        done = user.run("promtool", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
    tested = set(re.findall(r'alertname="(\w+)"', CASES.read_text()))
    assert tested == set(re.findall(r"alert: (\w+)", RULES.read_text()))


@lengthy
def test_a_real_prometheus_scrapes_a_ward_and_raises_its_alerts(need, ward):
    need("prometheus", "promtool")
    ward.shell("echo more >> MEMORY.md; echo more >> AGENTS.md")
    linted = ward.run("promtool", "check", "metrics", input=ward.wardfs("metrics").stdout)
    assert (linted.returncode, linted.stderr) == (0, "")
    log, settings = ward.base / "prometheus.log", ward.base / "prometheus.yml"
    command = ["prometheus", f"--config.file={settings}", "--web.listen-address=127.0.0.1:0"]
    command.append(f"--storage.tsdb.path={ward.base / 'tsdb'}")

    def ask(query):
        with suppress(OSError):  # it is still starting
            answer = fetched(f"http://{place}/api/v1/query?{urlencode({'query': query})}")
            return [(x["metric"], x["value"][1]) for x in json.loads(answer)["data"]["result"]]
        return []

    with served(ward) as url, log.open("w") as out:
        target = urlsplit(url).netloc
        job = {"job_name": "wardfs", "static_configs": [{"targets": [target]}]}
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings.write_text(
            yaml.safe_dump({"global": often, "rule_files": [str(RULES)], "scrape_configs": [job]})
        )
        with subprocess.Popen(command, stderr=out, cwd=ward.base) as server:
            try:
                listens = re.compile(r'Listening on" .*?address=(\S+)')
                place = eventually(lambda: listens.search(log.read_text()), PATIENCE)[1]
                ((labels, value),) = eventually(lambda: ask("wardfs_proposals_pending"), PATIENCE)
                assert (labels["ward"], labels["instance"], value) == (str(ward.dir), target, "1")
                assert ask("ALERTS") == []

                ward.unmount()
                ((labels, _),) = eventually(lambda: ask("ALERTS"), PATIENCE)
                assert (labels["alertname"], labels["ward"]) == ("WardfsWardDown", str(ward.dir))
                ward.mount()
                ward.shell("echo again >> MEMORY.md")
                permitted = 'wardfs_verdicts_total{verdict="permitted"}'
                eventually(lambda: ask(f"{permitted} == 2") and not ask("ALERTS"), PATIENCE)
                assert [value for _, value in ask(f"resets({permitted}[5m])")] == ["0"]
            finally:
                server.terminate()
