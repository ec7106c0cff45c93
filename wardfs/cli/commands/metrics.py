"""metrics."""

import json
import logging
import signal
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from wardfs import home, logs
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.errors import BadInput
from wardfs.metrics import address

log = logging.getLogger(__name__)

Listen = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Serve them over HTTP, on HOST:PORT or a loopback PORT."),
]


def metrics(listen: Listen = None, as_json: AsJson = False) -> None:
    """Print the Prometheus metrics of this host's wards, or serve them."""
    home.must_be_in_sight()
    if not find_spec("prometheus_client"):
        raise BadInput("Metrics need the extra `metrics`. In a clone: pip install '.[metrics]'")
    from wardfs.metrics import exporter

    if listen is not None:
        _serve(address.parsed(listen), as_json)
    elif as_json:
        output.print_json(exporter.samples())
    else:
        sys.stdout.buffer.write(exporter.text())


def _serve(wanted: address.Address, as_json: bool) -> None:
    from wardfs.metrics import exporter

    # Blocked before the server's threads start, so that they come only to `sigwait`.
    stops = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    logs.start("metrics")
    bound = exporter.serve(wanted)
    url = f"http://{bound}/metrics"
    print(json.dumps({"url": url}) if as_json else url)
    if not bound.is_loopback:
        log.warning("Whoever can reach %s can read the wards' folder names and figures.", bound)
    if not home.survey()[0]:
        log.warning("There is no ward yet. For system wards, run this in the group wardfs.")
    signal.sigwait(stops)
