"""Long messages between two ranks of a node, against the floor: a ring with no MPI around it."""

import re
import sys

from .broad_samples import Sample, Samples
from .launch import JobError
from .layout import Layout
from .programs import Library
from .report import Report
from .results import duration
from .session import Session

SECTION = "bare-ring"
LAYOUTS = {"threads": Layout.even(1, 2), "processes": Layout.even(2, 1)}
SIZES = [size << 10 for size in (8, 16, 32, 64, 128, 256, 1024)]


def _sample(session: Session, name: str, sizes: list[int]) -> Samples:
    layout = LAYOUTS[name]
    program = session.launcher.programs.program(Library.WEFT, SECTION)
    rounds = session.rounds or session.by_depth(1, 9, 27)
    command = [str(program), str(rounds), *map(str, sizes)]
    settings = {"OMP_NUM_THREADS": str(layout.threads)}
    output = session.launcher.run(Library.WEFT, layout, True, settings, command)
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    samples = Samples()
    for way, size, *times in re.findall(r"^sample (\S+) (\S+) (\S+) (\S+) (\S+)$", output, re.M):
        samples.add(Sample(name, way, size, *map(float, times)))
    return samples


def _rows(name: str, samples: Samples, sizes: list[int]) -> list[list[str]]:
    rings = sorted({each.contender for each in samples.all} - {"MPI"})
    rows = []
    for distance in samples.distances():
        for size in sizes:
            if floor := samples.compare("MPI", rings, str(size), distance):
                times = [duration(floor.time), duration(floor.peer_time), f"{1 / floor.speed:.2f}"]
                rows.append([name, distance, str(size), *times, floor.peer])
    return rows


def run(session: Session, report: Report) -> None:
    sizes = session.sizes or SIZES
    rows = []
    for name in filter(session.wants, LAYOUTS if session.cores >= 2 else []):
        session.show(f"{SECTION} between {name}\n")
        try:
            rows += _rows(name, _sample(session, name, sizes), sizes)
        except JobError as error:
            session.failures.append(f"{SECTION} between {name}")
            print(f"{name} failed: {error}", file=sys.stderr)
    header = ["Ranks", "Cores", "Bytes", "Weft", "Bare ring", "Ratio", "Its stores and pieces"]
    report.table(SECTION, "One way of a round trip, with each line written and read:", header, rows)
