"""Holds measured ratios against their goals."""

from collections.abc import Sequence
from dataclasses import dataclass

from .plots import Panel
from .results import Results, Spread, duration, number

# Two runs of one build differ by about this much.
SLOWER = 0.97


@dataclass(frozen=True)
class Goal:
    """A speed of at least, or a time of at most, so many times the baseline's."""

    baseline: str
    speed: float | None = None
    time: float | None = None

    def __str__(self) -> str:
        if self.time:
            return f"time ≤ {self.time:g}×"
        return f"speed ≥ {self.speed:g}×" if self.speed else "none"

    def ratio(self, results: Results, subject: str, size: int) -> Spread | None:
        if self.time:
            return results.ratio(subject, self.baseline, size)
        return results.ratio(self.baseline, subject, size)

    def margin(self, ratio: Spread) -> Spread | None:
        """The ratio as a multiple of the goal: 1 or more meets it."""
        if self.time:
            return Spread(*(self.time / x for x in (ratio.high, ratio.median, ratio.low)))
        if self.speed:
            return Spread(*(x / self.speed for x in (ratio.low, ratio.median, ratio.high)))
        return None


@dataclass(frozen=True)
class Line:
    title: str
    size: int
    goals: Sequence[Goal]
    subjects: Sequence[str] = ("clause", "threadcomm")


def verdict(margin: Spread) -> str:
    word = "met" if margin.median >= 1 else "**missed**"
    return f"{word}, close" if margin.low < 1 < margin.high else word


class Scoreboard:
    def __init__(self) -> None:
        self.ratios: list[list[str]] = []
        self.counts: list[list[str]] = []
        self.older: list[list[str]] = []
        self.panel = Panel("Each ratio as a multiple of its target", "", bar_goal=1)
        self.outcomes: list[bool] = []

    def add_line(self, line: Line, results: Results) -> None:
        weft_time = results.cell(line.subjects[0], line.size, show=duration)
        lead = [line.title, results.describe_line(line.size), weft_time]
        for goal in (goal for goal in line.goals if goal.baseline in results.labels):
            cells = [self._judge(line, goal, results, subject) for subject in line.subjects]
            baseline_time = results.cell(goal.baseline, line.size, show=duration)
            against = f"{goal.baseline}, {baseline_time}"
            self.ratios.append([*lead, against, str(goal), *cells, ""][:7])
            lead = ["", "", ""]
        self._compare_with_older(line, results, weft_time)

    def _compare_with_older(self, line: Line, results: Results, weft_time: str) -> None:
        """The baselines are the same for both, so this is the change in all the line's ratios."""
        older = f"older {line.subjects[0]}"
        if ratio := results.ratio(older, line.subjects[0], line.size):
            slower = " **slower**" if ratio.median < SLOWER and ratio.high < 1 else ""
            older_time = results.cell(older, line.size, show=duration)
            self.older.append([line.title, weft_time, older_time, f"{ratio}{slower}"])

    def _judge(self, line: Line, goal: Goal, results: Results, subject: str) -> str:
        ratio = goal.ratio(results, subject, line.size)
        if results.failed & {subject, goal.baseline}:
            self.outcomes += [False] if goal.speed or goal.time else []
            return "failed"
        if not ratio:
            return ""
        margin = goal.margin(ratio)
        if not margin:
            return str(ratio)
        self.outcomes.append(margin.median >= 1)
        if subject == line.subjects[0]:
            self.panel.bars[f"{line.title.replace('`', '')} / {goal.baseline}"] = margin
        return f"{ratio} {verdict(margin)}"

    def add_count(self, title: str, limit: float, values: Sequence[float | None]) -> None:
        self.outcomes += [value <= limit for value in values if value is not None]
        cells = [
            "" if x is None else f"{number(x)} {'met' if x <= limit else '**missed**'}"
            for x in values
        ]
        self.counts.append([title, f"≤ {limit:g}", *cells])
