"""Hands the metrics to prometheus-client, which prints them or serves them over HTTP."""

import logging
from collections.abc import Iterable

from prometheus_client import Metric, generate_latest, start_http_server
from prometheus_client.registry import Collector, CollectorRegistry

from wardfs.errors import BadInput
from wardfs.metrics import families
from wardfs.metrics.address import Address
from wardfs.metrics.asking import Asker
from wardfs.text import visible

log = logging.getLogger(__name__)


class _Wards(Collector):
    """Asks the wards at each scrape. A ward that falls silent is logged once."""

    def __init__(self) -> None:
        self._asker = Asker()
        self._silent: set[str] = set()

    def collect(self) -> Iterable[Metric]:
        host = self._asker.ask_all()
        silent = {ward.directory: ward.why_silent for ward in host.wards if ward.why_silent}
        before, self._silent = self._silent, set(silent)
        for directory in silent.keys() - before:
            log.warning("%s", silent[directory], extra={"ward": directory})
        return families.of(host)


def _registry() -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Wards())
    return registry


def text() -> bytes:
    return generate_latest(_registry())


def samples() -> list[dict[str, object]]:
    found = (sample for family in _registry().collect() for sample in family.samples)
    return [{"name": each.name, "labels": each.labels, "value": each.value} for each in found]


def serve(address: Address) -> Address:
    """Answer scrapes from other threads, until the process ends. Returns where it listens."""
    try:
        server, _ = start_http_server(address.port, address.host, _registry())
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise BadInput(
            f"The metrics cannot be served on {visible(str(address))}: {cause}. "
            "Give --listen a free port, on one of this host's addresses."
        ) from None
    return Address(*server.socket.getsockname()[:2])
