"""A file's size over time, as places in a box of 100 by 100, whose top left is 0, 0."""

import math
import time
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from wardfs.messages.history import Event
from wardfs.messages.views import HeldChange, Life, Point

_MOST_DOTS = 40
_MARGIN = 0.02


class Spot(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Chart:
    line: str
    area: str
    dots: list[tuple[Spot, Point]]
    held: list[tuple[Spot, float, HeldChange]]  # with the height of the line there
    compactions: list[tuple[float, Event]]
    sizes: list[tuple[float, int]]
    times: list[tuple[float, str]]


def drawn(life: Life) -> Chart:
    steps = [
        (_seconds(moment), size)
        for each in life.points
        for moment, size in ((each.time, each.size), (each.removed, 0))
        if moment
    ]
    marks = [_seconds(each.time) for each in life.held]
    began = min(moment for moment in (steps[0][0], *marks))
    last = max(*marks, *(moment for moment, _ in steps), began)
    # Up to now, unless a long quiet would squeeze all that happened into a corner.
    ended = max(min(time.time(), last + ((last - began) / 4 or math.inf)), last, began + 1)
    top = _round_above(max([size for _, size in steps] + [each.size or 0 for each in life.held]))

    def x(moment: float) -> float:
        return round(100 * (_MARGIN + (1 - 2 * _MARGIN) * (moment - began) / (ended - began)), 2)

    def y(size: int) -> float:
        return round(100 - 100 * size / top, 2)

    def size_at(moment: float) -> int:
        return next((size for then, size in reversed(steps) if then <= moment), 0)

    start = x(steps[0][0])
    line = "".join(f"H{x(moment)}V{y(size)}" for moment, size in steps[1:]) + f"H{x(ended)}"
    line = f"M{start} {y(steps[0][1])}{line}"
    dotted = life.points if len(life.points) <= _MOST_DOTS else life.points[-1:]
    moments = [began + (ended - began) * part / 2 for part in range(3)]
    return Chart(
        line=line,
        area=f"{line}V100H{start}Z",
        dots=[(Spot(x(_seconds(each.time)), y(each.size)), each) for each in dotted],
        held=[
            (Spot(x(at), y(size_at(at) if each.size is None else each.size)), y(size_at(at)), each)
            for at, each in zip(marks, life.held, strict=True)
        ],
        compactions=[
            (x(at), e) for e in life.compactions if began <= (at := _seconds(e.time)) <= ended
        ],
        sizes=[(y(size), size) for size in (0, top // 2, top)],
        times=[(x(moment), _label(moment, ended - began)) for moment in moments],
    )


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _round_above(size: int) -> int:
    """Round up to a power of two, or one and a half times one: both halve to a round size."""
    power = 1 << max(size, 15).bit_length()
    return power * 3 // 4 if size < power * 3 // 4 else power


def _label(moment: float, span: float) -> str:
    local = datetime.fromtimestamp(moment)
    if span < 600:
        return f"{local:%H:%M:%S}"
    return f"{local.day} {local:%b}" + (f", {local:%H:%M}" if span < 7 * 86400 else f" {local:%Y}")
