"""Follows Fortran's INCLUDE lines, which the preprocessor leaves alone."""

import os
import re

from source import Form, Line, read_lines

INCLUDE = re.compile(r"""\s*(?:[!c*]\$\s+)?include\s*(['"])(.+?)\1\s*(?:!.*)?""", re.IGNORECASE)
DIRECTIVE = re.compile(r"\s*[!c*]\$omp", re.IGNORECASE)


def has_directives(lines: list[Line]) -> bool:
    return any(DIRECTIVE.match(line.text) for line in lines)


def with_includes(
    lines: list[Line], form: Form, directories: list[str], within: tuple[str, ...] = ()
) -> list[Line]:
    """Puts the text of each file that has directives in place of its INCLUDE line. What is missing
    or includes itself is left for the compiler to report."""
    result = []
    for line in lines:
        included = []
        if match := INCLUDE.fullmatch(line.text[: form.width] if form.fixed else line.text):
            paths = (os.path.join(directory, match[2]) for directory in directories)
            path = next(filter(os.path.isfile, paths), None)
            if path is not None and path not in within:
                included = with_includes(read_lines(path, path), form, directories, (*within, path))
        result += included if has_directives(included) else [line]
    return result
