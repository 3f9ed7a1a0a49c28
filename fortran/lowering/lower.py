"""Turns the mpi clause into standard OpenMP.

    !$omp parallel mpi(uniform: comm) private(x)

becomes a block that evaluates `comm` and marks the thread's next team, and the directive without
the clause. Every line keeps the place of the one that it came from.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from constructs import body_is_block, end_of_construct
from directive import Clause, Directive, top_level
from loops import EarlyLoopValues
from source import Form, Line, Piece, Statement, quote_after, statements

MODULE = "ompx_mpi_lowering"
# Their expressions run before the fork, and so before the mark if they may call a function, which
# could open a region of its own.
EARLY_CLAUSES = {"if": "logical", "num_threads": "integer"}
ROOM = 60  # for text on a generated line


def _literal(text: str) -> str:
    """In short parts, between which a line can be broken, and with no character that a compiler's
    option gives a meaning."""
    plain = rb"[\w ./:+-]"
    parts = re.findall(plain + rb"{1,40}|.", text.encode(errors="surrogateescape"), re.DOTALL)
    return "//".join(
        f"'{part.decode()}'" if re.match(plain, part) else f"char({part[0]})" for part in parts
    )


def _broken(text: str) -> list[str]:
    """Into parts that fit a line. Fixed form would pad a string that is broken."""
    parts, quote, last_break = [""], "", 0
    for character in text:
        if not quote:
            last_break = len(parts[-1])
        if len(parts[-1]) >= ROOM and last_break:
            parts[-1:] = parts[-1][:last_break], parts[-1][last_break:]
            last_break = 0
        parts[-1] += character
        quote = quote_after(character, quote)
    return parts


class Lowering:
    def __init__(self, lines: list[Line], form: Form) -> None:
        self._lines, self._form = lines, form
        self._statements = statements(lines, form)
        self._replaced: dict[int, list[Line]] = {}
        self._appended: dict[int, list[Line]] = defaultdict(list)

    def result(self) -> list[Line] | None:
        """None if there is no clause."""
        for index, statement in enumerate(self._statements):
            if statement.is_directive:
                # The search for a construct's end reads the statements as they were.
                pieces = [replace(piece) for piece in statement.pieces]
                directive = Directive(Statement(True, pieces), self._lines)
                if clause := directive.mpi_clause():
                    self._lower(index, directive, clause)
        if not self._replaced:
            return None
        return [
            each
            for index, line in enumerate(self._lines)
            for each in (*self._replaced.get(index, [line]), *self._appended[index])
        ]

    def _code(self, origin: Line, *texts: str) -> list[Line]:
        lines = []
        for text in texts:
            parts = _broken(text)
            for number, part in enumerate(parts, 1):
                ending = "&" if number < len(parts) and not self._form.fixed else ""
                line = f"     {' &'[number > 1]}{part}{ending}"
                lines.append(replace(origin, text=line, continues=number > 1))
        return lines

    def _with_text(self, pieces: list[Piece]) -> Iterator[Piece]:
        """In free form a word ends at a line with no leading ampersand, and at one with only
        blanks left. Comment lines, which have no piece, do not end it."""
        word_ended = False
        for piece in pieces:
            word_ended |= not self._lines[piece.index].text[: piece.column].endswith("&")
            if not piece.text.strip():
                word_ended |= bool(piece.text)
                continue
            needs_blank = word_ended and not self._form.fixed and piece.text[0] not in " \t"
            yield replace(piece, text=f" {piece.text}") if needs_blank else piece
            word_ended = False

    def _directive(self, pieces: list[Piece]) -> list[Line]:
        pieces = list(self._with_text(pieces))
        lines = []
        for number, piece in enumerate(pieces, 1):
            mark, text = " &"[number > 1], piece.text
            if not self._form.fixed and number < len(pieces):
                text += "&"
            line = "!$omp".ljust(piece.column - 1) + mark + text
            lines.append(replace(self._lines[piece.index], text=line, continues=number > 1))
        return lines

    def _early_values(self, directive: Directive) -> dict[str, tuple[str, str]]:
        """Takes out the clauses that must be evaluated first. Gives their modifiers and values."""
        values = {}
        for name in EARLY_CLAUSES:
            for clause in directive.clauses(name):
                value = (clause.argument or "").removeprefix("parallel:")
                if re.search(r"\w\(", value) and not re.search("[,:]", top_level(value)):
                    values[name] = "" if value == clause.argument else "parallel:", value
                    directive.remove(clause)
        return values

    def _replace(self, statement: Statement, lines: list[Line]) -> None:
        first, *others = sorted({piece.index for piece in statement.pieces})
        self._replaced |= {first: lines} | {index: [] for index in others}

    def _lower(self, index: int, directive: Directive, clause: Clause) -> None:
        pieces = list(directive.statement.pieces)
        first, last = pieces[0].index, pieces[-1].index
        parent, uniform = directive.parent(clause)
        directive.remove(clause)
        if directive.text.startswith("end"):
            words = "parallel" if clause.start == len("end") else ""
            self._replace(directive.statement, self._directive([*pieces, Piece(last, 6, words)]))
            return
        if clause.start == 0:
            pieces.insert(0, Piece(first, 6, "parallel "))

        end = end_of_construct(self._statements, index)
        values = self._early_values(directive) if end is not None else {}
        loop = EarlyLoopValues(self._statements, index, directive)
        names = ", ".join(f"{name} => ({value})" for name, value in loop.named.items())
        origin, at_clause = self._lines[first], directive.line_of(clause.start)
        place = _literal(f"{origin.file}:{origin.number}")
        # Without `continue`, a directive just before would take the block for its whole body.
        opening = self._code(
            at_clause,
            "continue",
            "block",
            f"use {MODULE}, only: mpi_clause_needs_a_communicator, ompx_mpi_push",
            "integer(4) :: ompx_mpi_over",
            *(f"{EARLY_CLAUSES[name]} :: ompx_mpi_{name}" for name in values),
            f"ompx_mpi_over = mpi_clause_needs_a_communicator({parent})",
            *(f"ompx_mpi_{name} = {value}" for name, (_, value) in values.items()),
            *([f"associate ({names})"] if names else []),
            f"call ompx_mpi_push(ompx_mpi_over, .{str(uniform).lower()}._4, {place})",
        )
        for name, (modifier, _) in values.items():
            pieces.append(Piece(last, 6, f" {name}({modifier}ompx_mpi_{name})"))
        pieces.append(Piece(last, 6, loop.schedule))
        for at, text in loop.statements.items():
            statement = self._statements[at]
            self._replace(statement, self._code(self._lines[statement.pieces[0].index], text))
        closing = self._code(origin, *(["end associate"] if names else []), "end block")
        if (values or names) and end is not None:
            self._appended[self._statements[end].pieces[-1].index][:0] = closing
        else:
            opening += closing
        self._replace(directive.statement, opening + self._directive(pieces))
        self._keep_region(index, directive, end)

    def _keep_region(self, index: int, directive: Directive, end: int | None) -> None:
        """Puts a call into a region that may have no effect, so that the compiler keeps it."""
        if end is None or re.match("parallel(do|loop|sections|workshare|mas)", directive.text):
            return
        after = self._statements[index].pieces[-1].index
        if body_is_block(self._statements, index):
            last = self._statements[end - self._statements[end].is_directive]
            if ";" in top_level(last.squeezed()[0]):
                return
            after = last.pieces[0].index - 1
        self._appended[after] += self._code(
            directive.line_of(0),
            "continue",
            "block",
            f"use {MODULE}, only: ompx_mpi_keep_region",
            "call ompx_mpi_keep_region",
            "end block",
        )
