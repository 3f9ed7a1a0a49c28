"""Runs prebuilt applications on an even and an uneven input, with and without lending."""

import argparse
import math
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ["WEFT_CACHE"])
CONFINE = str(HERE.parents[1] / "test/support/confine")
SETTINGS = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "HYDRA_IFACE": "lo"}


def output_of(command: list[str]) -> str:
    done = subprocess.run(
        command,
        env=SETTINGS | dict(os.environ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != 0 or "without WEFT_LEND" in done.stdout:
        sys.exit(f"{done.stdout}failed with status {done.returncode}: {shlex.join(command)}")
    return done.stdout


@dataclass(frozen=True)
class Application:
    prefix: Path
    # Writes the input of a load to the current directory, and returns the command.
    prepare: Callable[[Path, str], list[str]]
    # Finds a result and the application's own time in its output.
    pattern: str
    # A file that continues its output.
    report: str = ""


def prepare_lammps(prefix: Path, load: str) -> list[str]:
    centre = {"even": "20", "uneven": "14"}[load]
    script = ["-in", str(HERE / "droplet.lammps"), "-var", "centre", centre]
    return [f"{prefix}/bin/lmp", "-suffix", "omp", "-log", "none", "-nocite", *script]


def prepare_openmc(prefix: Path, load: str) -> list[str]:
    output_of([CONFINE, f"{prefix}/bin/python", str(HERE / "slab_openmc.py"), load])
    return [f"{prefix}/bin/openmc"]


def prepare_cp2k(prefix: Path, load: str) -> list[str]:
    """Two jobs side by side, as CP2K's farming runs them."""
    water = (HERE / "water.cp2k").read_text(encoding="utf-8")
    jobs = ""
    for job, box in enumerate({"even": (7, 7), "uneven": (9, 4)}[load]):
        Path(f"{job}.inp").write_text(f"@SET JOB {job}\n@SET BOX {box}\n{water}", encoding="utf-8")
        jobs += f"&JOB\nDIRECTORY .\nINPUT_FILE_NAME {job}.inp\nOUTPUT_FILE_NAME {job}.out\n&END\n"
    farm = f"&GLOBAL\nPROGRAM FARMING\nRUN_TYPE NONE\n&END\n&FARMING\nGROUP_SIZE 1\n{jobs}&END\n"
    Path("farm.inp").write_text(farm, encoding="utf-8")
    return [f"{prefix}/bin/cp2k.psmp", "-i", "farm.inp"]


APPLICATIONS = {
    "cp2k": Application(
        CACHE / "cp2k-package",
        prepare_cp2k,
        r"(?s)\n CP2K +1 +\S+ +\S+ +\S+ +\S+ +(?P<time>\S+).*Total energy: +(?P<result>\S+)",
        "0.out",
    ),
    "lammps": Application(
        CACHE / "lammps-package",
        prepare_lammps,
        r"(?P<result>\S+) +\S+ *\nLoop time of (?P<time>\S+)",
    ),
    "openmc": Application(
        CACHE / "openmc-package",
        prepare_openmc,
        r"(?s)Time in active batches += (?P<time>\S+).*Flux +(?P<result>\S+)",
        "tallies.out",
    ),
}


def launchers(prefix: Path, cores: int) -> dict[str, list[str]]:
    mpiexec, count = f"{prefix}/bin/mpiexec", str(cores)
    ranks = ["weftrun", "--ranks-as-threads", "-n", "1", "-t", count]
    return {
        "Processes": ["env", "OMP_NUM_THREADS=1", mpiexec, "-bind-to", "core", "-n", count],
        "One process": ["env", f"OMP_NUM_THREADS={count}", "OMP_PLACES=cores", mpiexec, "-n", "1"],
        "Lending": ["env", "WEFT_LEND=1", *ranks],
    }


def measure(application: Application, load: str, cores: int, runs: int) -> dict[str, float]:
    """The median time of each way of running it, after checking that all agree."""
    command = application.prepare(application.prefix, load)
    ways = launchers(application.prefix, cores)
    times: dict[str, list[float]] = {name: [] for name in ways}
    expected = None
    for _ in range(runs):
        for name, launcher in ways.items():
            output = output_of([CONFINE, *launcher, *command])
            if application.report:
                output += Path(application.report).read_text(encoding="utf-8")
                os.remove(application.report)
            found = re.search(application.pattern, output)
            if not found:
                sys.exit(f"{output}{command[0]} did not reach its end")
            result = float(found["result"])
            expected = result if expected is None else expected
            # Sums are taken in another order.
            if not math.isclose(result, expected, rel_tol=1e-8):
                sys.exit(f"{command[0]}: the result is {result} for '{name}', not {expected}")
            times[name].append(float(found["time"]))
    return {name: statistics.median(taken) for name, taken in times.items()}


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="./dev applications", description=__doc__)
    parser.add_argument("--cores", type=int, default=cores, help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="of each job (default: 3)")
    parser.add_argument("--cp2k", action="store_true", help="run it too; it needs glibc 2.38")
    options = parser.parse_args()
    if options.runs < 1 or not 1 <= options.cores <= cores:
        parser.error(f"the numbers must be 1 or more, and there are {cores} cores")

    print(
        "| Application | Input | MPICH processes, s | Lending against them "
        "| Against one process with all threads |\n|---|---|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name, application in APPLICATIONS.items():
            for load in ("even", "uneven") if options.cp2k or name != "cp2k" else ():
                processes, alone, lending = measure(
                    application, load, options.cores, options.runs
                ).values()
                figures = f"{processes:.3f} | {processes / lending:.2f} | {alone / lending:.2f}"
                print(f"| {name} | {load} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
