"""Builds one source for processes and for threads, and runs the two in turn."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["WEFT_BUILD"])
CORES = len(os.sched_getaffinity(0))
CONFINE = str(HERE.parents[1] / "test/support/confine")
SETTINGS = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "HYDRA_IFACE": "lo",
    "OPENBLAS_NUM_THREADS": "1",
    "JOB_TIME_LIMIT": "1800",
}

Figures = dict[str, list[float]]  # each figure's value in each run


def output_of(command: list[str]) -> str:
    done = subprocess.run(
        command, env=SETTINGS | dict(os.environ), stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}failed with status {done.returncode}: {shlex.join(command)}")
    return done.stdout


def build(source: str, flags: list[str], weft_flags: list[str] | None = None) -> str:
    """Compiles with weftcc if there are `weft_flags`, else for plain MPICH."""
    site = json.loads((BUILD / "test/site.json").read_text())
    mpich = Path(site["mpich_library"])
    program = BUILD / "existing-code" / f"{source}.{'mpich' if weft_flags is None else 'weft'}"
    program.parent.mkdir(exist_ok=True)
    common = ["-O2", "-falign-functions=64", str(HERE / source), "-o", str(program), *flags]
    if weft_flags is None:
        libraries = [str(mpich), f"-Wl,-rpath,{mpich.parent}"]
        output_of([site["cc"], f"-I{site['mpich_include']}", *common, *libraries])
    else:
        output_of(["weftcc", *weft_flags, *common])
    return str(program)


def on_processes(ranks: int) -> list[str]:
    if ranks <= CORES:
        return ["mpiexec", "-bind-to", "core", "-n", str(ranks)]
    # Without this MPICH never yields its core.
    throttle = "MPIR_CVAR_CH4_PROGRESS_THROTTLE"
    return ["env", f"{throttle}=1", f"{throttle}_NO_PROGRESS_COUNT=8", "mpiexec", "-n", str(ranks)]


def on_threads(threads: int, processes: int = 1) -> list[str]:
    return ["weftrun", "-n", str(processes), "-t", str(threads)]


def interleave(commands: dict[str, list[str]], runs: int) -> dict[str, Figures]:
    """Collects the lines `name value` that each command prints, and its `wall_s`."""
    results: dict[str, Figures] = {name: {} for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            start = time.monotonic()
            lines = output_of([CONFINE, *command]).splitlines()
            for figure, value in map(str.split, [*lines, f"wall_s {time.monotonic() - start}"]):
                results[name].setdefault(figure, []).append(float(value))
    return results


def summary(values: list[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g}–{max(values):.4g})"


def print_heading(first_column: str) -> None:
    print(f"\n{CORES} cores, load average {os.getloadavg()[0]:.1f}; median (least–most)\n")
    print(f"| {first_column} | Processes | Threads | Threads ÷ processes |\n|---|--:|--:|--:|")


def print_row(title: str, results: dict[str, Figures], figure: str, divisor: int = 1) -> None:
    processes, threads = (
        [value / divisor for value in results[name][figure]] for name in ("processes", "threads")
    )
    ratio = statistics.median(threads) / statistics.median(processes)
    print(f"| {title} | {summary(processes)} | {summary(threads)} | {ratio:.3f} |", flush=True)
