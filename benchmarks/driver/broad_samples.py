"""The broad experiment's samples, sorted by the distance between the cores, and their ratios."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .report import BEHIND

# Nanoseconds for a cache line: below, two cores share a cache; above, they are on different dies.
FAR_FROM = 110
DISTANCES = ("near", "far", "unknown")


def distance_of(before: float, after: float) -> str | None:
    """None for a batch during which the cores moved."""
    if before == 0:
        return "unknown"
    if (before < FAR_FROM) != (after < FAR_FROM):
        return None
    return "near" if before < FAR_FROM else "far"


@dataclass(frozen=True)
class Sample:
    setting: str
    contender: str
    case: str
    time: float
    line_before: float
    line_after: float


@dataclass(frozen=True)
class Comparison:
    """One case at one distance."""

    case: str
    time: float
    peer: str
    peer_time: float

    @property
    def speed(self) -> float:
        return self.peer_time / self.time


def mean_speed(comparisons: Iterable[Comparison]) -> float:
    return statistics.geometric_mean(each.speed for each in comparisons)


def behind(comparisons: Iterable[Comparison]) -> list[Comparison]:
    return sorted((each for each in comparisons if each.speed < BEHIND), key=lambda x: x.speed)


class Samples:
    """Those of one setting."""

    def __init__(self) -> None:
        self.all: list[Sample] = []
        self._times: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self._lines: dict[str, list[float]] = defaultdict(list)

    def add(self, sample: Sample) -> None:
        self.all.append(sample)
        if distance := distance_of(sample.line_before, sample.line_after):
            self._times[sample.contender, sample.case, distance].append(sample.time)
            self._lines[distance].append(sample.line_before)

    def count(self, contender: str, case: str, distance: str) -> int:
        return len(self._times[contender, case, distance])

    def time(self, contender: str, case: str, distance: str) -> float | None:
        times = self._times[contender, case, distance]
        return statistics.median(times) if times else None

    def distances(self) -> list[str]:
        return [distance for distance in DISTANCES if self._lines[distance]]

    def line(self, distance: str) -> float:
        return statistics.median(self._lines[distance])

    def compare(
        self, subject: str, peers: Sequence[str], case: str, distance: str
    ) -> Comparison | None:
        """None unless the subject met this distance, and so did every peer that could be the
        fastest. A peer cannot be if it is slower on near cores than another is on far ones."""
        time = self.time(subject, case, distance)
        met = {peer: t for peer in peers if (t := self.time(peer, case, distance))}
        if not time or not met:
            return None
        fastest = min(met, key=lambda peer: met[peer])
        for peer in set(peers) - set(met):
            near, far = self.time(peer, case, "near"), self.time(peer, case, "far")
            if far or (near and near < met[fastest]):
                return None
        return Comparison(case, time, fastest, met[fastest])


def write(path: Path, samples: Iterable[Sample]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(Sample.__annotations__)
        writer.writerows(vars(sample).values() for sample in samples)


def read(path: Path) -> list[Sample]:
    with path.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return [Sample(row[0], row[1], row[2], *map(float, row[3:])) for row in rows]
