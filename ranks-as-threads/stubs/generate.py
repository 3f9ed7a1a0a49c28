"""Writes the stubs through which a rank reaches MPI: one for each function that Weft's engine or
the MPI library exports."""

import argparse
import re
import subprocess
from pathlib import Path

NOTICE = "// Generated from mpi.h and the libraries' symbols. Do not edit.\n"
# MPIR_Err_* serve MPICH alone, and one of them is variadic.
NAME = re.compile(r"(?!MPIR_Err_)P?MPI[XIR]?_\w+|ompx_mpi_\w+")
PROTOTYPE = re.compile(r"^(\w+) \*? ?P?(MPIX?_\w+)\(([^()]*)\)", re.MULTILINE)
# No function that mpi.h leaves out has more arguments.
UNDECLARED = ("Word", 6)


def exported_functions(nm: str, library: str) -> set[str]:
    listing = subprocess.check_output([nm, "--dynamic", "--defined-only", library], text=True)
    return set(filter(NAME.fullmatch, re.findall(r"^\w+ [TW] (\w+)", listing, re.MULTILINE)))


def signatures(headers: list[Path]) -> dict[str, tuple[str, int]]:
    """Each function's result, and how many arguments it has."""
    found = PROTOTYPE.findall("".join(header.read_text() for header in headers))
    return {
        name: ("double" if result == "double" else "Word", listed.count(",") + (listed != "void"))
        for result, name, listed in found
    }


def stub(name: str, number: int, result: str, count: int) -> str:
    parameters = ", ".join(f"Word a{index}" for index in range(count))
    arguments = "".join(f", a{index}" for index in range(count))
    return (
        f"WEFT_EXPORT {result} {name}({parameters}) "
        f"{{ return call<{result}>({number}{arguments}); }}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("nm", "engine", "mpich"):
        parser.add_argument(name)
    for name in ("include_dir", "newer_mpi", "output_dir"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()

    in_engine = exported_functions(given.nm, given.engine)
    in_mpich = exported_functions(given.nm, given.mpich) - in_engine
    # MPI_Send is another name of PMPI_Send.
    aliases = {name for each in (in_engine, in_mpich) for name in each if "P" + name in each}
    own = sorted(in_engine - aliases)
    names = [*own, *sorted(in_mpich - aliases)]
    known = signatures([*sorted(given.include_dir.glob("mpi*.h")), given.newer_mpi])
    listed = "".join(f'\n  "{name}\\0"' for name in names)
    files = {
        "stub_lists.h": "#pragma once\nnamespace weft::ranks {\n"
        f"inline constexpr int engine_functions = {len(own)}, all_functions = {len(names)};\n"
        f"inline constexpr char function_names[] ={listed};\n}}\n",
        "mpi_stubs.cpp": '#include "stubs/stubs.h"\nusing namespace weft::ranks;\n'
        + "".join(
            stub(name, number, *known.get(name.removeprefix("P"), UNDECLARED))
            for number, name in enumerate(names)
        )
        + "".join(
            f'WEFT_EXPORT decltype(P{name}) {name} __attribute__((alias("P{name}")));\n'
            for name in sorted(aliases)
        ),
    }
    given.output_dir.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        # An unchanged file keeps its time, so that nothing is rebuilt.
        path = given.output_dir / name
        if not path.exists() or path.read_text() != NOTICE + text:
            path.write_text(NOTICE + text)


if __name__ == "__main__":
    main()
