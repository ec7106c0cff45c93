"""One ward, cockpit and browser for each module. A module gives its ward's files as `FILES`."""

from urllib.parse import urlsplit

import pytest

from tests.cockpit.browsers import chromium, cockpit_of
from tests.cockpit.reader import Reader


@pytest.fixture(scope="module")
def ward(make_shared_ward, request):
    return make_shared_ward(request.module.FILES)


@pytest.fixture(scope="module")
def cockpit(ward):
    with cockpit_of(ward) as running:
        yield running


@pytest.fixture
def reader(cockpit, ward):
    return Reader(cockpit, ward)


@pytest.fixture(scope="module")
def browser(need):
    need("chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser, cockpit):
    page = browser.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("console", lambda said: "Policy" in said.text and page.faults.append(said.text))
    page.on("request", lambda r: _host(r.url) == cockpit.host or page.faults.append(r.url))
    cockpit.let_in(page)
    return page


@pytest.fixture
def page(tab):
    """No script may fail, and nothing may be asked of another host or break the content policy."""
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    faults, tab.faults[:] = list(tab.faults), []
    assert not faults


def _host(url):
    return urlsplit(url).netloc.rpartition("@")[2]
