"""Completes the rules for make that a compiler wrote for a lowered copy."""

import os
import re

from compilers import Compilation


def _escaped(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


def write_rules(compilation: Compilation, draft: str, origins: list[str], destination: str) -> None:
    """The draft has only modules and INCLUDE files. `origins` went into the copy, source first."""
    with open(draft, encoding="utf-8", errors="surrogateescape") as file:
        modules, others = re.split(r":(?=\s)", file.read(), maxsplit=1)
    default = os.path.splitext(os.path.basename(origins[0]))[0] + ".o"
    targets = [*compilation.values("-MT"), *map(_escaped, compilation.values("-MQ"))]
    names = [*(targets or [_escaped(default)]), *filter(None, [modules.strip()])]
    rules = f"{' '.join(names)}: {' '.join(map(_escaped, origins))}{others}"
    if "-MP" in compilation.command:
        rules += "".join(f"{_escaped(origin)}:\n" for origin in origins[1:])
    with open(destination, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(rules)
