"""Reads a compiler's command line, as far as Weft's flags depend on it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator

TAKES_VALUE = re.compile(
    r"-([oxBDIJLTUeluz]|M[FJQT]|X(linker|clang|assembler|preprocessor)|mllvm|target|-param|-sysroot"
    r"|i(nclude(-pch)?|macros|system|quote|dirafter|sysroot)|fintrinsic-modules-path|module-dir)"
)
STOPS_BEFORE_LINKING = {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only"}
STOPS_BEFORE_LINKING |= {"--analyze", "--precompile"}
# Libraries that define what Weft's do, and so must come after them.
RUNTIME = re.compile(r"-l(mpi|mpich|c|omp|[gi]omp.*)|.*/lib(mpi|mpich|omp|[gi]omp\d*)\.so[.\d]*")
QUERIES = {
    "-show": "command",
    "-link-info": "command",
    "-link_info": "command",
    "-compile-info": "compile command",
    "-compile_info": "compile command",
    "-showme:compile": "compile flags",
    "--showme:compile": "compile flags",
    "-showme:link": "link flags",
    "--showme:link": "link flags",
    "--showme:version": "name",
    "--version": "version",
    "--help": "help",
}
DEEPEST_RESPONSE_FILE = 16


class UsageError(Exception):
    pass


def _options(words: Iterable[str]) -> Iterator[list[str]]:
    """Each word, together with the next if that is its value."""
    rest = iter(words)
    for word in rest:
        if not TAKES_VALUE.fullmatch(word):
            yield [word]
        elif (value := next(rest, None)) is not None:
            yield [word, value]
        else:
            raise UsageError(f"{word} needs a value")


class Arguments:
    def __init__(self, words: Iterable[str]) -> None:
        self.query: str | None = None
        self.ranks_as_threads = False
        # What goes on to the compiler, parted where Weft's libraries belong.
        self.before_runtimes: list[str] = []
        self.from_runtimes: list[str] = []

        self.files: list[str] = []
        self.output: str | None = "a.out"
        self.openmp = True
        self.names_openmp = False
        self.lto = False
        self.sanitizers: set[str] = set()
        self.names_linker = False
        self.shared = False
        self.static = False
        self._stops_early = False
        self._has_input = False
        self._has_header = False
        self._names_runtime = False
        self._language = "none"

        for option in _options(words):
            if option[0] in QUERIES:
                self.query = QUERIES[option[0]]
            elif option[0] == "--ranks-as-threads":
                self.ranks_as_threads = True
            else:
                self._note("".join(option), depth=0)
                (self.from_runtimes if self._names_runtime else self.before_runtimes).extend(option)

    @property
    def links(self) -> bool:
        """With nothing to link, as in `weftcc -v`, Weft's libraries must not start the linker."""
        if self._stops_early or self.query == "compile command":
            return False
        return self._has_input or (self.query is not None and not self._has_header)

    def _note(self, option: str, depth: int) -> None:
        if option.startswith("@") and os.path.isfile(option[1:]):
            self._note_response_file(option[1:], depth + 1)
        elif RUNTIME.fullmatch(option):
            self._names_runtime = True
        elif option.startswith(("-l", "-Wl,", "-Xlinker")):
            self._has_input = True
        elif option.startswith("-") and option != "-":
            self._note_flag(option)
        elif self._language.endswith("-header") or (
            self._language == "none" and option.endswith((".h", ".hh", ".hpp", ".hxx"))
        ):
            self._has_header = True
        else:
            self._has_input = True
            self.files.append(option)

    def _note_response_file(self, path: str, depth: int) -> None:
        if depth > DEEPEST_RESPONSE_FILE:
            raise UsageError(f"the response file {path} includes itself")
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            try:
                words = shlex.split(file.read())
            except ValueError as error:
                raise UsageError(f"{path}: {error}") from None
        for option in _options(words):
            self._note("".join(option), depth)

    def _note_flag(self, flag: str) -> None:
        name, _, value = flag.partition("=")
        if flag in STOPS_BEFORE_LINKING:
            self._stops_early = True
        elif flag in ("-static", "-static-pie"):
            self.static = True
        elif flag == "-shared":
            self.shared = True
        elif flag == "-###":
            self.output = None
        elif name in ("-fopenmp", "-fno-openmp"):
            self.openmp = name == "-fopenmp"
            self.names_openmp = True
        elif name in ("-flto", "-fno-lto"):
            self.lto = name == "-flto"
        elif name in ("-fuse-ld", "--ld-path"):
            self.names_linker = True
        elif name == "-fsanitize":
            self.sanitizers.update(value.split(","))
        elif name == "-fno-sanitize":
            self.sanitizers -= self.sanitizers if value == "all" else set(value.split(","))
        elif flag.startswith("-o") and self.output is not None:
            self.output = flag[2:]
        elif flag.startswith("-x"):
            self._language = flag[2:]
