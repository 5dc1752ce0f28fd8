"""Draws charts as SVG: lines side by side, which share their x values and series, or dots."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

# For each series, a y for each x. None leaves the point out.
Series = Mapping[str, Sequence[float | None]]

WIDTH, HEIGHT = 320, 300  # of one chart
LEFT, RIGHT, TOP, BOTTOM = 55, 300, 80, 255  # of the area within its axes
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]


def text(x: float, y: float, content: str, anchor: str = "middle", fill: str = "#222") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{fill}">{escape(content)}</text>'


def ticks(largest: float) -> list[float]:
    """Up to six round values from zero, the last at or above the largest."""
    power = 10.0 ** math.floor(math.log10(largest / 5))
    step = next(power * m for m in (1, 2, 5, 10) if power * m * 5 >= largest)
    return [step * i for i in range(math.ceil(largest / step) + 1)]


def chart(title: str, x_title: str, xs: Sequence[int], series: Series) -> Iterator[str]:
    """The x values are spaced evenly, whatever their distances."""
    marks = ticks(max((y for ys in series.values() for y in ys if y), default=1))
    places = [LEFT + (RIGHT - LEFT) * (i + 0.5) / len(xs) for i in range(len(xs))]

    def height(y: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * y / marks[-1]

    yield text((LEFT + RIGHT) / 2, TOP - 14, title)
    yield text((LEFT + RIGHT) / 2, BOTTOM + 34, x_title)
    for mark in marks:
        yield f'<path d="M{LEFT} {height(mark):.1f}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 6, height(mark) + 4, f"{mark:g}", "end")
    for place, x in zip(places, xs, strict=True):
        yield text(place, BOTTOM + 16, str(x))
    for colour, ys in zip(COLOURS, series.values(), strict=False):
        points = [(x, height(y)) for x, y in zip(places, ys, strict=True) if y is not None]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for across, down in points:
            yield f'<circle cx="{across:.1f}" cy="{down:.1f}" r="3" fill="{colour}"/>'


def picture(title: str, width: int, names: Iterable[str], shapes: Iterable[str]) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{HEIGHT}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 20, title, "start"),
        *(text(LEFT + 70 * i, 40, f"● {n}", "start", COLOURS[i]) for i, n in enumerate(names)),
    ]
    return "\n".join([*parts, *shapes, "</svg>\n"])


def dots(title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]]) -> str:
    """One wide chart on a scale of powers of ten. A label is written where it changes."""
    right = 2 * WIDTH + RIGHT
    values = [y for ys in series.values() for y in ys]
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
    places = [LEFT + (right - LEFT) * (i + 0.5) / len(labels) for i in range(len(labels))]

    def height(y: float) -> float:
        return BOTTOM - (BOTTOM - TOP + 25) * (math.log10(y) - low) / (high - low)

    shapes = []
    for mark in (10.0**power for power in range(low, high + 1)):
        shapes.append(f'<path d="M{LEFT} {height(mark):.1f}H{right}" stroke="#ddd"/>')
        shapes.append(text(LEFT - 6, height(mark) + 4, f"{mark:g}", "end"))
    for place, before, label in zip(places, ["", *labels], labels, strict=False):
        if label != before:
            shapes.append(text(place - 4, BOTTOM + 16, f"| {label}", "start"))
    for colour, ys in zip(COLOURS, series.values(), strict=False):
        for x, y in zip(places, ys, strict=True):
            shapes.append(f'<circle cx="{x:.1f}" cy="{height(y):.1f}" r="3" fill="{colour}"/>')
    return picture(title, 3 * WIDTH, series, shapes)


def draw(title: str, x_title: str, xs: Sequence[int], charts: Mapping[str, Series]) -> str:
    parts = []
    for i, (name, series) in enumerate(charts.items()):
        shapes = chart(name, x_title, xs, series)
        parts += [f'<g transform="translate({WIDTH * i})">', *shapes, "</g>"]
    return picture(title, WIDTH * len(charts), next(iter(charts.values())), parts)
