"""Reads the cockpit's pages and sends their forms over plain HTTP, for what needs no browser."""

import json
from urllib.parse import urlencode

from bs4 import BeautifulSoup

from tests.cockpit.browsers import at


def words(element):
    return " ".join(element.get_text().split())


class Reader:
    def __init__(self, cockpit, ward):
        self._cockpit, self._ward = cockpit, ward

    def open(self, page="", /, **values):
        return self.go(at(self._ward, page, **values))

    def go(self, address):
        """Fetch a page, and again until it has nothing more to look for."""
        answer = self._cockpit.get(address)
        while "data-unfinished" in answer.text:
            answer = self._cockpit.get(address, x_wants="rest")
        self.status, self.page = answer.status, BeautifulSoup(answer.text, "html.parser")
        return self

    def all(self, selector):
        return [words(each) for each in self.page.select(selector)]

    def text(self, selector="main"):
        return words(self.page.select_one(selector))

    def box(self):
        return self.page.select_one("#text").get_text().removeprefix("\n")

    def follow(self, name, within="#page"):
        return self.go(self._named(f"{within} a", name)["href"])

    def press(self, name, **filled):
        """Send a button's form, go where the answer leads, and return what it said."""
        button = self._named("button", name)
        assert "disabled" not in button.attrs
        form = (
            self.page.find(id=button["form"]) if button.get("form") else button.find_parent("form")
        )
        fields = {}
        for each in form.select("input[type=hidden], input[checked]"):
            fields.setdefault(each["name"], []).append(each["value"])
        headers = {"authorization": f"Bearer {self._cockpit.secret}"}
        answer = self._cockpit.request(
            button.get("formaction", form["action"]),
            *("POST", urlencode(fields | filled, doseq=True)),
            **headers | {"origin": self._cockpit.address},
        )
        self.answer = json.loads(answer.text)
        if "to" in self.answer:
            self.go(self.answer["to"])
        return self.answer["said"]

    def _named(self, selector, name):
        found = self.page.select(selector)
        named = [each for each in found if name in (each.get("aria-label"), words(each))]
        assert named, [words(each) for each in found]
        return named[0]
