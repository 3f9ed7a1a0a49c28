"""Puts Weft's flags around the user's."""

import os

from arguments import Arguments, UsageError
from installation import Installation

# Each rank loads the program at an address of its own, whatever the build asks for.
POSITION_INDEPENDENT = {
    **dict.fromkeys(("-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE"), "-fPIE"),
    **dict.fromkeys(("-no-pie", "-nopie"), "-pie"),
}
# A sanitizer's hook, and what suppressions.c has for it.
SUPPRESSIONS = {
    "__asan_default_suppressions": "weft_asan_suppressions",
    "__lsan_default_suppressions": "weft_lsan_suppressions",
}


def to_linker(*words: str) -> list[str]:
    """Unlike -Wl, this keeps a comma in a path."""
    return [each for word in words for each in ("-Xlinker", word)]


def _kept(*libraries: str) -> list[str]:
    return ["-Wl,--push-state,--no-as-needed", *libraries, "-Wl,--pop-state"]


def _mentions(path: str, name: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return name.encode() in file.read()


class Command:
    def __init__(self, site: Installation, given: Arguments) -> None:
        self.site = site
        self.given = given
        self.sanitizers = given.sanitizers | ({site.sanitizer} if site.sanitizer else set())
        self.makes_ranks = given.ranks_as_threads and given.links and not given.shared
        # In Fortran, -fopenmp turns comments into code and moves local arrays to the stack. An
        # unchanged program gets it only if it asks, as it does from mpifort.
        self.openmp_for_clause_only = (
            site.language == "Fortran" and given.ranks_as_threads and not given.names_openmp
        )

    def include_directories(self) -> list[str]:
        # Naming the system's own directory would break #include_next.
        both = [f"{self.site.prefix}/include", self.site.mpi_include]
        return [directory for directory in both if directory != "/usr/include"]

    def language_flags(self, with_plugin: bool) -> list[str]:
        # Otherwise a large frame could jump over the guard page of a task's stack.
        flags = [] if self.site.is_flang else ["-fstack-clash-protection"]
        if self.given.openmp and not self.openmp_for_clause_only:
            flags.append("-fopenmp")
            if with_plugin:
                flags.append(f"-fplugin={self.site.lib}/WeftPlugin.so")
        if self.site.sanitizer:
            flags.append(f"-fsanitize={self.site.sanitizer}")
        if self.given.ranks_as_threads:
            flags.append("-fPIE")
        return flags

    def weft_libraries(self) -> list[str]:
        return [*(["weft-ranks"] if self.makes_ranks else []), "weft", "omp"]

    def binding_libraries(self) -> list[str]:
        """They call Weft's, and so stand before them."""
        is_fortran = self.site.language == "Fortran"
        return ["weft-fortran", self.site.mpi_fortran_name] if is_fortran else []

    def _compiler(self) -> list[str]:
        """No Fortran compiler takes a plugin that adds a clause, so weft-lower stands before it."""
        if self.site.language != "Fortran" or not self.given.openmp:
            return [self.site.compiler]
        lower = [f"{self.site.prefix}/libexec/weft-lower"]
        if self.openmp_for_clause_only:
            lower.append("--openmp-for-clause")
        if self.site.is_flang:
            return [*lower, self.site.compiler]
        return [self.site.compiler, "-wrapper", ",".join(lower)]

    def _module_flags(self) -> list[str]:
        """After the user's, whose modules may have the names of others in MPI's directory."""
        directories = [f"{self.site.prefix}/include", self.site.mpi_include]
        return [f"-I{path}" for path in directories] if self.site.language == "Fortran" else []

    def _compile_flags(self) -> list[str]:
        if self.site.language == "Fortran":
            return self.language_flags(with_plugin=False)
        includes = [word for path in self.include_directories() for word in ("-isystem", path)]
        return [*self.language_flags(self.site.is_clang), *includes]

    def _sanitizer_flags(self) -> list[str]:
        flags = []
        if self.sanitizers & {"address", "leak"} and not self.given.shared:
            for hook, ours in SUPPRESSIONS.items():
                if not any(_mentions(path, hook) for path in self.given.files):
                    flags += to_linker("-u", ours, f"--defsym={hook}={ours}")
            flags += to_linker(f"{self.site.lib}/libweft-suppressions.a")
        return flags

    def _leading_link_flags(self) -> list[str]:
        """Before the user's arguments, so that no other directory supplies libomp."""
        flags = [f"-L{self.site.lib}", *to_linker("-rpath", self.site.lib)]
        if self.makes_ranks:
            # A rank reaches the hub's libraries through libweft-ranks, and loads empty stand-ins.
            flags = [*to_linker("-rpath", f"{self.site.lib}/weft/preload"), *flags]
        # The GNU linker reads clang's bitcode only with a plugin that most toolchains lack.
        wants_lld = self.given.lto and self.site.is_clang and not self.given.names_linker
        if wants_lld and (lld := self.site.tool("ld.lld")):
            flags.append(f"--ld-path={lld}")
        return flags + self._sanitizer_flags()

    def _middle_link_flags(self) -> list[str]:
        """After the user's libraries, so that a PMPI profiler sees the calls, but before any MPI
        or OpenMP library among them."""
        libraries = _kept(*(f"-l{name}" for name in self.weft_libraries()))
        libraries[:0] = [f"-l{name}" for name in self.binding_libraries()]
        return ["-pie", *libraries] if self.makes_ranks else libraries

    def _trailing_link_flags(self) -> list[str]:
        """Last, so that the run path is a DT_RPATH, which is searched before LD_LIBRARY_PATH."""
        return [
            f"-L{self.site.mpi_lib}",
            *to_linker("-rpath", self.site.run_path, "-rpath-link", self.site.run_path),
            *_kept(f"-l{self.site.mpi_name}"),
            "-Wl,--disable-new-dtags",
        ]

    def _own(self, flags: list[str]) -> list[str]:
        """clang must not warn of those that a step does not use."""
        if self.site.is_clang and not self.given.query:
            return ["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"]
        return flags

    def _users(self, words: list[str]) -> list[str]:
        replaced = POSITION_INDEPENDENT if self.given.ranks_as_threads else {}
        return [replaced.get(word, word) for word in words]

    def words(self) -> list[str]:
        start = [*self._compiler(), *self._own(self._compile_flags())]
        before = self._users(self.given.before_runtimes)
        after = self._users(self.given.from_runtimes) + self._module_flags()
        if not self.given.links:
            return [*start, *before, *after]
        if self.given.static:
            raise UsageError("cannot link with -static: Weft's libraries are shared")
        return [
            *start,
            *self._own(self._leading_link_flags()),
            *before,
            *self._own(self._middle_link_flags()),
            *after,
            *self._own(self._trailing_link_flags()),
        ]
