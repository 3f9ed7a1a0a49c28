"""A load that moves between ranks, and an even one, with and without WEFT_LEND."""

import re
from dataclasses import dataclass
from pathlib import Path

from .launch import JobError
from .layout import Layout
from .programs import BENCHMARKS, FLAGS, Library, Programs, run_tool
from .report import Report
from .results import Results, Spread, duration
from .session import Session

SECTION = "lending"
PROGRAM = BENCHMARKS / "lending/imbalance.c"
LOOPS_PER_SAMPLE = 64
FORMS = ("serial", "static", "dynamic", "taskloop")
METRICS = [f"{load}/{form}" for load in ("uneven", "even") for form in FORMS]


@dataclass(frozen=True)
class Way:
    label: str
    library: Library
    flag: str
    lends: bool = False
    is_preloaded: bool = False


PROCESSES = Way("processes", Library.MPICH, "-DBENCH_PROCESSES")
RECOMPILED = Way("recompiled", Library.WEFT, "--ranks-as-threads")
WAYS = [
    Way("clause, lending", Library.WEFT, "-DBENCH_CLAUSE", lends=True),
    PROCESSES,
    RECOMPILED,
    Way("recompiled, lending", Library.WEFT, RECOMPILED.flag, lends=True),
    Way("prebuilt, lending", Library.MPICH, PROCESSES.flag, lends=True, is_preloaded=True),
]


def _build(programs: Programs, way: Way) -> Path:
    output = programs.directory / f"imbalance{way.flag}"
    programs.directory.mkdir(parents=True, exist_ok=True)
    run_tool([*programs.compiler(way.library), way.flag, *FLAGS, str(PROGRAM), "-o", str(output)])
    return output


def _launch(session: Session, way: Way, results: Results, command: list[str]) -> str:
    launcher, layout = session.launcher, results.layout
    if way is PROCESSES:
        return launcher.run(
            way.library, layout.flattened(), True, {"OMP_NUM_THREADS": "1"}, command
        )
    # weftrun must see the setting, since it chooses the teams' size and the OpenMP runtime.
    weftrun = str(launcher.programs.prefixes[Library.WEFT] / "bin/weftrun")
    return launcher.run_command(
        [
            *["env", f"WEFT_LEND={int(way.lends)}", weftrun],
            *(["--ranks-as-threads"] if way.is_preloaded else []),
            *["-n", str(layout.processes), "-t", str(layout.threads), *command],
        ]
    )


def _sample(session: Session, way: Way, program: Path, results: Results, size: int) -> None:
    # About the same time for each size.
    steps = session.by_depth(2, 6, 12) * max(1, session.by_depth(0, 1024, 1024) // size)
    output = _launch(session, way, results, [str(program), str(size), str(steps)])
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    for metric, time in re.findall(r"^result (\S+) (\d+)$", output, re.MULTILINE):
        results.samples[way.label, size, metric].append(float(time))


def _speedup(results: Results, baseline: Way, way: Way, size: int, metric: str) -> str:
    bases, own = (results.values(each.label, size, metric) for each in (baseline, way))
    return str(Spread.of([base / time for base, time in zip(bases, own, strict=False)]) or "")


def _show(report: Report, results: Results, ways: list[Way]) -> None:
    baseline = PROCESSES if results.fits else RECOMPILED
    others = [way for way in ways if way is not baseline]
    rows = [
        [
            *metric.split("/"),
            f"{size:,}",
            results.cell(baseline.label, size, metric, lambda t: duration(t / LOOPS_PER_SAMPLE)),
            *(_speedup(results, baseline, way, size, metric) for way in others),
        ]
        for size in results.sizes
        for metric in METRICS
    ]
    header = ["Load", "Loop", "Items", "Longest loop", *(w.label for w in others)]
    caption = f"Speed-up over {baseline.label}, on {results.describe_layout()} (quartiles):"
    report.table(SECTION, caption, header, rows)


def _measure(
    session: Session, layout: Layout, sizes: list[int], programs: dict[Way, Path]
) -> Results:
    by_label = {way.label: way for way in programs}
    results = Results(layout, sizes, layout.ranks <= session.cores, list(by_label))

    def sample(label: str) -> None:
        for size in sizes:
            _sample(session, by_label[label], programs[by_label[label]], results, size)

    session.take_turns(SECTION, results, session.by_depth(1, 3, 7), sample)
    return results


def run(session: Session, report: Report) -> None:
    wanted = [way for way in WAYS if not session.only or way.label.split(",")[0] in session.only]
    if not wanted or not session.wants(SECTION):
        return
    by_flag = {way.flag: way for way in wanted}
    programs = {flag: _build(session.launcher.programs, way) for flag, way in by_flag.items()}
    sizes = session.sizes or session.by_depth([64], [32, 256], [32, 64, 256, 1024])
    for layout in session.layouts or [Layout.even(1, max(session.cores // 2 * 2, 2))]:
        fits = layout.ranks <= session.cores
        # MPICH's processes spin, so they are no baseline where cores are short.
        ways = [way for way in wanted if fits or way is not PROCESSES]
        results = _measure(session, layout, sizes, {way: programs[way.flag] for way in ways})
        _show(report, results, ways)
