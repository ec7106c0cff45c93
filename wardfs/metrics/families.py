"""Each metric's name, its help and how it is read. docs/reference/metrics.md lists the same.

A figure that is not known has no sample, so a ward that is down never seems to have nothing
waiting. The only label whose values are not fixed is `ward`, the ward's folder.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from wardfs.messages.health import Kind
from wardfs.messages.metrics import Reading
from wardfs.metrics.asking import Host, WardState

_CAUSES = [kind for kind in get_args(Kind) if kind != "offline"]  # which only a hub can say

_OF_A_WARD: dict[str, tuple[str, Callable[[WardState], float | None]]] = {
    "wardfs_mounted": (
        "1 if the ward is mounted in its place, and answers or is asleep.",
        lambda ward: not {"down", "moved"}.intersection(ward.troubles),
    ),
    "wardfs_healthy": ("1 if the ward has no trouble.", lambda ward: not ward.troubles),
    "wardfs_asleep": ("1 if the ward is idle, and its daemon sleeps.", lambda ward: ward.is_asleep),
    "wardfs_proposals_pending": ("Proposals that wait.", lambda ward: ward.pending),
    "wardfs_link_lag_events": (
        "Events of the ledger that the fleet's hub has not yet stored.",
        lambda ward: ward.lag,
    ),
}
_OF_A_READING: dict[str, tuple[str, Callable[[Reading], float | None]]] = {
    "wardfs_oldest_proposal_timestamp_seconds": (
        "When the oldest proposal that waits was made.",
        lambda reading: reading.oldest_pending,
    ),
    "wardfs_guarded_files": ("Files that the ward guards.", lambda reading: reading.files),
    "wardfs_store_bytes": (
        "The size of the history, the proposals and the ledger.",
        lambda reading: reading.store_bytes,
    ),
    "wardfs_ledger_events": ("Events in the ledger.", lambda reading: reading.events),
}


def of(host: Host) -> Iterator[Metric]:
    yield GaugeMetricFamily("wardfs_wards", "Wards that were found.", len(host.wards))
    yield GaugeMetricFamily(
        "wardfs_wards_unreadable", "Wards whose record cannot be read.", host.unreadable
    )
    if host.is_connected is not None:
        yield GaugeMetricFamily(
            "wardfs_link_connected", "1 if the host is connected to its hub.", host.is_connected
        )
    wards = [(ward.directory, ward) for ward in host.wards]
    readings = [(ward.directory, ward.reading) for ward in host.wards if ward.reading]
    for name, (words, of_ward) in _OF_A_WARD.items():
        yield _gauge(name, words, [(label, of_ward(ward)) for label, ward in wards])
    yield _troubles(host.wards)
    for name, (words, of_reading) in _OF_A_READING.items():
        yield _gauge(name, words, [(label, of_reading(each)) for label, each in readings])
    yield from _counts(readings)


def _gauge(name: str, words: str, values: Sequence[tuple[str, float | None]]) -> Metric:
    family = GaugeMetricFamily(name, words, labels=["ward"])
    for label, value in values:
        if value is not None:
            family.add_metric([label], value)
    return family


def _troubles(wards: Sequence[WardState]) -> Metric:
    family = GaugeMetricFamily(
        "wardfs_trouble", "1 for each cause of ill health.", labels=["ward", "cause"]
    )
    for ward in wards:
        for cause in ["down"] if "down" in ward.troubles else _CAUSES:
            family.add_metric([ward.directory, cause], cause in ward.troubles)
    return family


def _counts(readings: Sequence[tuple[str, Reading]]) -> list[Metric]:
    verdicts = CounterMetricFamily(
        "wardfs_verdicts", "Changes that the gate has judged.", labels=["ward", "verdict"]
    )
    failures = CounterMetricFamily(
        "wardfs_commit_failures", "Changes that the store could not take.", labels=["ward"]
    )
    durations = HistogramMetricFamily(
        "wardfs_commit_duration_seconds",
        "How long each permitted change took to be judged and put on disk.",
        labels=["ward"],
    )
    for label, reading in readings:
        verdicts.add_metric([label, "permitted"], sum(reading.commits))
        verdicts.add_metric([label, "held"], reading.held)
        verdicts.add_metric([label, "refused"], reading.refused)
        failures.add_metric([label], reading.failed)
        bounds = [*map(floatToGoString, reading.bounds), "+Inf"]
        buckets = list(zip(bounds, accumulate(reading.commits), strict=False))
        durations.add_metric([label], buckets, reading.commit_seconds)
    return [verdicts, failures, durations]
