"""Writes the stubs through which a rank reaches the host: one for each function that MPICH,
libweft and libomp export."""

import argparse
import re
import subprocess
from pathlib import Path

NOTICE = "// Generated from mpi.h and the host's libraries. Do not edit.\n"
MPI_NAME = re.compile(r"P?MPI[XIR]?_\w+|ompx_mpi_\w+")
OPENMP_NAME = re.compile(r"(__kmpc?|kmpc?|omp[cx]?|llvm_omp|G?OMP[X]?|KMP)_\w+")
PROTOTYPE = re.compile(r"^int P(MPIX?_\w+)\(([^()]*)\)", re.MULTILINE)
# In the order that host_address expects.
VARIABLES = ["MPI_UNWEIGHTED", "MPI_WEIGHTS_EMPTY", "MPI_T_PVAR_ALL_HANDLES"]
TRANSLATIONS = {
    "as_rank": re.compile(r"^MPIX?_\w+_(function(_[cx])?|fn)\b"),
    "host_address": re.compile(r"weights\[\]$|^MPI_T_pvar_handle \w"),
}
# Its callbacks, which mpi.h does not declare, stand in for the user's.
UNDECLARED = {"MPII_Keyval_set_proxy": ["", "as_rank", "as_rank"]}


def exported_functions(nm: str, libraries: list[str], pattern: re.Pattern[str]) -> list[str]:
    listing = subprocess.check_output([nm, "--dynamic", "--defined-only", *libraries], text=True)
    names = re.findall(r"^\w+ [TW] (\w+)", listing, re.MULTILINE)
    return sorted({name for name in names if pattern.fullmatch(name)})


def translation_of(parameter: str) -> str:
    return next((name for name, kind in TRANSLATIONS.items() if kind.search(parameter.strip())), "")


def translated_functions(include_dir: Path) -> dict[str, list[str]]:
    """For each function that has any, what must be applied to each argument."""
    text = "".join(header.read_text() for header in sorted(include_dir.glob("mpi*.h")))
    functions = dict(UNDECLARED)
    for name, parameters in PROTOTYPE.findall(text):
        translations = [translation_of(each) for each in parameters.split(",")]
        if any(translations):
            functions[name] = functions["P" + name] = translations
    return functions


def translating_function(name: str, number: int, translations: list[str]) -> str:
    """Every argument is an integer or a pointer, and so takes the place of a pointer."""
    parameters = ", ".join(f"void *a{index}" for index in range(len(translations)))
    arguments = ", ".join(f"{each}(a{index})" for index, each in enumerate(translations))
    return (
        f"WEFT_EXPORT int {name}({parameters}) {{\n"
        f"  void *function = this_thread().mpi ? this_thread().mpi[{number}]"
        f" : weft_find_function({number});\n"
        f"  return reinterpret_cast<decltype(&{name})>(function)({arguments});\n}}\n"
    )


def mpi_stubs(names: list[str], translated: dict[str, list[str]]) -> str:
    return "".join(
        translating_function(name, number, translated[name])
        if name in translated
        else f"WEFT_MPI_STUB({name}, {number})\n"
        for number, name in enumerate(names)
    )


def stubs(macro: str, names: list[str], first: int) -> str:
    return "".join(f"{macro}({name}, {number})\n" for number, name in enumerate(names, first))


def lists(mpi: list[str], openmp: list[str], watched: list[list[str]]) -> str:
    names = "".join(f'\n  "{name}\\0"' for name in [*mpi, *openmp, *VARIABLES])
    entries = "".join(f" X({name}, {effect})" for name, effect in watched)
    return (
        "#pragma once\nnamespace weft::ranks {\n"
        f"inline constexpr int mpi_end = {len(mpi)}, openmp_end = {len(mpi) + len(openmp)};\n"
        f"inline constexpr char function_names[] ={names};\n}}\n"
        f"#define WEFT_WATCHED_FUNCTIONS(X){entries}\n"
    )


def read_watched(path: Path) -> list[list[str]]:
    lines = (line.partition("#")[0].split() for line in path.read_text().splitlines())
    return [words for words in lines if words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("nm", "mpich", "libweft", "libomp"):
        parser.add_argument(name)
    for name in ("include_dir", "watched", "output_dir"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()

    mpi = exported_functions(given.nm, [given.mpich, given.libweft], MPI_NAME)
    openmp = sorted(set(exported_functions(given.nm, [given.libomp], OPENMP_NAME)) - set(mpi))
    watched = read_watched(given.watched)
    head = '#include "mpi/calls.h"\n#include "mpi/stubs.h"\n'
    files = {
        "stub_lists.h": lists(mpi, openmp, watched),
        "mpi_stubs.cpp": f'{head}#include "libc/program.h"\nusing namespace weft::ranks;\n'
        + mpi_stubs(mpi, translated_functions(given.include_dir))
        + stubs("WEFT_WATCHED_STUB", [name for name, _ in watched], len(mpi) + len(openmp)),
        "openmp_stubs.cpp": f"{head}const bool weft::ranks::is_preloaded = false;\n"
        + stubs("WEFT_OPENMP_STUB", openmp, len(mpi)),
    }
    given.output_dir.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        # An unchanged file keeps its time, so that nothing is rebuilt.
        path = given.output_dir / name
        if not path.exists() or path.read_text() != NOTICE + text:
            path.write_text(NOTICE + text)


if __name__ == "__main__":
    main()
