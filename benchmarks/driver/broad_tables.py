"""What the broad experiment found: each case, the means, and where Weft is behind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .broad_samples import Comparison, Samples, behind, mean_speed
from .report import BEHIND, Report
from .results import duration

MOST_NAMED = 3
# The mean of fewer cases says more about which ones met the distance than about Weft.
FEWEST_COMPARED = 0.75


@dataclass(frozen=True)
class Goal:
    mean: float
    share_behind: float | None = None


@dataclass(frozen=True)
class Outcome:
    title: str
    goal: Goal | None
    headline: str  # what the summary calls it, if it stands there
    cases: Sequence[str]
    peers: Sequence[str]
    samples: Samples
    failed: set[tuple[str, str]]  # contender, case

    def compare(self, case: str, distance: str) -> Comparison | None:
        return self.samples.compare("Weft", self.peers, case, distance)

    def comparisons(self, distance: str) -> list[Comparison]:
        return [each for case in self.cases if (each := self.compare(case, distance))]

    def is_covered_by(self, found: Sequence[Comparison]) -> bool:
        return len(found) >= FEWEST_COMPARED * len(self.cases)


def _cells(outcome: Outcome, case: str, distance: str) -> list[str]:
    if ("Weft", case) in outcome.failed:
        return ["failed", "", "", ""]
    time = outcome.samples.time("Weft", case, distance)
    older = outcome.samples.time("older", case, distance)
    gain = f"{older / time:.2f}" if older and time else ""
    if not (found := outcome.compare(case, distance)):
        return [duration(time) if time else "", "", "", gain]
    speed = f"**{found.speed:.2f}**" if found.speed < BEHIND else f"{found.speed:.2f}"
    return [duration(found.time), f"{found.peer}, {duration(found.peer_time)}", speed, gain]


def each_case(report: Report, section: str, outcome: Outcome) -> None:
    distances = outcome.samples.distances()
    header = ["Case"]
    for distance in distances:
        header += [f"Weft, {distance}", "Fastest peer", "Speed", "Over older"]
    rows = [
        [case, *(cell for distance in distances for cell in _cells(outcome, case, distance))]
        for case in outcome.cases
    ]
    report.table(section, f"{outcome.title}:", header, rows)


def _name_laggards(comparisons: Sequence[Comparison]) -> str:
    late = behind(comparisons)
    names = [f"`{each.case}` {each.speed:.2f}×" for each in late[:MOST_NAMED]]
    more = f", and {len(late) - MOST_NAMED} more" if len(late) > MOST_NAMED else ""
    return ", ".join(names) + more if names else "none"


def _by_distance(outcomes: Sequence[Outcome]) -> Iterator[tuple[Outcome, str, list[Comparison]]]:
    for outcome in outcomes:
        for distance in outcome.samples.distances():
            if found := outcome.comparisons(distance):
                yield outcome, distance, found


def _means(report: Report, section: str, outcomes: Sequence[Outcome]) -> None:
    rows = [
        [
            outcome.title,
            f"{distance}, {duration(line)}" if (line := outcome.samples.line(distance)) else "",
            f"**{mean_speed(found):.2f}×**",
            f"{len(behind(found))} of {len(found)}",
            _name_laggards(found) if outcome.goal else "",
        ]
        for outcome, distance, found in _by_distance(outcomes)
    ]
    peers = ", ".join(dict.fromkeys(peer for outcome in outcomes for peer in outcome.peers))
    caption = f"Weft's speed against the fastest peer of each case ({peers}):"
    header = ["Between", "Cores, line", "Geometric mean", f"Cases under {BEHIND}×", "Behind in"]
    report.table(section, caption, header, rows)


def _verdicts(report: Report, section: str, outcomes: Sequence[Outcome]) -> None:
    rows = []
    for outcome, distance, found in _by_distance(outcomes):
        if not (goal := outcome.goal):
            continue
        mean, share = mean_speed(found), len(behind(found)) / len(found)
        met = "met" if outcome.is_covered_by(found) else "in too few cases"
        row = [outcome.title, distance, f"≥ {goal.mean:g}×", f"{mean:.2f}× "]
        row[-1] += met if mean >= goal.mean else "**missed**"
        if goal.share_behind is None:
            row += ["none", f"{share:.0%}"]
        else:
            row += [f"≤ {goal.share_behind:.0%}", f"{share:.0%} "]
            row[-1] += met if share <= goal.share_behind else "**missed**"
        rows.append(row)
    header = ["Between", "Cores", "Target", "Geometric mean", "Target", f"Cases under {BEHIND}×"]
    report.table(f"{section}-targets", "The broad experiment's targets:", header, rows)


def _older(report: Report, outcomes: Sequence[Outcome]) -> None:
    rows = []
    for outcome in outcomes:
        for distance in outcome.samples.distances():
            pairs = (outcome.samples.compare("Weft", ["older"], x, distance) for x in outcome.cases)
            if found := [each for each in pairs if each]:
                mean = f"{mean_speed(found):.2f}×"
                rows.append([outcome.title, distance, mean, _name_laggards(found)])
    header = ["Between", "Cores", "Geometric mean", "Behind in"]
    report.table("older", "Weft's speed against the older build:", header, rows)


def summary(report: Report, section: str, outcomes: Sequence[Outcome]) -> None:
    _means(report, section, outcomes)
    _verdicts(report, section, outcomes)
    _older(report, outcomes)
    for outcome, distance, found in _by_distance(outcomes):
        if outcome.headline and outcome.is_covered_by(found):
            work = f"MPI operations between {outcome.headline}, {distance} cores"
            report.summarize(work, {each.case: each.speed for each in found})
    for outcome in outcomes:
        for contender in sorted({contender for contender, _ in outcome.failed}):
            lost = [f"`{case}`" for case in outcome.cases if (contender, case) in outcome.failed]
            what = "every case" if len(lost) == len(outcome.cases) else ", ".join(lost)
            where = "older" if contender == "older" else section
            report.text(where, f"{outcome.title}: {contender} failed in {what}.")
