"""Many more ranks than cores, beside the peers that can be told to yield."""

import re
import sys
from dataclasses import dataclass, field

from .launch import JobError
from .layout import Layout
from .programs import Library
from .report import Report
from .results import Results, Spread, duration
from .session import Session, Study

SECTION = "crowded"
RANKS_FOR_EACH_CORE = 16
SOLVERS = ["even-solver", "uneven-solver"]
CASES = ["barrier", "allreduce", "alltoall", "token", "halo", "polled-halo", *SOLVERS]


@dataclass(frozen=True)
class Way:
    label: str
    library: Library
    as_processes: bool
    settings: dict[str, str] = field(default_factory=dict)


CROWDS = [
    Way("threads", Library.WEFT, False),
    Way("processes", Library.WEFT, True),
    Way("older", Library.OLDER, False),
]
PEERS = [
    Way("Open MPI", Library.OPEN_MPI, True, {"OMPI_MCA_mpi_yield_when_idle": "1"}),
    Way("Intel MPI", Library.INTEL_MPI, True, {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}),
]
ROOMY = Way("a rank for each core", Library.WEFT, False)


def _sample(session: Session, way: Way, results: Results) -> None:
    layout = Layout.even(1, session.cores) if way is ROOMY else results.layout
    layout = layout.flattened() if way.as_processes else layout
    program = session.launcher.programs.program(way.library, SECTION)
    command = [str(program), str(session.cores), str(session.by_depth(2, 100, 200))]
    settings = {"OMP_NUM_THREADS": str(layout.threads), **way.settings}
    output = session.launcher.run(way.library, layout, way is ROOMY, settings, command)
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    for case, time in re.findall(r"^result (\S+) (\d+)$", output, re.MULTILINE):
        results.samples[way.label, 0, case].append(float(time))


def _speedup(results: Results, way: Way, case: str) -> str:
    peers = [times for peer in PEERS if (times := results.values(peer.label, 0, case))]
    rounds = zip(results.values(way.label, 0, case), *peers, strict=False) if peers else []
    return str(Spread.of([min(others) / own for own, *others in rounds]) or "")


def _show(report: Report, results: Results, ways: list[Way]) -> None:
    crowds = [way for way in ways if way in CROWDS]
    rows = [
        [
            case,
            *(results.cell(way.label, 0, case, duration) for way in ways),
            *(_speedup(results, way, case) for way in crowds),
        ]
        for case in CASES
    ]
    header = ["Case", *(way.label for way in ways), *(f"Speed-up, {way.label}" for way in crowds)]
    caption = f"One step on {results.layout.ranks} ranks, and the speed-up over the faster peer:"
    report.table(SECTION, caption, header, rows)


def run(session: Session, report: Report) -> None:
    ways = [
        way
        for way in (*CROWDS, *PEERS, ROOMY)
        if session.has(way.library) and (not session.only or way.label in session.only)
    ]
    if not ways or not session.wants(SECTION):
        return
    for layout in session.layouts or [Layout.even(1, RANKS_FOR_EACH_CORE * session.cores)]:
        results = Results(layout, [0], layout.ranks <= session.cores, [way.label for way in ways])
        session.show(f"{SECTION} on {results.describe_layout()}\n")
        for index in range(session.rounds or session.by_depth(1, 3, 7)):
            # Back and forth, so that nobody always runs first.
            for way in ways[:: -1 if index % 2 else 1]:
                try:
                    _sample(session, way, results)
                except JobError as error:
                    results.failed.add(way.label)
                    session.failures.append(f"{SECTION} on {layout}, {way.label}")
                    print(f"{way.label} failed: {error}", file=sys.stderr)
        session.finished.append((Study(SECTION, SECTION, layout, [0], []), results))
        _show(report, results, ways)
