"""Runs unchanged LAMMPS on an uneven input: as processes, as OpenMP threads, and with lending."""

import argparse
import math
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["WEFT_BUILD"]) / "lending"
CONFINE = str(HERE.parents[1] / "test/support/confine")
SETTINGS = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "HYDRA_IFACE": "lo",
    "JOB_TIME_LIMIT": "1800",
    "MPICH_CXX": "clang++",
}


def output_of(command: list[str]) -> str:
    done = subprocess.run(
        command, env=SETTINGS | dict(os.environ), stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}failed with status {done.returncode}: {shlex.join(command)}")
    return done.stdout


def link(tree: Path, name: str, compiler: list[str]) -> str:
    """The same objects serve all contenders."""
    BUILD.mkdir(exist_ok=True)
    output_of([*compiler, *map(str, sorted(tree.glob("*.o"))), "-o", str(BUILD / name)])
    return str(BUILD / name)


def contenders(tree: Path, cores: int) -> dict[str, list[str]]:
    mpich_libraries = Path(shutil.which("mpicxx") or "mpicxx").resolve().parents[1] / "lib"
    plain = link(tree, "lmp-mpich", ["mpicxx", "-fopenmp", f"-Wl,-rpath,{mpich_libraries}"])
    weft = link(tree, "lmp-weft", ["weft++", "--ranks-as-threads"])
    threaded = ["-suffix", "omp"]
    processes = ["env", "OMP_NUM_THREADS=1", "mpiexec", "-bind-to", "core", "-n", str(cores), plain]
    one_process = ["env", f"OMP_NUM_THREADS={cores}", "OMP_PLACES=cores", "mpiexec", "-n", "1"]
    ranks = ["weftrun", "-n", "1", "-t", str(cores), weft, *threaded]
    return {
        f"{cores} processes": processes,
        f"{cores} processes, with the OpenMP package's styles": [*processes, *threaded],
        f"1 process of {cores} threads": [*one_process, plain, *threaded],
        f"{cores} ranks as threads": ["env", "WEFT_LEND=0", *ranks],
        f"{cores} ranks as threads, with `WEFT_LEND=1`": ["env", "WEFT_LEND=1", *ranks],
    }


def simulate(command: list[str], source: Path, steps: int) -> tuple[float, float]:
    """LAMMPS's own time for its steps, and the potential energy after them."""
    arguments = ["-in", str(source), "-var", "steps", str(steps), "-log", "none", "-nocite"]
    output = output_of([CONFINE, *command, *arguments])
    found = re.search(rf"^ *{steps} +(\S+) +\S+ *\nLoop time of (\S+)", output, re.MULTILINE)
    if not found:
        sys.exit(f"{output}lammps: the run did not reach step {steps}")
    return float(found[2]), float(found[1])


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="./dev lammps", description=__doc__)
    parser.add_argument("--cores", type=int, default=cores, help="default: all")
    parser.add_argument("--steps", type=int, default=200, help="default: 200")
    parser.add_argument("--runs", type=int, default=5, help="of each contender (default: 5)")
    options = parser.parse_args()
    if min(options.steps, options.runs) < 1 or not 1 <= options.cores <= cores:
        parser.error(f"the numbers must be 1 or more, and there are {cores} cores")

    tree = Path(output_of([str(HERE / "build-lammps")]).strip())
    commands = contenders(tree, options.cores)
    times: dict[str, list[float]] = {name: [] for name in commands}
    expected = None
    for _ in range(options.runs):
        for name, command in commands.items():
            time, energy = simulate(command, HERE / "droplet.in", options.steps)
            expected = energy if expected is None else expected
            # Forces are summed in another order, and the difference grows with the steps.
            if not math.isclose(energy, expected, rel_tol=1e-8 if options.steps <= 300 else 1e-2):
                sys.exit(f"lammps: the energy is {energy} on {name}, not {expected}")
            times[name].append(time)

    print(f"All agree on a potential energy of {expected:.8g} for each atom.\n")
    print("| LAMMPS runs as | Seconds, median (least–most) | Speed-up |\n|---|--:|--:|")
    baseline = statistics.median(next(iter(times.values())))
    for name, taken in times.items():
        median = statistics.median(taken)
        spread = f"{median:.3f} ({min(taken):.3f}–{max(taken):.3f})"
        print(f"| {name} | {spread} | {baseline / median:.2f} |")


if __name__ == "__main__":
    main()
