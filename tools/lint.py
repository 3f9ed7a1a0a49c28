"""Runs clang-format, clang-tidy, shellcheck, ruff, mypy and the check of the layers."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fetch_source import SOURCES, fetch

SOURCE = Path(__file__).resolve().parent.parent
TOOLS = ("clang-format", "clang-tidy", "shellcheck", "ruff", "mypy")
Command = list[str | Path]


def project_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that git tracks or would track, relative to the checkout."""
    git: Command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*git, *paths], text=True).split("\0")
    return sorted({Path(name) for name in names if Path(name).is_file()})


def language_of(file: Path) -> str | None:
    if file.suffix in (".c", ".cpp", ".h", ".hpp"):
        return "c"
    with file.open(errors="replace") as text:
        first_line = text.readline()
    if file.suffix == ".py" or re.match(r"#!.*python", first_line):
        return "python"
    if file.suffix == ".sh" or re.match(r"#!.*\b(ba)?sh\b", first_line):
        return "shell"
    return None


def tidy_commands(files: list[Path], build: Path) -> Iterator[Command]:
    """Headers, and the sources of a unity build, are checked through what includes them."""
    database = json.loads((build / "compile_commands.json").read_text())
    built = {Path(entry["file"]).resolve() for entry in database}
    unit_of = {
        Path(included).resolve(): unit
        for unit in built
        if unit.parent.name == "Unity"
        for included in re.findall(r'#include "(.*)"', unit.read_text())
    }
    show = subprocess.check_output([build / "bin/weftcc", "-compile-info"], text=True)
    flags = [flag for flag in shlex.split(show)[1:] if not flag.startswith("-fplugin")]
    flags += ["-Itest/support", "-Impi-bridge", "-Iranks-as-threads"]
    flags += [f"-I{build}/mpi-bridge/generated"]
    tidy: Command = ["clang-tidy", "--quiet"]
    with_plugin: Command = [*tidy, f"--load={build}/lib/WeftPlugin.so"]

    for unit in {unit_of[file.resolve()] for file in files if file.resolve() in unit_of}:
        yield [*tidy, f"--config-file={SOURCE / '.clang-tidy'}", "-p", build, unit]
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        if file.resolve() in unit_of:
            continue
        text = file.read_text()
        # The tests of diagnostics are wrong on purpose.
        if file.suffix not in (".c", ".cpp") or re.search(r"expected-(error|warning)", text):
            continue
        # These libraries are optional, so their headers may be absent.
        if re.search("#include <(petsc|hdf5|HYPRE|fftw3)", text):
            continue
        if file.resolve() in built:
            yield [*(with_plugin if "pragma omp" in text else tidy), "-p", build, file]
        else:
            own = ["-std=c++20"] if file.suffix == ".cpp" else []
            if "-fno-access-control" in text:
                own += ["-fno-access-control"]
            if "#include <relacy" in text:
                own += ["-isystem", str(fetch("relacy", SOURCES["relacy"]))]
            yield [*with_plugin, file, "--", *own, *flags]


def commands(files: list[Path], build: Path, fix: bool) -> Iterator[Command]:
    c, python, shell = (
        [file for file in files if language_of(file) == language]
        for language in ("c", "python", "shell")
    )
    if c:
        yield ["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *c]
        yield [sys.executable, "tools/check_layers.py", "mpi-bridge", *c]
    if shell:
        yield ["shellcheck", "--external-sources", *shell]
    if python:
        yield ["ruff", "format", "--quiet", *([] if fix else ["--diff"]), *python]
        yield ["ruff", "check", "--quiet", *python]
    # One run for each directory, whose scripts import one another by their bare names.
    typed = [file for file in python if file.parts[0] != "test"]
    for directory in sorted({file.parent for file in typed}):
        cache = build / "mypy" / directory
        yield ["mypy", f"--cache-dir={cache}", *(f for f in typed if f.parent == directory)]
    if not fix:
        yield from tidy_commands(c, build)


def passes(command: Command) -> bool:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if done.returncode != 0:
        print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", done.stdout), end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--fix", action="store_true", help="format in place; skip clang-tidy")
    parser.add_argument("paths", type=Path, nargs="*", help="files or directories (default: all)")
    arguments = parser.parse_args()
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        parser.error(f"install {', '.join(missing)}")
    if absent := [str(path) for path in arguments.paths if not path.exists()]:
        parser.error(f"no such file: {', '.join(absent)}")

    paths = [path.resolve() for path in arguments.paths]
    os.chdir(SOURCE)
    files = project_files(paths)
    workers = 1 if arguments.fix else int(os.environ.get("WEFT_JOBS") or os.cpu_count() or 1)
    with ThreadPoolExecutor(workers) as pool:
        results = list(pool.map(passes, commands(files, arguments.build, arguments.fix)))
    print(f"lint: {results.count(False)} of {len(results)} checks failed on {len(files)} files")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
