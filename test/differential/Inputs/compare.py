"""Runs random programs on processes of plain MPICH and on Weft, and compares their journals."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

REFERENCE_SETTINGS = [
    # Otherwise MPICH only spins, which is slow with more processes than cores.
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE=1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=20",
    # Its ring truncates messages when the ranks use different datatypes.
    "MPIR_CVAR_ALLGATHERV_INTRA_ALGORITHM=brucks",
    # Its other algorithms can hang.
    "MPIR_CVAR_GATHER_INTER_ALGORITHM=linear",
    "MPIR_CVAR_SCATTER_INTER_ALGORITHM=linear",
]


class MismatchError(Exception):
    pass


def run(launcher: str, teams: list[list[str]], ranks: int, arguments: list[str]) -> list[list[str]]:
    """Returns each rank's journal."""
    with tempfile.TemporaryDirectory() as directory:
        command = shlex.split(launcher)
        for team in teams:
            command += [*team, directory, *arguments, ":"]
        job = subprocess.run(command[:-1], capture_output=True, text=True, errors="replace")
        paths = [Path(directory, str(rank)) for rank in range(ranks)]
        journals = [path.read_text().splitlines() if path.exists() else [] for path in paths]
    last = [journal[-1] if journal else "not started" for journal in journals]
    if job.returncode or not all(line.startswith("end") for line in last):
        places = "".join(f"  rank {rank}: {line}\n" for rank, line in enumerate(last))
        output = (job.stdout + job.stderr)[:3000]
        raise MismatchError(f"exits with {job.returncode} after\n{places}{output}")
    return journals


def compare(expected: list[list[str]], actual: list[list[str]]) -> None:
    differences = []
    for rank, journals in enumerate(zip(expected, actual, strict=True)):
        for wanted, got in zip_longest(*journals):
            if wanted != got:
                differences.append(f"  rank {rank}, MPICH: {wanted}\n  rank {rank},  Weft: {got}\n")
                break
    if differences:
        raise MismatchError("differs\n" + "".join(differences))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--mpiexec", "--weftrun", "--processes", "--threads"):
        parser.add_argument(name, required=True)
    parser.add_argument("--seeds", required=True, metavar="FIRST-LAST")
    parser.add_argument("--steps", default="", metavar="KIND,...", help="skip the other steps")
    parser.add_argument("layouts", nargs="+", help="team sizes, such as 3+1")
    options = parser.parse_args()
    arguments = [*options.seeds.split("-"), *filter(None, options.steps.split(","))]
    mpiexec = shlex.join(["env", *REFERENCE_SETTINGS]) + " " + options.mpiexec

    references: dict[int, list[list[str]]] = {}
    for layout in options.layouts:
        sizes = layout.split("+")
        ranks = sum(map(int, sizes))
        running = f"{ranks} processes"
        try:
            if ranks not in references:
                processes = [["-n", str(ranks), options.processes]]
                references[ranks] = run(mpiexec, processes, ranks, arguments)
            running = f"layout {layout}"
            teams = [["-n", "1", "-t", size, options.threads] for size in sizes]
            compare(references[ranks], run(options.weftrun, teams, ranks, arguments))
            print(f"{running} agrees in {sum(map(len, references[ranks]))} observations")
        except MismatchError as error:
            print(f"{running} {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
