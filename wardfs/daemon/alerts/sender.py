"""Sends one message through apprise. A program of its own, which the daemon can kill.

It reads its job from standard input, and prints why it failed. That is in words of our own,
because apprise's may quote the URL.
"""

import json
import logging
import os
import re
import signal
import smtplib
import ssl
import sys
import traceback
from collections.abc import Callable

from wardfs import libc
from wardfs.messages.alerts import Failure

_OF_THE_TEXT = ("400", "413", "414", "422")  # HTTP statuses
_OF_THE_TOKEN = ("401", "403")
_OF_MAIL: dict[type[Exception], Failure] = {
    smtplib.SMTPAuthenticationError: Failure("the mail server refused the user name or password"),
    smtplib.SMTPSenderRefused: Failure(
        "the mail server refused the sender's address, or wants a user name and password"
    ),
    smtplib.SMTPRecipientsRefused: Failure("the mail server refused the recipient's address"),
    smtplib.SMTPDataError: Failure("the mail server refused the message", is_of_the_text=True),
    smtplib.SMTPNotSupportedError: Failure(
        "the mail server does not offer the encryption or the login that the URL asks for"
    ),
    ssl.SSLError: Failure("no encrypted connection could be made; check the port and certificate"),
}


class _Overheard(logging.Handler):
    """What apprise logs, and the exceptions that it was handling then: it raises none."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings = ""
        self.errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warnings += f" {record.getMessage()}"
        if error := sys.exception():
            self.errors.append(error)

    def failure(self) -> Failure:
        for error in self.errors:
            if known := next((f for kind, f in _OF_MAIL.items() if isinstance(error, kind)), None):
                return known
            calls = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
            if smtplib.SMTP.login.__code__ in calls:  # some refuse one way of logging in, and leave
                return Failure("the mail server ended the login; check the user name and password")
        if status := re.search(r"\berror=([1-5]\d\d)\b", self.warnings):
            hint = "; check the URL's token or password" if status[1] in _OF_THE_TOKEN else ""
            cause = f"it answered with HTTP status {status[1]}{hint}"
            return Failure(cause, is_of_the_text=status[1] in _OF_THE_TEXT)
        if "connection error" in self.warnings.lower():
            return Failure("it could not be reached, or did not answer")
        return Failure("it did not take the message")


def send(
    url: str, title: str, body: str, on_parts: Callable[[int], object] = lambda _: None
) -> Failure | None:
    """Send a message, in as many parts as the service needs. `on_parts` is told about how many."""
    try:
        import apprise
    except ImportError:
        return Failure("the daemon's Python has no apprise; install wardfs[alerts]")
    logger, heard = logging.getLogger("apprise"), _Overheard()
    if not (service := apprise.Apprise.instantiate(url)):
        return Failure("apprise no longer takes its URL; remove it, and add it again")
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # the default: too long is refused
        service.overflow_mode = apprise.OverflowMode.SPLIT
    on_parts(1 + len(body) // max(1, service.body_maxlen))
    logger.setLevel(logging.DEBUG)
    logger.addHandler(heard)
    plain, warning = apprise.NotifyFormat.TEXT, apprise.NotifyType.WARNING
    is_sent = apprise.Apprise(service).notify(body, title, warning, body_format=plain)
    logger.removeHandler(heard)
    return None if is_sent else heard.failure()


def main(seconds: str) -> None:
    libc.hide_memory()  # as the daemon does
    signal.alarm(int(seconds))  # holds even if the daemon is killed
    os.umask(0o077)
    os.nice(5)
    job = json.load(sys.stdin)
    print(json.dumps(send(**job, on_parts=lambda parts: signal.alarm(parts * int(seconds)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
