"""Samples, and their medians with quartiles."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .layout import Layout


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if abs(value) >= 99.95 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 9.995 else f"{value:.2f}"


def duration(nanoseconds: float) -> str:
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= scale:
            return f"{number(nanoseconds / scale)} {unit}"
    return f"{number(nanoseconds)} ns"


def byte_count(count: int) -> str:
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale and count % scale == 0:
            return f"{count // scale} {unit}"
    return f"{count} B"


@dataclass(frozen=True)
class Spread:
    low: float
    median: float
    high: float

    @staticmethod
    def of(values: Sequence[float]) -> "Spread | None":
        if len(values) < 2:
            return Spread(values[0], values[0], values[0]) if values else None
        return Spread(*statistics.quantiles(values, n=4, method="inclusive"))

    def __str__(self) -> str:
        if number(self.low) == number(self.high):
            return number(self.median)
        return f"{number(self.median)} ({number(self.low)}–{number(self.high)})"


def _alike(line: float, other: float) -> bool:
    # The distances that a machine can have lie a factor of two or more apart.
    return max(line, other) <= 1.35 * min(line, other)


@dataclass
class Results:
    """One case on one layout. A list holds one value for each round, in order."""

    layout: Layout
    sizes: list[int]
    fits: bool
    labels: list[str]
    failed: set[str] = field(default_factory=set)
    samples: dict[tuple[str, int, str], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def _taken(self, label: str, size: int, metric: str) -> list[float]:
        return [] if label in self.failed else self.samples.get((label, size, metric), [])

    def _usual_line(self, size: int) -> float | None:
        """The distance between the cores that all contenders met most often, if they met one."""
        lines = [taken for label in self.labels if (taken := self._taken(label, size, "line"))]

        def support(line: float) -> tuple[int, int]:
            counts = [sum(_alike(line, other) for other in taken) for taken in lines]
            return min(counts), sum(counts)

        best = max((line for taken in lines for line in taken), key=support, default=None)
        return best if best and support(best)[0] > 0 else None

    def values(self, label: str, size: int, metric: str = "time") -> list[float]:
        """Times from jobs that met another distance between the cores are left out."""
        taken, lines = self._taken(label, size, metric), self._taken(label, size, "line")
        usual = self._usual_line(size) if lines and metric in ("time", "line") else None
        if not usual:
            return taken
        return [value for value, line in zip(taken, lines, strict=True) if _alike(line, usual)]

    def comparable_rounds(self) -> int | None:
        """The fewest samples that any contender has at the usual distance; None with no probe."""
        counts = [
            len(self.values(label, size)) if self._usual_line(size) else 0
            for label in self.labels
            for size in self.sizes
            if self._taken(label, size, "line")
        ]
        return min(counts, default=None)

    def describe_line(self, size: int) -> str:
        lines = [line for label in self.labels for line in self.values(label, size, "line")]
        if not lines:
            return ""
        return duration(statistics.median(lines)) if self._usual_line(size) else "varied"

    def spread(self, label: str, size: int, metric: str = "time") -> Spread | None:
        return Spread.of(self.values(label, size, metric))

    def median(self, label: str, size: int, metric: str = "time") -> float | None:
        spread = self.spread(label, size, metric)
        return spread.median if spread else None

    def fastest_but(self, subject: str, size: int = 0, metric: str = "time") -> str | None:
        others = [label for label in self.labels if label != subject]
        times = {label: time for label in others if (time := self.median(label, size, metric))}
        return min(times, key=lambda label: times[label], default=None)

    def ratio(self, above: str, below: str, size: int, metric: str = "time") -> Spread | None:
        """Of times, in the order taken, so that a slow drift of the machine cancels."""
        pairs = zip(*(self.values(label, size, metric) for label in (above, below)), strict=False)
        return Spread.of([top / bottom for top, bottom in pairs])

    def cell(
        self, label: str, size: int, metric: str = "time", show: Callable[[float], str] = number
    ) -> str:
        median = self.median(label, size, metric)
        if median is None:
            return "failed" if label in self.failed else ""
        return show(median)

    def describe_layout(self) -> str:
        return str(self.layout) if self.fits else f"{self.layout}, more ranks than cores"
