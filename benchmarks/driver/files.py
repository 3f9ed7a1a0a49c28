"""MPI-IO in the patterns of IOR, against the fastest peer."""

import re
import tempfile

from .contenders import MPICH, ON_PREBUILT, WEFT
from .launch import JobError
from .layout import Layout
from .report import Report
from .results import Results, byte_count, duration
from .session import Session

SECTION = "files"
PATTERNS = ("segmented", "strided", "independent")
METRICS = [f"{pattern}-{verb}" for pattern in PATTERNS for verb in ("write", "read")]


def _measure(session: Session, ranks: int, sizes: list[int], path: str) -> Results:
    libraries = {each.label: each.library for each in session.among(ON_PREBUILT)}
    results = Results(Layout.even(ranks, 1), sizes, ranks <= session.cores, list(libraries))
    command = session.launcher.programs.command(MPICH.library, SECTION)
    command += [path, *map(str, [session.by_depth(2, 1000, 4000), *sizes])]

    def sample(label: str) -> None:
        launcher = session.launcher.for_prebuilt(libraries[label], ranks, results.fits)
        output = session.launcher.run_command([*launcher, *command])
        if output.count("checked") != ranks:
            raise JobError("the program did not reach its end", output)
        for size, metric, time in re.findall(r"^result (\d+) (\S+) (\d+)$", output, re.MULTILINE):
            results.samples[label, int(size), metric].append(float(time))

    session.take_turns(SECTION, results, session.by_depth(1, 3, 7), sample)
    return results


def _speed(results: Results, size: int, metric: str) -> str:
    peer = results.fastest_but(WEFT.label, size, metric)
    speed = results.ratio(peer, WEFT.label, size, metric) if peer else None
    return f"{speed.median:.2f}×" if speed else results.cell(WEFT.label, size, metric, duration)


def run(session: Session, report: Report) -> None:
    if session.launcher.template or not session.wants(SECTION):
        return
    sizes = session.sizes or [512, 4 << 10, 32 << 10, 256 << 10, 4 << 20]
    for ranks in [layout.ranks for layout in session.layouts or []] or [session.cores]:
        with tempfile.TemporaryDirectory() as directory:
            results = _measure(session, ranks, sizes, f"{directory}/shared")
        rows = [[metric, *(_speed(results, size, metric) for size in sizes)] for metric in METRICS]
        caption = f"Speed against the fastest peer on {ranks} ranks, by the bytes of a call:"
        report.table(SECTION, caption, ["Pattern", *map(byte_count, sizes)], rows)
