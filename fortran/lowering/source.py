"""Fortran source as lines that know where they came from, and as whole statements."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

# flang writes the file before the number.
LINE_MARKER = re.compile(
    r'#\s*(?:line\s+)?(?=(?:".*"\s+)?(\d+))(?:\d+)?\s*(?:"((?:[^"\\]|\\.)*)")?'
)
FREE_SENTINEL = re.compile(r"[ \t]*!\$(omp(?=[\s&]|$)|(?=[\s&]))", re.IGNORECASE)
FIXED_SENTINEL = re.compile(r"[!c*]\$(omp|(?=[ \d]{3}|[ \d]*\t))", re.IGNORECASE)
FIXED_TAB = re.compile(r"[^\t]{0,5}\t")


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str
    continues: bool = False  # known only for a line that the lowering has written


@dataclass(frozen=True)
class Form:
    fixed: bool
    width: int | None = 72  # of a fixed-form line; None for no limit


@dataclass
class Piece:
    """What one line holds of a statement: its text from a column on."""

    index: int  # of the line
    column: int
    text: str


@dataclass
class Statement:
    is_directive: bool
    pieces: list[Piece] = field(default_factory=list)

    def squeezed(self) -> tuple[str, list[tuple[Piece, int]]]:
        """In lower case and without blanks, except in strings, and where each character stands."""
        characters, places, quote = [], [], ""
        for piece in self.pieces:
            for offset, character in enumerate(piece.text):
                if quote or character not in " \t":
                    characters.append(character if quote else character.lower())
                    places.append((piece, offset))
                quote = quote_after(character, quote)
        return "".join(characters), places


def quote_after(character: str, quote: str) -> str:
    """The quote that is open after a character, or nothing."""
    if quote:
        return "" if character == quote else quote
    return character if character in "'\"" else ""


def _named_file(marker: re.Match[str] | None, otherwise: str) -> str:
    return re.sub(r"\\(.)", r"\1", marker[2]) if marker and marker[2] else otherwise


def original_name(path: str) -> str:
    """A source that a build system has preprocessed names its original in the first line."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return _named_file(LINE_MARKER.match(file.readline()), path)


def marked_files(path: str) -> list[str]:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return [_named_file(LINE_MARKER.match(text), "") for text in file if text[0] == "#"]


def read_lines(path: str, name: str) -> list[Line]:
    """Follows the preprocessor's line markers, and drops them."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="\n") as file:
        texts = [text.rstrip("\r\n") for text in file]
    lines, number = [], 1
    for text in texts:
        if marker := LINE_MARKER.match(text):
            number = int(marker[1])
            name = _named_file(marker, name)
        else:
            lines.append(Line(name, number, text))
            number += 1
    return lines


def marked_text(lines: Iterable[Line], name: str, within_statements: bool) -> str:
    """With the markers that keep each line's place. gfortran wants the first one twice."""
    texts, expected = [_marker(name, 1)] * 2, (name, 1)
    for line in lines:
        if (line.file, line.number) != expected and (within_statements or not line.continues):
            texts.append(_marker(line.file, line.number))
            expected = line.file, line.number
        texts.append(line.text)
        expected = expected[0], expected[1] + 1
    return "\n".join(texts) + "\n"


def _marker(name: str, number: int) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", name).replace("\n", " ")
    return f'# {number} "{escaped}"'


def _before_comment(text: str, quote: str) -> tuple[str, str]:
    if not quote and "'" not in text and '"' not in text:
        return text.partition("!")[0], ""
    for offset, character in enumerate(text):
        if character == "!" and not quote:
            return text[:offset], quote
        quote = quote_after(character, quote)
    return text, quote


def _free_statements(lines: list[Line]) -> Iterator[Statement]:
    statement: Statement | None = None
    quote = ""
    for index, line in enumerate(lines):
        sentinel = FREE_SENTINEL.match(line.text)
        column = sentinel.end() if sentinel else 0
        first = line.text[column:].lstrip()[:1]
        if first in ("", "!") or line.text.startswith("#"):
            continue
        is_directive = bool(sentinel and sentinel[1])
        if statement and statement.is_directive != is_directive:
            yield statement
            statement, quote = None, ""
        if statement and first == "&":
            column = line.text.index("&", column) + 1
        statement = statement or Statement(is_directive)
        text, quote = _before_comment(line.text[column:], quote)
        text = text.rstrip()
        statement.pieces.append(Piece(index, column, text.removesuffix("&")))
        if not text.endswith("&"):
            yield statement
            statement, quote = None, ""
    if statement:
        yield statement


def _fixed_statements(lines: list[Line], width: int | None) -> Iterator[Statement]:
    statement: Statement | None = None
    quote = ""
    for index, line in enumerate(lines):
        sentinel = FIXED_SENTINEL.match(line.text)
        text = " " * sentinel.end() + line.text[sentinel.end() :] if sentinel else line.text
        if tab := FIXED_TAB.match(text):
            rest = text[tab.end() :]
            text = tab[0][:-1].ljust(5) + ("" if re.match("[1-9]", rest) else " ") + rest
        text = text[:width]
        continues = text[5:6] not in ("", " ", "0")
        opening = (text[:5] + ("&" if continues else "") + text[6:]).lstrip()
        if opening[:1] in ("", "!") or text[0] in "cCdD*#":
            continue
        is_directive = bool(sentinel and sentinel[1])
        if statement is None or not continues or statement.is_directive != is_directive:
            if statement:
                yield statement
            statement, quote = Statement(is_directive), ""
            if label := text[:5].strip():
                statement.pieces.append(Piece(index, 0, label))
        body, quote = _before_comment(text[6:], quote)
        statement.pieces.append(Piece(index, 6, body))
    if statement:
        yield statement


def statements(lines: list[Line], form: Form) -> list[Statement]:
    """Those that a semicolon parts count as one. Conditional lines (!$) count as code."""
    return list(_fixed_statements(lines, form.width) if form.fixed else _free_statements(lines))
