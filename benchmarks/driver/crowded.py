"""Many more ranks than cores, beside the peers that can be told to yield."""

import re
from dataclasses import dataclass, field

from .contenders import YIELDING
from .launch import JobError
from .layout import Layout
from .programs import Library
from .report import Report
from .results import Results, Spread, duration
from .session import Session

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
    Way("weftexec", Library.WEFTEXEC, True),
    Way("older", Library.OLDER, False),
]
PEERS = [
    Way("Open MPI", Library.OPEN_MPI, True, YIELDING[Library.OPEN_MPI]),
    Way("Intel MPI", Library.INTEL_MPI, True, YIELDING[Library.INTEL_MPI]),
]
ROOMY = Way("a rank for each core", Library.WEFT, False)


def _sample(session: Session, way: Way, results: Results) -> None:
    layout = Layout.even(1, session.cores) if way is ROOMY else results.layout
    layout = layout.flattened() if way.as_processes else layout
    program = session.launcher.programs.program(way.library, SECTION)
    command = [str(program), str(session.cores), str(session.by_depth(2, 100, 200))]
    settings = {"OMP_NUM_THREADS": str(layout.threads), **way.settings}
    launcher = session.launcher
    if way.library is Library.WEFTEXEC and not launcher.template:
        # Behind `env`, it would not see the program, and would start ordinary processes.
        start = launcher.for_prebuilt(Library.WEFT, layout.ranks, False)
        output = launcher.run_command([*start, *command])
    else:
        output = launcher.run(way.library, layout, way is ROOMY, settings, command)
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    for case, time in re.findall(r"^result (\S+) (\d+)$", output, re.MULTILINE):
        results.samples[way.label, 0, case].append(float(time))


def _speedup(results: Results, way: Way, case: str) -> Spread | None:
    peers = [times for peer in PEERS if (times := results.values(peer.label, 0, case))]
    rounds = zip(results.values(way.label, 0, case), *peers, strict=False) if peers else []
    return Spread.of([min(others) / own for own, *others in rounds])


def _show(report: Report, results: Results, ways: list[Way]) -> None:
    crowds = [way for way in ways if way in CROWDS]
    rows = [
        [
            case,
            *(results.cell(way.label, 0, case, duration) for way in ways),
            *(str(_speedup(results, way, case) or "") for way in crowds),
        ]
        for case in CASES
    ]
    header = ["Case", *(way.label for way in ways), *(f"Speed-up, {way.label}" for way in crowds)]
    caption = f"One step on {results.layout.ranks} ranks, and the speed-up over the faster peer:"
    report.table(SECTION, caption, header, rows)
    speeds = {case: each.median for case in CASES if (each := _speedup(results, CROWDS[0], case))}
    report.summarize("MPI operations and solvers, more ranks than cores", speeds)


def _measure(session: Session, layout: Layout, ways: list[Way]) -> Results:
    by_label = {way.label: way for way in ways}
    results = Results(layout, [0], layout.ranks <= session.cores, list(by_label))
    rounds = session.by_depth(1, 3, 7)
    session.take_turns(SECTION, results, rounds, lambda x: _sample(session, by_label[x], results))
    return results


def run(session: Session, report: Report) -> None:
    ways = [
        way
        for way in (*CROWDS, *PEERS, ROOMY)
        if session.has(way.library) and (not session.only or way.label in session.only)
    ]
    if not ways or not session.wants(SECTION):
        return
    for layout in session.layouts or [Layout.even(1, RANKS_FOR_EACH_CORE * session.cores)]:
        _show(report, _measure(session, layout, ways), ways)
