"""Builds and runs the ```c and ```cpp blocks of Markdown pages.

A block without `main` becomes the body of one. A comment on the line above a block adjusts that:

    <!-- given: CODE -->     CODE comes first in the body
    <!-- declarations -->    the block is only compiled, at file scope
    <!-- example: NAME -->   another test runs the block, through %example

If the next block is text that follows "prints:", the output must have those lines, in any order.
"""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADERS = ["ompx_mpi.h", "math.h", "stdio.h", "stdlib.h", "string.h", "unistd.h"]
BLOCK = re.compile(
    r"(?:^<!-- (?P<marker>[^\n]*?) -->\n)?^(?P<fence> *```)(?P<language>c|cpp|c\+\+)\n"
    r"(?P<code>.*?)^(?P=fence)$"
    r"(?:(?:(?!```).)*?prints:\n\n```text\n(?P<output>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
WARNINGS = ["-Wall", "-Werror", "-Wno-unused"]


@dataclass
class Example:
    name: str
    is_c: bool
    marker: str
    code: str
    output: str | None

    def program(self) -> str:
        if re.search(r"\bmain\(", self.code):
            return self.code
        includes = "".join(f"#include <{header}>\n" for header in HEADERS)
        includes += "".join(re.findall(r"^#include.*\n", self.code, re.MULTILINE))
        code = re.sub(r"^#include.*\n", "", self.code, flags=re.MULTILINE)
        if self.marker == "declarations":
            return includes + code
        given = self.marker.removeprefix("given:") if self.marker.startswith("given:") else ""
        start = "" if "MPI_Init" in code else "MPI_Init(&argc, &argv);"
        end = "" if "MPI_Finalize" in code else "MPI_Finalize();"
        return f"{includes}int main(int argc, char **argv) {{{start}{{\n{given}\n{code}}}{end}}}\n"


def examples(page: Path) -> Iterator[Example]:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("fence")) + 1
        yield Example(
            f"{page.name}:{line}",
            block["language"] == "c",
            block["marker"] or "",
            block["code"],
            block["output"],
        )


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def check(example: Example, options: argparse.Namespace) -> tuple[bool, str]:
    program = options.scratch / re.sub(r"\W", "_", example.name)
    source = program.with_suffix(".c" if example.is_c else ".cpp")
    source.write_text(example.program(), encoding="utf-8")
    only_compile = example.marker == "declarations" or example.marker.startswith("example:")
    compiler = shlex.split(options.cc if example.is_c else options.cxx)
    goal = ["-fsyntax-only"] if only_compile else ["-lm", "-o", str(program)]
    built = run([*compiler, *WARNINGS, str(source), *goal])
    if built.returncode:
        return False, f"does not build\n{built.stderr}"
    if only_compile:
        return True, "compiled"

    job = run([*shlex.split(options.run), str(program)])
    if job.returncode:
        return False, f"exits with {job.returncode}\n{job.stdout}{job.stderr}"
    if example.output and sorted(example.output.splitlines()) != sorted(job.stdout.splitlines()):
        return False, f"prints something else\n{job.stdout}"
    return True, "ran"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for command in ("--cc", "--cxx", "--run"):
        parser.add_argument(command, required=True)
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("pages", type=Path, nargs="+")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    failed = False
    for page in options.pages:
        for example in examples(page):
            passed, verdict = check(example, options)
            print(f"{example.name}: {verdict}", file=sys.stdout if passed else sys.stderr)
            failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
