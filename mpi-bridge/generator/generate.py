"""Writes the bridge's entry points from mpi.h, api/functions.txt and host/forwarding.txt."""

import argparse
import sys
from pathlib import Path

from emit import dispatch_header, entry_points, support_table
from forwarding import Forwarding, forwarding_header, mpich_header
from prototypes import Function, missing_from_mpi_3, read_prototypes
from treatments import Treatment, read_table, unlisted

BRIDGE = Path(__file__).resolve().parents[1]


def write_if_changed(path: Path, text: str) -> None:
    """Leaves the file's time alone if nothing changed, so that nothing is rebuilt."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def with_defaults(
    functions: dict[str, Function], table: dict[str, Treatment]
) -> dict[str, Treatment]:
    """Refuses what a later MPICH has added, so that nothing falls through."""
    return table | dict.fromkeys(unlisted(functions, table), Treatment.REFUSED)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include_dir", type=Path, help="the directory of MPICH's mpi.h")
    parser.add_argument("--table", type=Path, default=BRIDGE / "api/functions.txt")
    parser.add_argument("--sources", type=Path, help="write the C++ files into this directory")
    parser.add_argument("--mpi-4", type=Path, help="MPICH 4's source, if mpi.h is of MPI 3.1")
    parser.add_argument("--docs", action="store_true", help="print the support table")
    parser.add_argument("--check", action="store_true", help="fail if the table lacks a function")
    arguments = parser.parse_args()

    functions = read_prototypes(arguments.include_dir)
    added = missing_from_mpi_3(functions, arguments.mpi_4) if arguments.mpi_4 else {}
    if added:
        # MPICH 3 declares these without C linkage.
        functions = {k: v for k, v in functions.items() if not k.startswith("MPIX_Grequest_")}
    functions |= added
    table = read_table(arguments.table)
    if arguments.check and (missing := unlisted(functions, table)):
        print(f"missing from {arguments.table.name}: {' '.join(missing)}", file=sys.stderr)
        return 1
    table = with_defaults(functions, table)
    if arguments.docs:
        print(support_table(functions, table), end="")
    if arguments.sources:
        forwarding = Forwarding(BRIDGE / "host/forwarding.txt")
        for name, text in {
            "mpich_functions.h": mpich_header(functions, added),
            "forwarding.h": forwarding_header(functions, forwarding),
            "api_functions.h": dispatch_header(functions, table),
            "entry_points.cpp": entry_points(functions, table, forwarding),
        }.items():
            write_if_changed(arguments.sources / name, text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
