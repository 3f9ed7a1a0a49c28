"""Runs a Fortran compiler, on a lowered copy of each source that has the mpi clause.

The arguments are the compiler's command. Sources without the clause reach it untouched.

After --openmp-for-clause, a source with the clause gets -fopenmp although the command lacks it.
"""

import os
import signal
import subprocess
import sys
import tempfile

from compilers import Compilation, Flang, Gfortran
from directive import ClauseError
from includes import has_directives, with_includes
from lower import Lowering
from rules import write_rules
from source import Line, marked_files, marked_text, original_name, read_lines


def lowered_lines(compilation: Compilation, source: str, scratch: str) -> list[Line] | None:
    """None if there is no clause, or if the compiler will have errors of its own to report."""
    path, warnings = source, b""
    if command := compilation.preprocessing(source, f"{scratch}/preprocessed"):
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != 0:
            return None
        path, warnings = f"{scratch}/preprocessed", done.stderr
    form = compilation.form(source)
    directories = [os.path.dirname(original_name(source)), *compilation.values("-I"), ""]
    lines = with_includes(read_lines(path, source), form, directories)
    result = Lowering(lines, form).result() if has_directives(lines) else None
    if result is not None:
        sys.stderr.buffer.write(warnings)
        sys.stderr.flush()
    return result


def compile_lowered(compilation: Compilation, scratch: str) -> int | None:
    """The compiler's status, or None if there was nothing to lower."""
    copies, origins = {}, []
    for number, source in enumerate(filter(os.path.isfile, compilation.sources())):
        if lines := lowered_lines(compilation, source, scratch):
            # Under the same name, from which the object's comes.
            os.mkdir(f"{scratch}/{number}")
            copies[source] = f"{scratch}/{number}/{os.path.basename(source)}"
            origins = [source, *(line.file for line in lines)]
            with open(copies[source], "w", encoding="utf-8", errors="surrogateescape") as file:
                within = compilation.takes_markers_within_statements
                file.write(marked_text(lines, original_name(source), within))
    if not copies:
        return None
    draft = f"{scratch}/rules"
    status = subprocess.call(compilation.compiling(copies, draft), close_fds=False)
    if (destination := compilation.rules_file()) and status == 0:
        origins += marked_files(f"{scratch}/preprocessed")
        files = list(filter(os.path.isfile, dict.fromkeys(origins)))
        write_rules(compilation, draft, files, destination)
    return status if status >= 0 else 128 - status


def main(words: list[str]) -> int:
    openmp = ["-fopenmp"] if words[0] == "--openmp-for-clause" else []
    command = words[len(openmp) :]
    compilation = (Gfortran if os.path.basename(command[0]) == "f951" else Flang)(command + openmp)
    if compilation.compiles_directives:
        with tempfile.TemporaryDirectory(prefix="weftfort-") as scratch:
            if (status := compile_lowered(compilation, scratch)) is not None:
                return status
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
        signal.signal(number, signal.SIG_DFL)
    return os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except ClauseError as problem:
        sys.exit(str(problem))
    except OSError as problem:
        sys.exit(f"weftfort: {problem}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
