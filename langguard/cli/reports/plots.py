"""Plots as inline SVG, which needs no script and no network."""

from collections.abc import Iterable, Sequence
from itertools import count
from math import ceil
from xml.etree.ElementTree import Element

from langguard.cli.reports.markup import add
from langguard.cli.reports.parts import Bars, Curves, percent

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 880, 26, 246
_HOVER_STEP = 0.01


def draw_curves(parent: Element, curves: Curves) -> None:
    svg = _frame(parent, curves.title, curves.lines, [f"{n}%" for n in range(0, 101, 25)])
    for tenth in range(11):
        add(svg, "text", f"{tenth / 10:g}", x=_x(tenth / 10), y=_BOTTOM + 20, class_="middle")
    for name, at in curves.marks.items():
        add(svg, "line", x1=_x(at), x2=_x(at), y1=_TOP - 6, y2=_BOTTOM, class_=f"mark {name}")
        # The labels of two marks face away from each other, unless the edge is in the way.
        leftmost = name == min(curves.marks, key=curves.marks.__getitem__)
        side = "end" if leftmost and len(curves.marks) > 1 else "start"
        y, crowded = _TOP - 10, (side == "start" and at > 0.88) or (side == "end" and at < 0.08)
        if crowded:
            side, y = "end" if side == "start" else "start", _TOP + 16
        x = _x(at) + (5 if side == "start" else -5)
        add(svg, "text", f"{name} {at:g}", x=x, y=y, class_=f"label {side}")
    for index, points in enumerate(curves.lines.values()):
        path = " ".join(f"{_x(x):.1f},{_y(y):.1f}" for x, y in points)
        add(svg, "polyline", points=path, class_=f"series{index}")
    for column in zip(*curves.lines.values(), strict=True):
        at = column[0][0]
        rates = [f"{name} {percent(y)}" for name, (_, y) in zip(curves.lines, column, strict=True)]
        _hint(svg, at - _HOVER_STEP / 2, _HOVER_STEP, [f"Threshold {at:g}", *rates])


def draw_bars(parent: Element, bars: Bars) -> None:
    columns = list(zip(*bars.series.values(), strict=True))
    highest = max(map(sum, columns))
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * 5 >= highest)
    ticks = range(0, highest + step, step)
    svg = _frame(parent, bars.title, bars.series, [f"{tick:,}" for tick in ticks])
    width, every = 1 / max(len(columns), 8), ceil(len(columns) / 8)
    for position, (period, column) in enumerate(zip(bars.periods, columns, strict=True)):
        left, below = position * width, 0
        for index, value in enumerate(column):
            if value:
                top, foot = _y((below + value) / ticks[-1]), _y(below / ticks[-1])
                x, across = _x(left + width * 0.1), (_RIGHT - _LEFT) * width * 0.8
                add(
                    svg,
                    "rect",
                    x=x,
                    y=top,
                    width=across,
                    height=foot - top,
                    class_=f"series{index}",
                )
                below += value
        if position % every == 0:
            add(svg, "text", period, x=_x(left + width / 2), y=_BOTTOM + 20, class_="middle")
        counts = [f"{name}: {n:,}" for name, n in zip(bars.series, column, strict=True) if n]
        _hint(svg, left, width, [period, *counts])


def _frame(parent: Element, title: str, names: Iterable[str], ticks: Sequence[str]) -> Element:
    legend = add(parent, "ul", class_="legend")
    for index, name in enumerate(names):
        add(legend, "li", name, class_=f"series{index}")
    scroller = add(parent, "div", class_="scrolls")
    svg = add(scroller, "svg", viewBox="0 0 920 276", role="img", aria_label=title)
    for index, tick in enumerate(ticks):
        y = _y(index / (len(ticks) - 1))
        add(svg, "line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid")
        add(svg, "text", tick, x=_LEFT - 8, y=y + 4, class_="end")
    return svg


def _hint(svg: Element, left: float, width: float, lines: list[str]) -> None:
    """A strip that shows its figures under the pointer."""
    across, height = (_RIGHT - _LEFT) * width, _BOTTOM - _TOP
    strip = add(svg, "rect", x=_x(left), y=_TOP, width=across, height=height, class_="hint")
    add(strip, "title", "\n".join(lines))


def _x(share: float) -> float:
    return _LEFT + (_RIGHT - _LEFT) * share


def _y(share: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * share
