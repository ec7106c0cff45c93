"""The log's lines are JSON, and name their ward and host."""

import json
import os
import socket
import sys
from datetime import UTC, datetime

SCRIPT = """import logging, warnings
from wardfs import logs
logging.disable()
logs.start("link", host="north")
logging.info("%s", 'a\\n{"level": "forged"}\\x1b[2J\\u2028\\udcff')
logging.warning("behind", extra={"ward": "/srv/wren", "host": "south"})
warnings.warn("careful")
1 / 0"""


def test_each_line_of_a_daemons_log_names_its_ward_and_host(ward):
    ward.shell("echo more >> AGENTS.md")
    ward.unmount()
    lines = [json.loads(line) for line in ward.record.log.read_text().splitlines()]
    assert {(x["ward"], x["host"]) for x in lines} == {(str(ward.dir), socket.gethostname())}
    (alert,) = (each for each in lines if each["message"].startswith("ALERT "))
    assert (alert["level"], alert["program"]) == ("WARNING", "daemon")
    assert 0 <= (datetime.now(UTC) - datetime.fromisoformat(alert["time"])).total_seconds() < 600


def test_any_message_warning_or_crash_is_one_line(user):
    said = user.run(sys.executable, "-c", SCRIPT, env={"TZ": "Asia/Tokyo"}).stderr
    odd, named, warned, crash = map(json.loads, said.splitlines())
    assert said.replace("\n", "").isprintable()
    assert odd["message"] == 'a\n{"level": "forged"}\x1b[2J\u2028\udcff'
    assert abs((datetime.now(UTC) - datetime.fromisoformat(odd["time"])).total_seconds()) < 600
    assert [(x["ward"], x["host"]) for x in (odd, named)] == [
        (None, "north"),
        ("/srv/wren", "south"),
    ]
    assert "careful" in warned["message"]
    assert (crash["level"], crash["message"]) == ("CRITICAL", "The link failed")
    assert crash["traceback"].endswith("ZeroDivisionError: division by zero")


def test_a_terminal_gets_plain_lines(user):
    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb"):
        script = "import logging, wardfs.logs as logs; logs.start('link'); logging.info('hello')"
        user.run("sh", "-c", f'"$@" 2> {os.ttyname(terminal)}', "sh", sys.executable, "-c", script)
        assert shown.readline().endswith(b" INFO hello\r\n")
