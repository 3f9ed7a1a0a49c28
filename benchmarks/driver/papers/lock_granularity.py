"""The message rate of n threads to n processes, under each granularity of locking."""

from dataclasses import replace

from .. import views
from ..contenders import CLAUSE, MULTIPLE_UCX, PROCESSES_UCX, SHARED, Contender
from ..layout import Layout
from ..report import Report
from ..results import Results
from ..session import Depth, Session, Study

SECTION = "lock-granularity"
LOCKINGS = ["global", "brief-global", "per-object", "lock-free"]
CASES = {
    "null": {"null": 1, "blocking": 1},
    "blocking": {"prepost": 1, "blocking": 1},
    "nonblocking": {"prepost": 1},
}


def _builds(session: Session) -> list[Contender]:
    """Each build twice: with a rank for each thread, and with one for all, as in the paper."""
    if session.depth is Depth.SMOKE:
        return [CLAUSE, SHARED]
    own = [replace(CLAUSE, label=name, preload=name) for name in LOCKINGS]
    shared = [replace(SHARED, label=f"{name} with shared rank", preload=name) for name in LOCKINGS]
    return [*own, *shared]


def _layouts(session: Session, case: str) -> list[Layout]:
    if case == "null":
        senders = [each.threads for each in session.layouts or []] or session.up_to_cores(1)
        return [Layout.even(1, n) for n in dict.fromkeys(senders)]
    if session.layouts:
        return session.layouts
    layouts = [Layout.fan(n) for n in session.up_to_cores(2)]
    # On a small machine, threads can meet at a lock only within one process, or when crowded.
    return layouts + ([Layout.even(1, 2), Layout.fan(2)] if session.cores < 4 else [])


def run(session: Session, report: Report) -> None:
    builds = _builds(session)
    rounds = session.by_depth(1, 3, 9)
    columns: list[tuple[str, Results, int]] = []
    counted: list[Results] = []
    panels = []
    for case, options in CASES.items():
        sizes = [0] if case == "null" or not session.sizes else session.sizes
        timed: list[Results] = []
        for layout in _layouts(session, case):
            if layout.ranks <= session.cores:
                field = [*builds, PROCESSES_UCX, MULTIPLE_UCX]
                study = Study(case, "rate", layout, sizes, field, {**options, "milliseconds": 20})
                timed.append(session.run(study, rounds))
            elif case == "nonblocking":
                study = Study(
                    f"{case}-counts", "rate", layout, sizes, builds, options, counted=True
                )
                counted.append(session.run(study, rounds=1))
        for results in timed:
            for size in sizes:
                title = f"{case}, {results.layout}" + (f", {size} B" if size else "")
                columns.append((title, results, size))
        # Two points make no curve, and on a small machine they differ in kind.
        drawn = timed if len(timed) > 2 else timed[-1:]
        panels.append(views.rate_panel(case, "threads", {run.layout.threads: run for run in drawn}))
    views.rate_table(report, SECTION, "Million messages per second, over all senders:", columns)
    caption = "Counts for each nonblocking message:"
    views.counter_table(report, SECTION, caption, counted, ["locks_taken", "failed_try_locks"])
    report.plot(SECTION, "Message rate under each granularity of locking", panels)
