"""Halo exchanges by many threads, in the low-cost form and the real one, under both matchers."""

import math
import statistics
from dataclasses import dataclass

from .. import views
from ..contenders import CLAUSE, MULTIPLE, NATIVE, PROCESSES, SHARED
from ..layout import Layout, doublings
from ..plots import Panel
from ..report import Report
from ..results import Results, Spread, byte_count, duration, number
from ..session import Depth, Session, Study

SECTION = "matching-benchmarks"
SUMMARY = f"{SECTION}-summary"
QUEUE = 2072  # the receives of a 27-point stencil on 256 threads
LIST = SHARED.variant("list", WEFT_MATCHER="list")
HASH = SHARED.variant("hash", WEFT_MATCHER="hash")
OWN_RANKS = CLAUSE.variant("thread ranks")
DEPTH_BINS = 14
THREADS_FOR_A_CORE = 300


@dataclass(frozen=True)
class Halo:
    points: int
    linear: bool = False

    @property
    def dimensions(self) -> int:
        return 2 if self.points in (5, 9) else 3

    @property
    def name(self) -> str:
        shape = "linear" if self.linear else "square" if self.dimensions == 2 else "cube"
        return f"{self.points}-point-{shape}"

    def extents(self, threads: int) -> list[int]:
        if self.linear:
            return [1, 1, threads]
        steps = threads.bit_length() - 1
        return [1 << len(range(axis, steps, self.dimensions)) for axis in range(self.dimensions)]

    def layout(self, threads: int, real: bool) -> Layout:
        """What the program will start, for the launcher to make room for."""
        if real:
            return Layout.even(3**self.dimensions, threads)
        extents = self.extents(threads)
        if self.points in (9, 27):
            return Layout((threads, math.prod(extent + 2 for extent in extents) - threads))
        return Layout((threads, sum(2 * threads // extent for extent in extents)))

    def study(self, sizes: list[int], real: bool, trials: int, counted: bool, **more: int) -> Study:
        form = "real" if real else "low-cost"
        options = {"stencil": self.points, "linear": int(self.linear), "real": int(real)}
        field = [LIST] if real and counted else [LIST, HASH, OWN_RANKS]
        return Study(
            f"{form}-{self.name}",
            "halo",
            self.layout(max(sizes, default=1), real),
            sizes,
            field if counted else [*field, MULTIPLE],
            {**options, "trials": trials, **more},
            counted,
        )


HALOS = [Halo(5), Halo(9), Halo(7), Halo(27), Halo(7, linear=True), Halo(27, linear=True)]


def _per_message(results: Results, label: str, threads: int) -> Spread | None:
    items = results.values(label, threads, "items_searched")
    matched = results.values(label, threads, "matched_messages")
    return Spread.of([count / of for count, of in zip(items, matched, strict=False) if of])


def _errors(low_cost: Results, real: Results, metric: str) -> list[float]:
    """Of the low-cost form's median, as a percentage of the real form's."""
    pairs = (
        (low_cost.median("list", size, metric), real.median("list", size, metric))
        for size in real.sizes
    )
    return [100 * abs(guess - truth) / truth for guess, truth in pairs if guess and truth]


def _histogram(results: Results, threads: int, title: str) -> Panel:
    panel = Panel(title, "items searched, from", "messages")
    for label in results.labels:
        for power in range(DEPTH_BINS):
            counts = results.values(label, threads, f"searches.{power}")
            panel.add(label, 1 << power, Spread.of([statistics.fmean(counts)] if counts else []))
    return panel


def _time_what_fits(session: Session, report: Report, rounds: int, trials: int) -> None:
    """The time from the barrier to the last message, with the counters off."""
    rows = []
    labels = [each.label for each in (LIST, HASH, OWN_RANKS, MULTIPLE)]
    runs = [(halo, real, 8) for halo in HALOS for real in (False, True)]
    runs += [(halo, False, size) for halo in HALOS[:4] for size in (512, 1 << 14, 1 << 20)]
    for halo, real, size in runs:
        sizes = session.sizes or doublings(1, 256)
        sizes = [each for each in sizes if halo.layout(each, real).ranks <= session.cores]
        study = halo.study(sizes, real, trials, counted=False, bytes=size)
        results = session.run(study, rounds)
        for threads in sizes if results.labels else []:
            times = [results.cell(label, threads, show=duration) for label in labels]
            rows.append([study.name, str(threads), byte_count(size), *times])
    report.table(SECTION, "Time to drain:", ["Exchange", "Threads", "Message", *labels], rows)


def _drain_with_one_sender(session: Session, report: Report) -> Results:
    """Table I's queue lengths between two threads, which any machine can time."""
    sizes = session.by_depth([26], [26, 152, 728, 2072, 6146], [26, 92, 272, 728, 2072, 6146])
    field = [NATIVE, CLAUSE.variant("list", WEFT_MATCHER="list"), CLAUSE.variant("hash"), PROCESSES]
    study = Study("drain", "matching", Layout.even(1, 2), sizes, field, {"milliseconds": 20})
    results = session.run(study, session.by_depth(1, 3, 9))
    rows = [
        [f"{size:,}"]
        + [results.cell(label, size, show=duration) for label in results.labels]
        + [str(results.ratio("list", "hash", size) or "")]
        for size in (sizes if results.fits and results.labels else [])
    ]
    caption = "Time for each message, with one sender that shuffles them, on 1×2:"
    report.table(SECTION, caption, ["Receives", *results.labels, "list / hash"], rows)
    return results


def _summarize(report: Report, halo: Results | None, drain: Results) -> None:
    labels = ("list", "hash", "native")
    rows = []
    if halo and halo.labels:
        threads = max(halo.sizes)
        items = (_per_message(halo, label, threads) for label in labels)
        cells = (number(each.median) if each else "" for each in items)
        rows.append([f"Items searched, 27 points, {threads} threads of a rank", *cells])
    if drain.labels and QUEUE in drain.sizes:
        cells = (drain.cell(label, QUEUE, show=duration) for label in labels)
        rows.append([f"Time, {QUEUE:,} receives, one sender", *cells])
    report.table(SUMMARY, "For each message:", ["Case", *labels], rows)


def _thread_counts(session: Session, halo: Halo, real: bool) -> list[int]:
    """Up to 256, but not so many that the job's threads swamp a small machine."""
    counts = session.by_depth([2], doublings(1, 256, 4), doublings(1, 256))
    most = THREADS_FOR_A_CORE * session.cores
    return session.sizes or [count for count in counts if halo.layout(count, real).ranks <= most]


def run(session: Session, report: Report) -> None:
    # In full: 50 runs, and the second exchange of each. In brief: one run of six exchanges.
    rounds, trials = session.by_depth((1, 1), (1, 5), (50, 1))
    items = Panel("Low-cost form", "threads", "items searched for each message")
    panels = [items]
    rows = []
    widest = None
    errors: dict[str, list[float]] = {"items_searched": [], "match_nanoseconds": []}
    for halo in HALOS[1:2] if session.depth is Depth.SMOKE else HALOS:
        sizes, in_real = _thread_counts(session, halo, False), _thread_counts(session, halo, True)
        low_cost = session.run(halo.study(sizes, False, trials, counted=True), rounds)
        real = session.run(halo.study(in_real, True, trials, counted=True), rounds)
        for metric, found in errors.items():
            found += _errors(low_cost, real, metric)
        for threads in sizes:
            items.add(f"list, {halo.name}", threads, _per_message(low_cost, "list", threads))
            if halo == Halo(27):
                items.add(f"hash, {halo.name}", threads, _per_message(low_cost, "hash", threads))
            shown = session.depth is Depth.FULL or threads in (max(in_real), max(sizes))
            if shown and (low_cost.labels or real.labels):
                where = [halo.name, "×".join(map(str, halo.extents(threads)))]
                cells = [(real, "list")] + [(low_cost, label) for label in low_cost.labels]
                searched = [str(_per_message(*cell, threads) or "") for cell in cells]
                messages = (low_cost if low_cost.labels else real).cell("list", threads, "messages")
                rows.append([*where, messages, *searched, "", "", ""][:7])
        if halo == Halo(27):
            title = f"{halo.name}, {max(sizes)} threads"
            panels.append(_histogram(low_cost, max(sizes), title))
            widest = low_cost

    header = ["Stencil", "Threads", "Messages", "Real, list", "Low-cost, list", "Low-cost, hash"]
    caption = (
        "Items searched for each message; the ideal is 1. Most layouts have more ranks than cores:"
    )
    report.table(SECTION, caption, [*header, "A rank for each thread"], rows)
    _time_what_fits(session, report, rounds, trials)
    drain = _drain_with_one_sender(session, report)
    _summarize(report, widest, drain)
    if all(errors.values()):
        on_items, on_time = (number(statistics.fmean(found)) for found in errors.values())
        report.text(
            SUMMARY,
            f"With the list, the low-cost form differs from the real one by a mean of "
            f"{on_items}% in items searched and {on_time}% in time spent matching, over "
            f"{len(errors['items_searched'])} decompositions.",
        )
    panels.append(views.curves(drain, "One sender", "posted receives", "µs", views.microseconds))
    report.plot(SECTION, "Items searched, their histogram, and the time to drain", panels)
