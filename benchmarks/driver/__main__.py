"""The command line of ./dev bench."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from . import (
    application_studies,
    bare_ring,
    broad,
    contenders,
    crowded,
    files,
    growth,
    lending,
    osu,
    simulation,
    single,
    start_up,
    targets,
)
from .launch import Launcher
from .layout import Layout, cores
from .papers import fair_chance, lock_granularity, matching_benchmarks, mpi_x_threads
from .programs import SOURCE, BuildError, Library, Programs
from .report import Report, describe_machine
from .session import Depth, Session

T = TypeVar("T")
PAGES = [*SOURCE.glob("docs/*.md"), SOURCE / "README.md"]

EXPERIMENTS: dict[str, Callable[[Session, Report], None]] = {
    "broad": broad.run,
    "targets": targets.run,
    "bare-ring": bare_ring.run,
    "ways-in": broad.run_ways_in,
    "start-up": start_up.run,
    "applications": application_studies.against_peers,
    "files": files.run,
    "mpi-x-threads": mpi_x_threads.run,
    "fair-chance": fair_chance.run,
    "matching-benchmarks": matching_benchmarks.run,
    "osu": osu.run,
    "growth": growth.run,
    "crowded": crowded.run,
    "simulation": simulation.run,
    "lending": lending.run,
    "lending-applications": application_studies.with_lending,
    "lock-granularity": lock_granularity.run,  # last, because its builds take minutes
}


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    def parse_list(text: str) -> list[T]:
        try:
            return [parse(item) for item in text.split(",")]
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_list


def size(text: str) -> int:
    scale = {"K": 1 << 10, "M": 1 << 20}.get(text[-1:], 1)
    digits = text[:-1] if scale > 1 else text
    if not digits.isdecimal():
        raise ValueError(f"'{text}' is not a size such as 8, 4K or 1M")
    return int(digits) * scale


def option(text: str) -> tuple[str, int]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"'{text}' is not NAME=VALUE")
    return name, size(value)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Runs benchmarks beside their baselines; see docs/performance.md.",
        epilog=f"Experiments: {', '.join(EXPERIMENTS)}. Cases: {', '.join(contenders.OF_CASE)}.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="experiments or cases (default: broad targets)")
    add("--layouts", type=list_of(Layout.parse), help="processes x threads, such as 1x8,2x4,2+1+1")
    add("--sizes", type=list_of(size), help="such as 8,4K,1M")
    add("--rounds", type=positive, help="runs of each contender")
    add("--only", type=list_of(str), metavar="CONTENDERS", help="such as clause,native")
    add("--studies", type=list_of(str), help="only the parts whose names begin so")
    add("--set", type=list_of(option), default=[], metavar="OPTIONS", help="such as window=64")
    add("--cases", default="", metavar="PATTERN", help="of broad, such as '^(bcast|reduce)/8K'")
    add("--reuse", type=Path, metavar="DIRECTORY", help="take broad's peers from these results")
    add("--against", type=Path, metavar="BUILD", help="also run this other build of Weft")
    add("--prepare", action="store_true", help="build the programs, and run nothing")
    add("--counters", action="store_true", help="also show a case's counters")
    add("--launcher", metavar="COMMAND", help="such as 'srun -n {processes} -c {threads}'")
    add("--cores", type=positive, help="how many the launcher has (default: this machine's)")
    add("--open-mpi", type=Path, metavar="PREFIX", help="default: openmpi in Weft's cache")
    add("--time-limit", type=positive, default=300, metavar="SECONDS", help="for each job")
    add("--output", type=Path, metavar="DIRECTORY", help="default: bench/results in the build")
    add("--verbose", action="store_true", help="print each job's command")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--programs", type=Path, help=argparse.SUPPRESS)
    depth = parser.add_mutually_exclusive_group().add_argument
    depth("--brief", action="store_true", help="fewer rounds, sizes and layouts")
    depth("--smoke", action="store_true", help="two iterations of each, to see that it works")
    depth("--publish", action="store_true", help="run all in brief, and rewrite the docs' figures")
    arguments = parser.parse_args()

    for name in arguments.names:
        if name not in EXPERIMENTS and name not in contenders.OF_CASE:
            parser.error(f"there is no '{name}'. {parser.epilog}")
    published = [name for name in EXPERIMENTS if name != "osu"]
    usual = published if arguments.publish else ["broad", "targets"]
    arguments.names = arguments.names or usual
    if "targets" in arguments.names and (arguments.layouts or arguments.sizes):
        parser.error("the targets fix their layouts and sizes; name a case or another experiment")
    if arguments.publish and (
        arguments.studies or arguments.only or arguments.cases or arguments.reuse
    ):
        parser.error(
            "--publish needs whole experiments, without --only, --studies, --cases or --reuse"
        )
    return arguments


def start_session(arguments: argparse.Namespace) -> Session:
    build = arguments.build.resolve()
    given = {Library.OPEN_MPI: arguments.open_mpi, Library.OLDER: arguments.against}
    programs = Programs(build, arguments.programs or build / "bench", given)
    output = (arguments.output or build / "bench/results").resolve()
    output.mkdir(parents=True, exist_ok=True)
    brief = arguments.brief or arguments.publish
    return Session(
        launcher=Launcher(programs, arguments.launcher, arguments.time_limit, arguments.verbose),
        output=output,
        cores=arguments.cores or len(cores()),
        depth=Depth.SMOKE if arguments.smoke else Depth.BRIEF if brief else Depth.FULL,
        rounds=arguments.rounds,
        layouts=arguments.layouts,
        sizes=arguments.sizes,
        options=dict(arguments.set),
        only=arguments.only,
        studies=arguments.studies,
        cases=arguments.cases,
        reuse=arguments.reuse,
    )


def main() -> int:
    arguments = parse_arguments()
    session = start_session(arguments)
    if arguments.prepare:
        programs = session.launcher.programs
        extra = ["start", "solver"] if "targets" in arguments.names else []
        for library in programs.prefixes:
            for name in [*arguments.names, *extra]:
                if name == "broad" or library not in (Library.INTEL_MPI, Library.MVAPICH):
                    programs.program(library, name)
        return 0
    report = Report(session.output)
    report.text("machine", f"Measured on: {describe_machine(session.cores)}.")
    try:
        for name in arguments.names:
            if name in EXPERIMENTS:
                EXPERIMENTS[name](session, report)
            else:
                single.run(session, report, name, arguments.counters)
            if arguments.publish:
                report.publish([page for page in PAGES if page.exists()], SOURCE / "docs/plots")
    finally:
        session.write_samples()
        report.write()
    if not session.ran:
        sys.exit("bench: nothing ran: no study or contender matches the arguments")
    print(f"\nTables, CSV files and plots are in {session.output}")
    for failure in session.failures:
        print(f"bench: failed: {failure}", file=sys.stderr)
    return 1 if session.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BuildError, OSError) as problem:
        sys.exit(f"bench: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)
