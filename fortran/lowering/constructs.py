"""Finds the statement with which a parallel construct ends."""

import re
from collections.abc import Iterator

from directive import top_level
from source import Statement

NAME = r"[a-z][\w$]*"
DO = re.compile(rf"(?:{NAME}:)?do(\d*),?(?:{NAME}=.*,.*|while\( *\)|concurrent\(.*|)")
END_DO = re.compile(rf"enddo(?:{NAME})?")
BLOCK = re.compile(rf"(?:{NAME}:)?block")
END_BLOCK = re.compile(rf"endblock(?:{NAME})?")
LOOP_DIRECTIVE = re.compile(r"parallel(do|loop|(masked|master)taskloop)")


def _text(statements: list[Statement], index: int) -> str:
    return statements[index].squeezed()[0] if index < len(statements) else ""


def _code_after(statements: list[Statement], start: int) -> Iterator[tuple[int, int | None, str]]:
    """Each statement's index, label and outline."""
    for index in range(start + 1, len(statements)):
        if not statements[index].is_directive:
            for text in top_level(_text(statements, index)).split(";"):
                outline = text.lstrip("0123456789")
                label = text.removesuffix(outline)
                yield index, int(label) if label else None, outline


def _end_of_loop(statements: list[Statement], start: int) -> int | None:
    open_loops: list[int | None] = []  # the label that ends each
    for index, label, outline in _code_after(statements, start):
        if do := DO.fullmatch(outline):
            open_loops.append(int(do[1]) if do[1] else None)
        elif label is not None and label in open_loops:
            del open_loops[open_loops.index(label) :]
        elif END_DO.fullmatch(outline):
            del open_loops[-1:]
        if not open_loops:
            return index
    return None


def _end_of_block(statements: list[Statement], start: int) -> int | None:
    depth = 0
    for index, _, outline in _code_after(statements, start):
        depth += bool(BLOCK.fullmatch(outline)) - bool(END_BLOCK.fullmatch(outline))
        if depth == 0:
            return index
    return None


def _end_directive(statements: list[Statement], start: int) -> int | None:
    index: int | None = start + 1
    while index is not None and index < len(statements):
        text = _text(statements, index) if statements[index].is_directive else ""
        if re.match("end(parallel|mpi)", text):
            return index
        if re.match("parallel|mpi", text):
            index = end_of_construct(statements, index)
        index = None if index is None else index + 1
    return None


def body_is_block(statements: list[Statement], start: int) -> bool:
    """Such a body needs no end directive."""
    return bool(BLOCK.fullmatch(_text(statements, start + 1).partition(";")[0]))


def end_of_construct(statements: list[Statement], start: int) -> int | None:
    """`start` is the index of a directive that starts with `parallel`. None if it has no end."""
    loop = LOOP_DIRECTIVE.match(_text(statements, start))
    if not loop and not body_is_block(statements, start):
        return _end_directive(statements, start)
    end = (_end_of_loop if loop else _end_of_block)(statements, start)
    if end is None or end + 1 == len(statements) or not statements[end + 1].is_directive:
        return end
    # The optional end directive. A plain one after a loop is that of a region around it.
    closing = f"end{loop[0]}" if loop else "end(parallel(masked|master|workshare)?|mpi)$"
    return end + 1 if re.match(closing, _text(statements, end + 1)) else end
