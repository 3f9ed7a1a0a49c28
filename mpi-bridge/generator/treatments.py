"""Reads functions.txt, which says what Weft does with each MPI function."""

from enum import Enum
from pathlib import Path

from prototypes import Function


class Treatment(Enum):
    IMPLEMENTED = "implemented"
    IMPLEMENTED_LOCALLY = "implemented-locally"
    IMPLEMENTED_IN_REGION = "implemented-in-region"
    CUSTOM = "custom"
    SHORTCUT = "shortcut"
    FORWARDED = "forwarded"
    REFUSED = "refused"
    REFUSED_IN_REGION = "refused-in-region"


def read_table(path: Path) -> dict[str, Treatment]:
    table = {}
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if words := line.partition("#")[0].split():
            if len(words) != 2 or words[0] in table:
                raise SystemExit(f"{path}:{number}: expected a new function and its treatment")
            table[words[0]] = Treatment(words[1])
    return table


def unlisted(functions: dict[str, Function], table: dict[str, Treatment]) -> list[str]:
    """The functions that could be given one of Weft's handles, and that the table lacks."""
    return sorted(
        {each.family for each in functions.values() if each.handles and each.family not in table}
    )
