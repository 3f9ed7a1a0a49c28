"""The message rate of n threads to n processes, under each granularity of locking."""

from dataclasses import replace

from .. import views
from ..contenders import CLAUSE, MULTIPLE, PROCESSES, SHARED, UNCHANGED, Contender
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


def _with_shared_rank(locking: str) -> str:
    return f"{locking} with shared rank"


def _builds(session: Session) -> list[Contender]:
    """Each build twice: with a rank for each thread, and with one for all, as in the paper."""
    if session.depth is Depth.SMOKE:
        return [CLAUSE, SHARED]
    own = [replace(CLAUSE, label=name, preload=name) for name in LOCKINGS]
    shared = [replace(SHARED, label=_with_shared_rank(name), preload=name) for name in LOCKINGS]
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


def _title(case: str, results: Results) -> str:
    return f"{case}, {results.layout}" + (", network" if results.layout.processes > 1 else "")


def _summarize(report: Report, timed: dict[str, list[Results]]) -> None:
    """The widest layout within a process, and the widest through channels."""
    columns = [
        (_title(case, run), run)
        for case, runs in timed.items()
        for run in {each.layout.processes > 1: each for each in runs}.values()
    ]
    rows = [
        [
            f"`{name}`",
            *(views.median_rate(run, name) for _, run in columns),
            views.median_rate(columns[-1][1], _with_shared_rank(name)),
        ]
        for name in LOCKINGS
        if columns and name in columns[-1][1].labels
    ]
    header = ["Level", *(title for title, _ in columns), "The last, sharing a rank"]
    report.table(f"{SECTION}-summary", "Millions of messages a second:", header, rows)


def run(session: Session, report: Report) -> None:
    builds = [*_builds(session), UNCHANGED]
    rounds = session.by_depth(1, 3, 9)
    timed: dict[str, list[Results]] = {case: [] for case in CASES}
    counted: list[Results] = []
    panels = []
    for case, options in CASES.items():
        sizes = [0] if case == "null" or not session.sizes else session.sizes
        for layout in _layouts(session, case):
            fits = layout.ranks <= session.cores
            field = [*builds, PROCESSES, MULTIPLE] if fits else builds
            field = session.on_network(field) if layout.processes > 1 else field
            study = Study(case, "rate", layout, sizes, field, {**options, "milliseconds": 20})
            if fits:
                timed[case].append(session.run(study, rounds))
            elif case == "nonblocking":
                study = replace(study, name=f"{case}-counts", counted=True)
                counted.append(session.run(study, rounds=1))
        # Two points make no curve, and on a small machine they differ in kind.
        drawn = timed[case] if len(timed[case]) > 2 else timed[case][-1:]
        panels.append(views.rate_panel(case, "threads", {run.layout.threads: run for run in drawn}))
    columns = [
        (_title(case, results) + (f", {size} B" if size else ""), results, size)
        for case, runs in timed.items()
        for results in runs
        for size in results.sizes
    ]
    views.rate_table(report, SECTION, "Million messages per second, over all senders:", columns)
    caption = "Counts for each nonblocking message:"
    metrics = ["locks_taken", "failed_try_locks", "vcis"]
    views.counter_table(report, SECTION, caption, counted, metrics)
    report.plot(SECTION, "Message rate under each granularity of locking", panels)
    _summarize(report, timed)
