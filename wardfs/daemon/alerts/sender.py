"""Sends one message through apprise. A program of its own, which the daemon can kill.

It reads its job from standard input, and prints why it failed. That is in words of our own,
because apprise's may quote the URL.
"""

import json
import logging
import logging.handlers
import os
import re
import signal
import sys

from wardfs import libc


def _send(url: str, title: str, body: str) -> str:
    try:
        import apprise
    except ImportError:
        return "the daemon's Python has no apprise; install wardfs[alerts]"
    said = logging.handlers.BufferingHandler(1000)
    logging.getLogger("apprise").addHandler(said)
    if not (service := apprise.Apprise.instantiate(url)):
        return "apprise no longer takes its URL; remove it, and add it again"
    plain, warning = apprise.NotifyFormat.TEXT, apprise.NotifyType.WARNING
    if apprise.Apprise(service).notify(body, title, warning, body_format=plain):
        return ""
    told = " ".join(record.getMessage() for record in said.buffer)
    if status := re.search(r"\berror=([1-5]\d\d)\b", told):
        return f"it answered with HTTP status {status[1]}"
    if "connection error" in told.lower():
        return "it could not be reached, or did not answer"
    return "it did not take the message"


def main(seconds: str) -> None:
    libc.hide_memory()  # as the daemon does
    signal.alarm(int(seconds))  # holds even if the daemon is killed
    os.umask(0o077)
    os.nice(5)
    print(json.dumps(_send(**json.load(sys.stdin))))


if __name__ == "__main__":
    main(*sys.argv[1:])
