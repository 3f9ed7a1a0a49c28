"""Draws panels of curves or bars into one small SVG file."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .results import Spread


@dataclass
class Panel:
    """Curves over a logarithmic axis, or else bars. Whiskers are quartiles."""

    title: str
    x_label: str
    y_label: str = ""
    curves: dict[str, dict[int, Spread]] = field(default_factory=dict)
    bars: dict[str, Spread] = field(default_factory=dict)
    bar_goal: float | None = None  # bars that reach it are green, on a logarithmic axis

    def add(self, curve: str, x: int, y: Spread | None) -> None:
        if y and y.median > 0:
            self.curves.setdefault(curve, {})[x] = y


def _whiskers(spreads: Sequence[Spread]) -> list[list[float]]:
    return [[y.median - y.low for y in spreads], [y.high - y.median for y in spreads]]


def _short(x: float) -> str:
    return f"{x / 2**20:g}M" if x >= 2**20 else f"{x / 2**10:g}K" if x >= 2**10 else f"{x:g}"


def _draw_curves(axes: Any, panel: Panel, colors: dict[str, str]) -> None:
    for label, points in panel.curves.items():
        spreads = list(points.values())
        axes.errorbar(
            list(points),
            [y.median for y in spreads],
            _whiskers(spreads),
            label=label,
            color=colors.setdefault(label, f"C{len(colors)}"),
            marker=".",
            linewidth=1,
        )
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.xaxis.set_major_formatter(lambda x, _: _short(x))
    axes.yaxis.set_major_formatter("{x:g}")
    low, high = axes.get_ylim()
    axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.25), "ncols": 2}
    axes.legend(frameon=False, fontsize=7, **(below if len(panel.curves) > 5 else {}))


def _draw_bars(axes: Any, panel: Panel) -> None:
    spreads = list(panel.bars.values())
    medians = [y.median for y in spreads]
    colors = ["C0"] * len(medians)
    if panel.bar_goal:
        colors = ["C2" if median >= panel.bar_goal else "C3" for median in medians]
        axes.axvline(panel.bar_goal, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.barh(list(panel.bars), medians, xerr=_whiskers(spreads), color=colors)
    axes.set_ylim(len(medians) - 0.4, -0.6)


def draw(path: Path, panels: Sequence[Panel]) -> bool:
    panels = [panel for panel in panels if panel.curves or panel.bars]
    if not panels:
        return False
    if not find_spec("matplotlib"):
        print(f"no {path.name}: matplotlib is not installed", file=sys.stderr)
        return False
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    rows = -(-len(panels) // columns)
    height = max(3.2, *(0.8 + 0.16 * len(panel.bars) for panel in panels))
    colors: dict[str, str] = {}
    with rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure = Figure(figsize=(max(7.0, 3.3 * columns), height * rows), layout="constrained")
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
            if panel.bars:
                _draw_bars(axes, panel)
            else:
                _draw_curves(axes, panel, colors)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True
