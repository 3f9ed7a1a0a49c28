"""A load that moves between ranks, and an even one, with and without WEFT_LEND."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from .launch import JobError
from .layout import Layout
from .programs import BENCHMARKS, FLAGS, Library, Programs, run_tool
from .report import Report
from .results import Results, Spread, duration
from .session import Session, Study

SECTION = "lending"
PROGRAM = BENCHMARKS / "lending/imbalance.c"
LOOPS_PER_SAMPLE = 64
METRICS = [
    f"{load}/{form}" for load in ("uneven", "even") for form in ("static", "dynamic", "taskloop")
]


@dataclass(frozen=True)
class Way:
    label: str
    library: Library
    flag: str
    lends: bool = False


PROCESSES = Way("processes", Library.MPICH, "-DBENCH_PROCESSES")
WAYS = [
    Way("clause", Library.WEFT, "-DBENCH_CLAUSE"),
    Way("clause, lending", Library.WEFT, "-DBENCH_CLAUSE", lends=True),
    PROCESSES,
    Way("ranks as threads, lending", Library.WEFT, "--ranks-as-threads", lends=True),
]


def _build(programs: Programs, way: Way) -> Path:
    output = programs.directory / f"imbalance{way.flag}"
    programs.directory.mkdir(parents=True, exist_ok=True)
    run_tool([*programs.compiler(way.library), way.flag, *FLAGS, str(PROGRAM), "-o", str(output)])
    return output


def _sample(session: Session, way: Way, program: Path, results: Results, size: int) -> None:
    layout = results.layout.flattened() if way is PROCESSES else results.layout
    settings = {"OMP_NUM_THREADS": str(layout.threads)}
    if way.library.is_weft:
        settings["WEFT_LEND"] = str(int(way.lends))
    # About the same time for each size.
    steps = session.by_depth(2, 6, 12) * max(1, session.by_depth(0, 1024, 1024) // size)
    command = [str(program), str(size), str(steps)]
    output = session.launcher.run(way.library, layout, results.fits, settings, command)
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    for metric, time in re.findall(r"^result (\S+) (\d+)$", output, re.MULTILINE):
        results.samples[way.label, size, metric].append(float(time))


def _speedup(results: Results, way: Way, size: int, metric: str) -> str:
    baseline, own = (results.values(each.label, size, metric) for each in (PROCESSES, way))
    return str(Spread.of([base / time for base, time in zip(baseline, own, strict=False)]) or "")


def _show(report: Report, results: Results, ways: list[Way]) -> None:
    if not results.fits:
        report.text(SECTION, f"On {results.describe_layout()}, only the results were checked.")
        return
    others = [way for way in ways if way is not PROCESSES]
    rows = [
        [
            *metric.split("/"),
            f"{size:,}",
            results.cell(PROCESSES.label, size, metric, lambda t: duration(t / LOOPS_PER_SAMPLE)),
            *(_speedup(results, way, size, metric) for way in others),
        ]
        for size in results.sizes
        for metric in METRICS
    ]
    header = ["Load", "Loop", "Items", "Longest loop, as processes", *(w.label for w in others)]
    caption = f"Speed-up over one MPICH process for each core, on {results.layout} (quartiles):"
    report.table(SECTION, caption, header, rows)


def run(session: Session, report: Report) -> None:
    ways = [way for way in WAYS if not session.only or way.label.split(",")[0] in session.only]
    if not ways or not session.wants(SECTION):
        return
    by_flag = {way.flag: way for way in ways}
    programs = {flag: _build(session.launcher.programs, way) for flag, way in by_flag.items()}
    sizes = session.sizes or session.by_depth([64], [256, 1024], [64, 256, 1024])
    for layout in session.layouts or [Layout.even(1, max(session.cores // 2 * 2, 2))]:
        results = Results(layout, sizes, layout.ranks <= session.cores, [w.label for w in ways])
        session.show(f"{SECTION} on {results.describe_layout()}\n")
        for index in range(session.rounds or session.by_depth(1, 3, 7)):
            for size in sizes:
                # Back and forth, so that nobody always runs first.
                for way in ways[:: -1 if index % 2 else 1]:
                    try:
                        _sample(session, way, programs[way.flag], results, size)
                    except JobError as error:
                        results.failed.add(way.label)
                        session.failures.append(f"{SECTION} on {layout}, {way.label}")
                        print(f"{way.label} failed: {error}", file=sys.stderr)
        session.finished.append((Study(SECTION, SECTION, layout, sizes, []), results))
        _show(report, results, ways)
