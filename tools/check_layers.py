"""Fails on an include that points up the layers of the bridge, or a breach of the MPICH wall."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "base",
    "host",
    "datatype",
    "shm",
    "net",
    "progress",
    "p2p",
    "comm",
    "coll",
    "derive",
    "rma",
    "io",
    "runtime",
    "openmp",
    "diagnostics",
    "api",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
# Only these layers may call MPICH or know its habits.
INSIDE_THE_WALL = ("host", "net")
PRIVATE_HEADER = re.compile(r"(^|/)(mpich\w*|forwarding)\.h$")
COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"\(.*?\)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
HABITS = {
    "calls MPICH": r"\bmpich\s*\.\w+|\bforward::\w+|\bfind_in_mpich\b|\bPMPIX?_\w+"
    r"|\bMPIX?_(?!(?:Aint|Count|Offset|Fint|Status)\s*\()[A-Z][a-z_]\w*(?=\()",
    "uses a name that only MPICH has": r"\b(?:MPIR_|MPICH_|MPIX_Stream|MPIX_STREAM)\w*",
    "reads a hidden field of MPI_Status": r"\bcount_(?:lo|hi_and_cancelled)\b",
    "takes a handle apart": r"\b0x0?(?:3c000000|3ffffff)\b",
}
CONTROL_VARIABLE = re.compile(r'"MPIR_CVAR_\w*"')


def layer_of(path: Path, bridge: Path) -> str | None:
    folder = os.path.relpath(path, bridge).split(os.sep)[0]
    return folder if folder in LAYERS else None


def upward_includes(file: Path, own: str, bridge: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        header = include[1]
        other = layer_of((file.parent if header.startswith(".") else bridge) / header, bridge)
        if other and LAYERS.index(other) > LAYERS.index(own):
            yield number, f"includes {header}, but {other} lies above it"


def breaches(text: str) -> Iterator[tuple[int, str]]:
    code = COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"), text)
    advice = "only host and net may do that"
    for number, (line, bare) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        if (include := INCLUDE.match(line)) and PRIVATE_HEADER.search(include[1]):
            yield number, f"includes {include[1]}; {advice}"
        if variable := CONTROL_VARIABLE.search(line):
            yield number, f"names a control variable of MPICH ({variable[0]}); {advice}"
        for habit, pattern in HABITS.items():
            if found := re.search(pattern, bare):
                yield number, f"{habit} ({found[0]}); {advice}"


def violations(file: Path, bridge: Path) -> Iterator[str]:
    own = layer_of(file, bridge)
    if own is None:
        return
    found = list(upward_includes(file, own, bridge))
    if own not in INSIDE_THE_WALL:
        found += breaches(file.read_text())
    for number, problem in sorted(found):
        yield f"{file}:{number}: {own} {problem}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bridge", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    found = [line for file in arguments.files for line in violations(file, arguments.bridge)]
    if found:
        print(*found, f"The layers, lowest first: {', '.join(LAYERS)}", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
