"""One hub for each module. A module may give its options as `OPTIONS`."""

from contextlib import ExitStack

import pytest

from tests.fleet.fleets import Hub
from tests.wards import SAMPLE


@pytest.fixture(scope="module")
def hub(tmp_path_factory, request):
    with ExitStack() as stack:
        made = Hub(tmp_path_factory.mktemp("hub"), stack, *getattr(request.module, "OPTIONS", ()))
        yield made.connect()
        assert "Traceback" not in made.program.printed, made.program.printed


@pytest.fixture(scope="module")
def web(make_shared_ward, hub):
    """A host with one ward, and its link running."""
    hub.add(ward := make_shared_ward({**SAMPLE, "TOOLS.md": "tools\n"}), "web")
    hub.until_seen(ward)
    yield ward
    assert "Traceback" not in ward.link.printed, ward.link.printed
