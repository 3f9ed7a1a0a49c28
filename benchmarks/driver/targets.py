"""The ratios that Weft is to reach, and whether it does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .contenders import (
    CLAUSE,
    MULTIPLE,
    MULTIPLE_UCX,
    OF_CASE,
    OPEN_MPI,
    OPENMP,
    OUTSIDE,
    PROCESSES,
    PROCESSES_UCX,
    THREADCOMM,
    UNIFORM,
    Contender,
)
from .layout import Layout
from .report import Report
from .results import number
from .scoreboard import Goal, Line, Scoreboard
from .session import Session, Study

THREADS = Layout.even(1, 2)
PAIR = Layout.even(2, 1)


@dataclass(frozen=True)
class Group:
    name: str
    case: str
    lines: Sequence[Line]
    layout: Layout = THREADS
    contenders: Sequence[Contender] = field(default_factory=list)
    rounds: int = 7


def native(speed: float) -> Goal:
    return Goal("native", speed=speed)


AHEAD = Goal("processes", speed=1)
AHEAD_OF_MULTIPLE = Goal("multiple", speed=1)
BESIDE = [Goal("processes"), Goal("Open MPI")]
ALSO_AHEAD = [AHEAD, Goal("Open MPI")]
BETWEEN_PROCESSES = [Goal("processes", time=1.2), AHEAD_OF_MULTIPLE]
ON_UCX = [Goal("processes on UCX", time=1.2), Goal("multiple on UCX", speed=1)]
PAIR_FIELD = [PROCESSES, CLAUSE, THREADCOMM, MULTIPLE]
LIKE_A_REGION = [Goal("OpenMP", time=1.15)]
LIKE_STOCK = [Goal("OpenMP", time=1.02), Goal("unpatched", time=1.02)]
LIKE_MPICH = [Goal("processes", time=1.02)]


def outside(case: str, title: str, size: int) -> Group:
    line = Line(f"Outside regions: {title}", size, LIKE_MPICH, ["outside"])
    return Group(f"outside-{case}", case, [line], PAIR, [OUTSIDE, PROCESSES], rounds=11)


def waking(name: str, title: str, layout: Layout) -> Group:
    line = Line(title, 10, [Goal("processes", time=1.5)], ["clause"])
    return Group(name, "wake", [line], layout, [PROCESSES, CLAUSE], rounds=5)


GROUPS = [
    Group(
        "latency",
        "latency",
        [
            Line(
                "Latency, 8 B",
                8,
                [native(1.7), *ALSO_AHEAD, Goal("floor", time=1.5)],
            ),
            Line("Latency, 4 KiB", 4096, [native(1.2), *BESIDE]),
            Line("Latency, 1 MiB", 1 << 20, [native(1.3), *BESIDE, Goal("floor")]),
        ],
    ),
    waking("wake", "Round trip after 10 ms of waiting", THREADS),
    waking("wake-processes", "Round trip after 10 ms of waiting, 2×1", PAIR),
    Group(
        "start",
        "start",
        [Line("Start to exit", 0, [Goal("processes", time=0.2)], ["clause"])],
        contenders=[PROCESSES, CLAUSE],
    ),
    Group(
        "rate",
        "rate",
        [
            Line(
                "Message rate, 8 B",
                8,
                [native(5), AHEAD_OF_MULTIPLE, Goal("processes on UCX", speed=1), *ALSO_AHEAD],
            )
        ],
    ),
    Group(
        "matching",
        "matching",
        [Line("2,072 receives out of order", 2072, [native(20), *BESIDE])],
    ),
    Group(
        "barrier",
        "barrier",
        [Line("Barrier", 0, [native(0.95), Goal("OpenMP", time=0.5), *BESIDE])],
    ),
    Group(
        "allreduce",
        "allreduce",
        [
            Line("Allreduce, 1 double", 1, [native(3), *ALSO_AHEAD]),
            Line("Allreduce, 1,024 doubles", 1024, [native(2), *ALSO_AHEAD]),
            Line("Allreduce, 131,072 doubles", 131072, [native(1.4), *ALSO_AHEAD]),
        ],
    ),
    Group(
        "reduce",
        "reduce",
        [
            Line(f"Region and reduce, {size:,} ints", size, [Goal("OpenMP", speed=1)])
            for size in (1024, 131072)
        ],
        contenders=[CLAUSE, OPENMP, THREADCOMM],
    ),
    Group(
        "region",
        "region",
        [
            Line("Empty `mpi` region", 0, LIKE_A_REGION),
            Line("Empty `uniform` region", 0, LIKE_A_REGION, ["uniform"]),
            Line("Plain region on the fork", 0, LIKE_STOCK, ["fork"]),
        ],
        rounds=21,
    ),
    Group(
        "region-uniform",
        "region",
        [Line("Empty `uniform` region, 2×1", 0, LIKE_A_REGION, ["uniform"])],
        PAIR,
        [UNIFORM, OPENMP],
    ),
    Group(
        "tasks",
        "tasks",
        [Line("Plain tasks on the fork", 64, LIKE_STOCK, ["fork"])],
        rounds=11,
    ),
    Group(
        "node-latency",
        "latency",
        [Line("Latency between processes of a node", 8, BETWEEN_PROCESSES)],
        PAIR,
        PAIR_FIELD,
    ),
    Group(
        "node-rate",
        "rate",
        [Line("Rate between processes of a node", 8, [*BETWEEN_PROCESSES, *ON_UCX])],
        PAIR,
        [PROCESSES_UCX, *PAIR_FIELD, MULTIPLE_UCX],
    ),
    outside("latency", "latency", 8),
    outside("rate", "rate", 8),
    outside("allreduce", "allreduce", 1),
    Group(
        "spmv",
        "spmv",
        [Line("Sparse matrix product, 48³", 48, ALSO_AHEAD)],
        contenders=[CLAUSE, PROCESSES, THREADCOMM, OPEN_MPI],
    ),
    Group("solver", "solver", [Line("The demo's solver, 48³", 48, ALSO_AHEAD, ["clause"])]),
]


def _count_items_searched(session: Session, board: Scoreboard) -> None:
    study = Study("matching-items", "matching", THREADS, [2072], [CLAUSE, THREADCOMM], counted=True)
    results = session.run(study, rounds=1)
    items = [results.median(each.label, 2072, "items_searched") for each in study.contenders]
    board.add_count("Items searched for each of 2,072 messages", 1.5, items)


def _weigh_ranks(session: Session, board: Scoreboard) -> None:
    for threads in session.by_depth([2], [2, 16, 256], [2, 16, 256]):
        study = Study("memory", "memory", Layout.even(1, threads), [1024], [CLAUSE, THREADCOMM])
        results = session.run(study, rounds=1)
        added = [results.median(each.label, 1024, "added_kib") for each in study.contenders]
        board.add_count(
            f"KiB that a rank adds to a thread, {results.describe_layout()}", 256, added
        )


def _weigh_node(session: Session, board: Scoreboard) -> None:
    layout = session.by_depth(Layout.even(2, 2), Layout.even(8, 8), Layout.even(8, 8))
    results = session.run(Study("node-memory", "memory", layout, [1024], [PROCESSES, CLAUSE]), 1)
    weft, mpich = (results.median(label, 1024, "total_kib") for label in ("clause", "processes"))
    if weft and mpich:
        weft_mib, mpich_mib = (number(kib * layout.ranks / 1024) for kib in (weft, mpich))
        title = (
            f"Memory of {layout} ({weft_mib} MiB) over that of MPICH processes ({mpich_mib} MiB)"
        )
        board.add_count(title, 0.5, [weft / mpich, None])


def run(session: Session, report: Report) -> None:
    board = Scoreboard()
    for group in GROUPS:
        if session.wants(group.name):
            sizes = sorted({line.size for line in group.lines})
            contenders = list(group.contenders or OF_CASE[group.case])
            firsts = {line.subjects[0] for line in group.lines}
            study = Study(group.name, group.case, group.layout, sizes, contenders, compared=firsts)
            results = session.run(study, group.rounds)
            for line in group.lines if results.fits else []:
                board.add_line(line, results)
    if session.wants("matching-items"):
        _count_items_searched(session, board)
    if session.wants("memory"):
        _weigh_ranks(session, board)
    if session.wants("node-memory"):
        _weigh_node(session, board)

    header = ["Case", "Line", "Weft", "Against", "Target", "Ratio", "Through `MPIX_Threadcomm_*`"]
    report.table("targets", "Ratios, with quartiles:", header, board.ratios)
    header = ["Count", "Target", "Clause", "Through `MPIX_Threadcomm_*`"]
    report.table("targets", "Counts:", header, board.counts)
    if board.outcomes:
        report.text("targets", f"{sum(board.outcomes)} of {len(board.outcomes)} targets are met.")
    report.plot("targets", "Each ratio as a multiple of its target", [board.panel])
    header = ["Case", "Weft", "Older build", "Speed over the older build"]
    report.table("older", "Against the older build, with quartiles:", header, board.older)
