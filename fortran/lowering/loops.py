"""gfortran evaluates the bounds and the chunk size of a combined loop just before the fork. A
function that they call could open a region of its own, and that would take the clause's mark. So
those are given names, which are evaluated before the mark is set."""

import re
from itertools import pairwise

from constructs import DO, NAME
from directive import Directive, top_level
from source import Statement

CALL = re.compile(r"\w\(")
CONTROL = re.compile(rf"((?:{NAME}:)?)do(\d*),?({NAME})=(.*)")


def _parts(text: str) -> list[str]:
    commas = [-1, *(match.start() for match in re.finditer(",", top_level(text))), len(text)]
    return [text[start + 1 : end] for start, end in pairwise(commas)]


class EarlyLoopValues:
    """`index` is that of the directive among the statements."""

    def __init__(self, statements: list[Statement], index: int, directive: Directive) -> None:
        self.named: dict[str, str] = {}
        # The schedule clause, if it was taken out, and the DO statements that change, by index.
        self.schedule = ""
        self.statements: dict[int, str] = {}
        # With a static schedule, the threads evaluate them inside the region.
        if (
            re.match("parallel(do|loop)", directive.text)
            and "schedule(static" not in directive.text
        ):
            self._name_chunk_size(directive)
            self._name_bounds(statements, index, directive)

    def _name(self, value: str) -> str:
        name = f"ompx_mpi_{len(self.named)}"
        self.named[name] = value
        return name

    def _name_chunk_size(self, directive: Directive) -> None:
        for clause in directive.clauses("schedule"):
            *kind, size = _parts(clause.argument or "")
            if CALL.search(size):
                self.schedule = f" schedule({','.join([*kind, self._name(size)])})"
                directive.remove(clause)

    def _name_bounds(self, statements: list[Statement], index: int, directive: Directive) -> None:
        depth = re.search(r"(?:collapse|ordered)\((\d+)\)", directive.text)
        variables: set[str] = set()
        for at in range(index + 1, len(statements))[: int(depth[1]) if depth else 1]:
            text = statements[at].squeezed()[0]
            control = CONTROL.fullmatch(text)
            if not control or not DO.fullmatch(top_level(text)) or ";" in top_level(text):
                return
            name, label, variable, bounds = control.groups()
            if label and CALL.search(bounds) and _shares_label(statements[:index], label):
                return
            parts = [
                self._name(part)
                if CALL.search(part) and variables.isdisjoint(re.findall(NAME, part))
                else part
                for part in _parts(bounds)
            ]
            if parts != _parts(bounds):
                self.statements[at] = f"{name}do {label} {variable} = {','.join(parts)}"
            variables.add(variable)


def _shares_label(earlier: list[Statement], label: str) -> bool:
    """Whether a loop around the construct may end with the same statement."""
    loops = (DO.fullmatch(top_level(each.squeezed()[0])) for each in earlier)
    return any(loop and loop[1] == label for loop in loops)
