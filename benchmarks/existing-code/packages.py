"""Runs unchanged packages from conda-forge as 1 x 4 and 2 x 2 threads and as 4 processes, and lists
what differs."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import comparison as compare

INPUTS = compare.HERE / "packages"
CACHE = Path(os.environ["WEFT_CACHE"])
PREFIX = CACHE / "packages"
SOLVERS = {
    "petsc": ["-lpetsc"],
    "hypre": ["-lHYPRE"],
    "scalapack": ["-lscalapack"],
    "fftw": ["-lfftw3_mpi", "-lfftw3"],
}


def on_threads(threads: int, processes: int = 1) -> list[str]:
    return [*compare.on_threads(threads, processes), "--ranks-as-threads"]


LAYOUTS = {"1 x 4": on_threads(4), "2 x 2": on_threads(2, 2)}


def lines_of(command: list[str], limit: int) -> set[str]:
    settings = compare.SETTINGS | {"JOB_TIME_LIMIT": str(limit)} | dict(os.environ)
    done = subprocess.run(
        [compare.CONFINE, *command], env=settings, stdout=subprocess.PIPE, text=True, check=False
    )
    return {*done.stdout.splitlines(), f"status {done.returncode}"}


def agree(title: str, reference: list[str], jobs: dict[str, list[str]], limit: int) -> bool:
    expected = lines_of(reference, limit)
    same = "status 0" in expected and len(expected) > 1
    if not same:
        print(f"{title} fails as processes: {sorted(expected)}")
    for name, command in jobs.items():
        found = lines_of(command, limit)
        print(f"{title}, {name}: {'same' if found == expected else 'DIFFERS'}", flush=True)
        for line in sorted(found ^ expected):
            print(f"  {'threads' if line in found else 'processes'}: {line}")
        same &= found == expected
    return same


def in_layouts(program: list[str]) -> dict[str, list[str]]:
    return {name: [*launcher, *program] for name, launcher in LAYOUTS.items()}


def check_solver(name: str, options: argparse.Namespace) -> bool:
    libraries = PREFIX / "lib"
    flags = [f"-I{PREFIX}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", *SOLVERS[name]]
    flags.append(f"-Wl,-rpath-link,{libraries}")
    (compare.BUILD / "existing-code/packages").mkdir(parents=True, exist_ok=True)
    prebuilt = compare.build(f"packages/{name}.c", flags)
    recompiled = compare.build(f"packages/{name}.c", flags, ["--ranks-as-threads"])
    jobs = in_layouts([prebuilt]) | {"2 x 2, recompiled": [*compare.on_threads(2, 2), recompiled]}
    return agree(name, [*compare.on_processes(4), prebuilt], jobs, options.limit)


def lammps(cells: int, steps: int, memory: str = "true") -> list[str]:
    variables = {"cells": cells, "steps": steps, "memory": memory}
    words = [word for name, value in variables.items() for word in ("-var", name, str(value))]
    return [
        str(CACHE / "lammps-package/bin/lmp"),
        "-log",
        "none",
        "-in",
        f"{INPUTS}/melt.lammps",
        *words,
    ]


def lammps_processes(ranks: int) -> list[str]:
    """With the launcher of the MPICH that LAMMPS was installed with."""
    own = str(CACHE / "lammps-package/bin/mpiexec")
    return [own if word == "mpiexec" else word for word in compare.on_processes(ranks)]


def only(pattern: str, command: list[str]) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", '"$@" | grep -E "$0"', pattern, *command]


def check_lammps(_: str, options: argparse.Namespace) -> bool:
    program, results = lammps(6, 50), "^(energy|pressure) "
    jobs = {name: only(results, job) for name, job in in_layouts(program).items()}
    return agree("lammps", only(results, [*lammps_processes(4), *program]), jobs, options.limit)


def measure_lammps(part: str, options: argparse.Namespace) -> bool:
    if part == "lammps-memory":
        ranks, program, runs = 64, lammps(12, 0, str(INPUTS / "pss")), 1
        title, figure, divisor = "64: MiB per rank (PSS)", "pss_mib", ranks
    else:
        ranks, program, runs = 2, lammps(12, 300), options.runs
        title, figure, divisor = "2: launch to exit, s", "wall_s", 1
    launchers = {"processes": lammps_processes(ranks), "threads": on_threads(ranks)}
    jobs = {name: only("^(energy|pss_mib) ", [*each, *program]) for name, each in launchers.items()}
    compare.print_heading("LAMMPS's ranks")
    compare.print_row(title, compare.interleave(jobs, runs), figure, divisor)
    return True


def check_mpi4py(_: str, options: argparse.Namespace) -> bool:
    fetch = [sys.executable, str(compare.HERE.parents[1] / "tools/fetch_source.py"), "mpi4py"]
    tests = Path(compare.output_of(fetch).strip()) / "test"
    os.environ["PYTHONPATH"] = str(tests)
    os.environ["WITHOUT_NUMPY"] = "1" if options.without_numpy else ""
    same = True
    for modules in options.modules or sorted(path.stem for path in tests.glob("test_*.py")):
        program = [f"{PREFIX}/bin/python", "-B", f"{INPUTS}/run_mpi4py.py", *modules.split(",")]
        reference = [*compare.on_processes(4), *program]
        same &= agree(f"mpi4py {modules}", reference, in_layouts(program), options.limit)
    return same


def check_fenicsx(_: str, options: argparse.Namespace) -> bool:
    # It compiles each form with its environment's compiler, and keeps the result in a folder.
    prefix = CACHE / "fenicsx-package"
    forms = compare.BUILD / "existing-code/forms"
    program = [f"{prefix}/bin/python", "-B", f"{INPUTS}/poisson.py", str(forms)]
    os.environ["CC"] = f"{prefix}/bin/gcc"
    reference = [*compare.on_processes(4), *program]
    return agree("fenicsx", reference, in_layouts(program), options.limit)


PARTS: dict[str, Callable[[str, argparse.Namespace], bool]] = {
    **dict.fromkeys(SOLVERS, check_solver),
    "lammps": check_lammps,
    "lammps-time": measure_lammps,
    "lammps-memory": measure_lammps,
    "mpi4py": check_mpi4py,
    "fenicsx": check_fenicsx,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev packages", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--modules", nargs="+", help="of mpi4py's suite; commas join them in a job")
    parser.add_argument("--without-numpy", action="store_true", help="shortens mpi4py's suite")
    parser.add_argument("--runs", type=int, default=3, help="for lammps-time")
    parser.add_argument("--limit", type=int, default=600, help="seconds for each job")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    verdicts = [PARTS[part](part, options) for part in options.parts or PARTS]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
