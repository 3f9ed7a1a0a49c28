"""Finds the mpi clause in an OpenMP directive, and takes clauses out of it."""

import re
from dataclasses import dataclass

from source import Line, Statement, quote_after


class ClauseError(Exception):
    pass


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    argument: str | None


def top_level(text: str) -> str:
    """The text with all that stands in parentheses or quotes blanked."""
    kept, depth, quote = [], 0, ""
    for character in text:
        was_quoted, quote = bool(quote), quote_after(character, quote)
        if was_quoted or quote:
            kept.append(" ")
            continue
        depth -= character in ")]"
        kept.append(character if depth <= 0 else " ")
        depth += character in "(["
    return "".join(kept)


class Directive:
    """Outside parentheses a directive holds only keywords, and none contains "mpi". So the clause
    is found without relying on blanks, which fixed form does not need."""

    def __init__(self, statement: Statement, lines: list[Line]) -> None:
        self.statement = statement
        self.text, self._places = statement.squeezed()
        self._outline = top_level(self.text)
        self._lines = lines

    def clauses(self, name: str) -> list[Clause]:
        found = []
        for match in re.finditer(rf"{name}(\( *(\))?)?", self._outline):
            if match[1] and not match[2]:
                raise self.error(match.start(1), f"unmatched '(' in the '{name}' clause")
            argument = self.text[match.start(1) + 1 : match.end() - 1] if match[1] else None
            found.append(Clause(match.start(), match.end(), argument))
        return found

    def remove(self, clause: Clause) -> None:
        """Leaves blanks, so that the rest keeps its columns."""
        start, end = clause.start, clause.end
        if self._outline[end : end + 1] == ",":
            end += 1
        elif not self._outline[end:].strip():
            start = len(self._outline[:start].rstrip().removesuffix(","))
        for piece, offset in self._places[start:end]:
            piece.text = f"{piece.text[:offset]} {piece.text[offset + 1 :]}"
        self._outline = self._outline[:start] + " " * (end - start) + self._outline[end:]

    def line_of(self, position: int) -> Line:
        return self._lines[self._places[position][0].index]

    def error(self, position: int, message: str) -> ClauseError:
        piece, offset = self._places[position]
        line, column = self._lines[piece.index], piece.column + offset
        return ClauseError(
            f"{line.file}:{line.number}:{column + 1}: error: {message}\n"
            f"{line.text}\n{' ' * column}^"
        )

    def mpi_clause(self) -> Clause | None:
        if "mpi" not in self.text:
            return None
        found = self.clauses("mpi")
        if re.match(r"(begin)?metadirective.*[:(]parallel[a-z,]*mpi[(),]", self.text):
            raise self.error(0, "the 'mpi' clause is not supported in a metadirective")
        if len(found) > 1:
            message = "a directive cannot contain more than one 'mpi' clause"
            raise self.error(found[1].start, message)
        if found and not re.match("(end)?(parallel|mpi)", self.text):
            message = "the 'mpi' clause needs a directive that starts with 'parallel'"
            raise self.error(found[0].start, message)
        return found[0] if found else None

    def parent(self, clause: Clause) -> tuple[str, bool]:
        """The communicator's expression, empty for the default, and whether it is uniform."""
        if clause.argument is None:
            return "", False
        position = clause.start + len("mpi(")
        colon = top_level(clause.argument).find(":")
        modifier, expression = clause.argument[: max(colon, 0)], clause.argument[colon + 1 :]
        if colon >= 0 and modifier != "uniform":
            raise self.error(position, f"unknown modifier '{modifier}'; expected 'uniform'")
        if not expression:
            raise self.error(clause.end - 1, "expected a communicator")
        if "," in top_level(expression):
            raise self.error(position, "the 'mpi' clause takes one communicator")
        return expression, colon >= 0
