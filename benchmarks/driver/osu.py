"""The OSU micro-benchmarks as MVAPICH's package ships them: the same binaries for everyone."""

import re
import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from .launch import JobError
from .layout import Layout
from .programs import BuildError, Library, run_tool
from .report import Report
from .results import byte_count, duration
from .session import Session

# Open MPI has another ABI, and so cannot run them.
FIELD = {
    "Weft": Library.WEFT,
    "MPICH": Library.MPICH,
    "Intel MPI": Library.INTEL_MPI,
    "MVAPICH": Library.MVAPICH,
}
PROGRAMS = (
    "pt2pt/osu_latency",
    "collective/osu_allreduce",
    "collective/osu_bcast",
    "collective/osu_alltoall",
    "one-sided/osu_put_latency",
)
SIZES = (8, 1 << 10, 1 << 15, 1 << 20)


def _with_usual_names(session: Session, name: str) -> Path:
    """A copy that asks for libmpi.so.12, as programs for MPICH's ABI do, and has no run path."""
    programs = session.launcher.programs
    mvapich = programs.prefixes[Library.MVAPICH]
    copy = programs.directory / Path(name).name
    programs.directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(mvapich / "libexec/osu-micro-benchmarks/mpi" / name, copy)
    for change in (["--replace-needed", "libmpi.so.0", "libmpi.so.12"], ["--remove-rpath"]):
        run_tool([str(mvapich / "bin/patchelf"), *change, str(copy)])
    return copy


def _launch(session: Session, library: Library, name: str, copy: Path) -> str:
    prefix = session.launcher.programs.prefixes[library]
    options = ["-m", f"{SIZES[0]}:{SIZES[-1]}", "-i", str(session.by_depth(2, 200, 1000))]
    if library is Library.WEFT:
        weftrun = [str(prefix / "bin/weftrun"), "--ranks-as-threads", "-t", "2"]
        return session.launcher.run_command([*weftrun, str(copy), *options])
    original = prefix / "libexec/osu-micro-benchmarks/mpi" / name
    command = [str(original if library is Library.MVAPICH else copy), *options]
    settings = {"LD_LIBRARY_PATH": str(prefix / "lib")}
    return session.launcher.run(library, Layout.even(2, 1), True, settings, command)


def run(session: Session, report: Report) -> None:
    if not session.has(Library.MVAPICH):
        raise BuildError("osu needs the peers (./dev bench-peers), and runs without --launcher")
    field = [label for label, library in FIELD.items() if session.has(library)]
    rows = []
    for name in (name for name in PROGRAMS if session.wants(Path(name).name)):
        session.show(f"{name}\n")
        copy = _with_usual_names(session, name)
        times: dict[tuple[str, int], list[float]] = defaultdict(list)
        for index in range(session.rounds or session.by_depth(1, 3, 7)):
            for label in field[:: -1 if index % 2 else 1]:
                try:
                    output = _launch(session, FIELD[label], name, copy)
                except JobError as error:
                    session.failures.append(f"{name}, {label}: {error}")
                    continue
                for size, microseconds in re.findall(r"^(\d+) +([\d.]+)$", output, re.MULTILINE):
                    times[label, int(size)].append(1e3 * float(microseconds))
        for size in SIZES:
            taken = (times[label, size] for label in field)
            cells = [duration(statistics.median(each)) if each else "failed" for each in taken]
            rows.append([copy.name, byte_count(size), *cells])
    caption = "OSU's times on two cores, near and far together, with Weft's ranks as threads:"
    report.table("osu", caption, ["Program", "Size", *field], rows)
