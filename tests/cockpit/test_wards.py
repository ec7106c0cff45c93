"""The cockpit over wards that are not on this machine, and messages that name commands."""

from functools import partial

import pytest
import trio
from bs4 import BeautifulSoup

from tests.cockpit.reader import words
from wardfs.cockpit import advice
from wardfs.cockpit.app import Cockpit
from wardfs.cockpit.visit import address
from wardfs.errors import NoDaemon
from wardfs.messages import health
from wardfs.messages.health import Cause, Summary


class Elsewhere:
    """Very many wards, whose hosts cannot be reached for more than their summaries."""

    def summaries(self, on_show):
        troubles = {70: health.causes(None, None, 0, 2), 900: [Cause(kind="offline", words="away")]}
        return [
            Summary(
                id=f"w{n}",
                directory=f"/srv/agent{n}",
                host=f"host{n % 40}",
                causes=troubles.get(n, []),
                pending={5: 1, 6: 3, 7: 9}.get(n, 0),
                landing=9 if n == 7 else 0,
            )
            for n in range(2000)
        ]

    def connect(self, ward):
        return self

    def exchange(self, request, key):
        raise NoDaemon("Its host is away.")


def shown(path, query=""):
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query.encode()}
    sent = []

    async def send(message):
        sent.append(message.get("body", b""))

    trio.run(Cockpit("", "No key.", Elsewhere()).app, scope | {"headers": []}, None, send)
    return BeautifulSoup(b"".join(sent).decode(), "html.parser")


def names(page, within):
    return [words(each) for each in page.select(f"{within} strong")]


def test_a_long_list_of_wards_puts_trouble_first_and_then_decisions():
    first = names(shown("/"), "#wards")
    assert (first[:5], len(first)) == (["agent900", "agent70", "agent6", "agent5", "agent0"], 50)
    assert names(shown("/wards", "q=HOST30+back"), "#wards") == ["agent70"]
    assert words(shown("/wards", "skip=9000").select_one(".pager span")).endswith("2,000 of 2,000")


def test_the_switcher_stays_short_and_a_ward_that_is_away_says_so():
    page = shown("/w/w6/proposals")
    assert "3 others need you" in words(page.select_one(".switcher summary"))
    assert names(page, ".switcher")[:4] == ["agent6", "agent900", "agent70", "agent5"]
    assert len(page.select(".switcher li")) == 9
    assert "Its host is away." in words(page.select_one("#down"))


@pytest.mark.parametrize(
    ("message", "html"),
    [
        ("Run `wardfs reject 7`.", 'Use <a href="/w/x/proposal?id=7">Reject</a>.'),
        ("`wardfs edit 'a b&c'`", '<a href="/w/x/edit?path=a+b%26c">Edit</a>'),
        ("`wardfs diff a@1 a@3`", '<a href="/w/x/compare?path=a&amp;from=1&amp;to=3">Compare</a>'),
        ("Run `wardfs verify`.", "Run <code>wardfs verify</code>."),
        ("<b> `'<i>` \x1b", r"&lt;b&gt; <code>&#39;&lt;i&gt;</code> \x1b"),
    ],
)
def test_a_command_that_a_page_can_do_becomes_its_link(message, html):
    assert advice.prose(message, partial(address, "x")) == html
