"""From launch to exit of the least prebuilt program, in each language."""

import time

from .contenders import INTEL_MPI, MPICH, WEFT
from .launch import JobError
from .layout import Layout
from .report import Report
from .results import Results, duration
from .session import Session

SECTION = "start-up"
# MVAPICH's library has another name, so MPICH's would be loaded beside it, and be timed too.
FIELD = [MPICH, WEFT, INTEL_MPI]
PROGRAMS = {"C": "start", "C++": "start-c++", "Fortran": "start-fortran", "Python": "start-python"}


def _measure(session: Session, program: str, ranks: int) -> Results:
    libraries = {each.label: each.library for each in session.among(FIELD)}
    results = Results(Layout.even(ranks, 1), [0], ranks <= session.cores, list(libraries))
    command = session.launcher.programs.command(MPICH.library, program)

    def sample(label: str) -> None:
        launcher = session.launcher.for_prebuilt(libraries[label], ranks, results.fits)
        start = time.monotonic_ns()
        output = session.launcher.run_command([*launcher, *command])
        results.samples[label, 0, "time"].append(time.monotonic_ns() - start)
        if output.count(f"one of {ranks} ranks") != ranks:
            raise JobError("not every rank reached the end", output)

    session.take_turns(program, results, session.by_depth(1, 3, 9), sample)
    return results


def run(session: Session, report: Report) -> None:
    if session.launcher.template:
        return
    labels = [each.label for each in session.among(FIELD)]
    for ranks in [layout.ranks for layout in session.layouts or []] or [session.cores]:
        rows = []
        for language, program in PROGRAMS.items():
            if session.wants(language.lower()) and session.launcher.programs.can_make(program):
                results = _measure(session, program, ranks)
                times = [results.cell(label, 0, show=duration) for label in labels]
                rows.append(
                    [language, *times, str(results.ratio(WEFT.label, MPICH.label, 0) or "")]
                )
        caption = f"From launch to exit of a prebuilt program, on {ranks} ranks:"
        report.table(SECTION, caption, ["Language", *labels, "Weft ÷ MPICH"], rows)
