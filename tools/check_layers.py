"""Fails on an include that points up the layers of the bridge."""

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


def layer_of(path: Path, bridge: Path) -> str | None:
    folder = os.path.relpath(path, bridge).split(os.sep)[0]
    return folder if folder in LAYERS else None


def violations(file: Path, bridge: Path) -> Iterator[str]:
    own = layer_of(file, bridge)
    if own is None:
        return
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        header = include[1]
        other = layer_of((file.parent if header.startswith(".") else bridge) / header, bridge)
        if other and LAYERS.index(other) > LAYERS.index(own):
            yield f"{file}:{number}: {own} includes {header}, but {other} lies above it"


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
