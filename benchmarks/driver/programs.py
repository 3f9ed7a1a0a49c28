"""Builds the same sources against Weft and each other MPI, when first needed."""

import json
import os
import subprocess
import sys
from enum import Enum
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BENCHMARKS = SOURCE / "benchmarks"
# Aligned loops keep a kernel's speed from depending on where each link happens to put it.
FLAGS = ["-O2", "-g", "-falign-loops=64", "-Wall", "-Wextra", "-Werror"]
ONE_FILE = {
    "bare-ring": "bare_ring.c",
    "conversions": "conversions.c",
    "crowded": "crowded.c",
    "files": "files.c",
    "start": "start/start.c",
    "start-c++": "start/start.cpp",
    "start-fortran": "start/start.F90",
    "broad-fortran": "broad/cases.F90",
}
LIBRARIES = ("conversions", "sampler")
SCRIPTS = {"start-python": "start/start.py", "broad-python": "broad/cases.py"}


class Library(Enum):
    """A peer's value is also its folder in Weft's cache."""

    WEFT = "weft"
    OLDER = "older"  # another build of Weft
    MPICH = "mpich"
    WEFTEXEC = "weftexec"  # the build for MPICH, run on Weft
    OPEN_MPI = "openmpi"
    INTEL_MPI = "intel-mpi"
    MVAPICH = "mvapich"

    @property
    def is_weft(self) -> bool:
        return self in (Library.WEFT, Library.OLDER)


class BuildError(Exception):
    pass


def run_tool(command: list[str]) -> None:
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BuildError(f"{' '.join(command)}\n{done.stdout}")


def _sources(case: str) -> tuple[str, list[Path]]:
    """The name of the program that holds a case, and its files."""
    if case == "solver":
        return case, [SOURCE / "examples/cg.c"]
    if case in ONE_FILE:
        return case, [BENCHMARKS / ONE_FILE[case]]
    if case in ("broad", "sampler"):
        shared = ("harness.h", "clock.c", "data.c", "libraries.c", "line.c")
        own = sorted(BENCHMARKS.glob("broad/*.[ch]"))
        if case == "sampler":
            own = [path for path in own if path.stem in ("broad", "data", "machine", "sampler")]
        return case, [*own, *(BENCHMARKS / "harness" / name for name in shared)]
    parts = [*BENCHMARKS.glob("harness/*.[ch]"), *BENCHMARKS.glob("cases/*.[ch]")]
    return "bench", [BENCHMARKS / "main.c", *sorted(parts)]


class Programs:
    def __init__(self, build: Path, directory: Path, given: dict[Library, Path | None]) -> None:
        self.build = build
        self.directory = directory
        self.site: dict[str, str] = json.loads((build / "test/site.json").read_text())
        self.prefixes = {Library.WEFT: build, Library.MPICH: Path(self.site["mpiexec"]).parents[1]}
        self.prefixes[Library.WEFTEXEC] = build
        for library in (Library.OLDER, Library.OPEN_MPI, Library.INTEL_MPI, Library.MVAPICH):
            launcher = "bin/weftrun" if library.is_weft else "bin/mpiexec"
            if prefix := given.get(library):
                if not (prefix / launcher).exists():
                    raise BuildError(f"{prefix} has no {launcher}")
                self.prefixes[library] = prefix.resolve()
            elif (prefix := self.package(library.value)) and (prefix / launcher).exists():
                self.prefixes[library] = prefix
        self._substitutes: dict[str, Path] = {}

    @staticmethod
    def package(name: str) -> Path | None:
        """An environment in Weft's cache, if it is installed."""
        cache = os.environ.get("WEFT_CACHE")
        return Path(cache, name) if cache and Path(cache, name, "bin").exists() else None

    def compiler(self, library: Library) -> list[str]:
        prefix = self.prefixes[library]
        if library.is_weft:
            return [str(prefix / "bin/weftcc"), "-DBENCH_WEFT"]
        include, shared_object = prefix / "include", prefix / "lib/libmpi.so"
        if library in (Library.MPICH, Library.INTEL_MPI):
            # Intel's package has MPICH's ABI, and no header.
            include = Path(self.site["mpich_include"])
        if library is Library.MPICH:
            shared_object = Path(self.site["mpich_library"])
        return [
            # Without its defaults, the compiler does not put the toolchain's MPICH first.
            *[self.site["cc"], "--no-default-config", "-fopenmp", f"-isystem{include}"],
            f"-Wl,-rpath,{shared_object.parent}:{self.site['llvm_prefix']}/lib",
            f"-L{self.site['llvm_prefix']}/lib",
            f"-Wl,--push-state,--no-as-needed,{shared_object},--pop-state",
            "-Wl,--allow-shlib-undefined",
        ]

    def _tools(self, library: Library, name: str, suffix: str) -> tuple[list[str], list[str]]:
        """What stands before and after the sources. Only C is built for the other peers."""
        if suffix not in (".cpp", ".F90"):
            flags = ["-ldl", "-lm", "-lrt", *(["-shared", "-fPIC"] if name in LIBRARIES else [])]
            if name != "bench" and not library.is_weft:
                flags += ["-fno-openmp", "-Wno-unknown-pragmas", "-Wno-source-uses-openmp"]
            return self.compiler(library), flags
        tools = self.prefixes[library] / "bin"
        if suffix == ".cpp":
            run_path = f"-Wl,-rpath,{Path(self.site['mpich_library']).parent}"
            return [str(tools / "mpicxx"), f"-cxx={self.site['cxx']}", "-Wl,--no-as-needed"], [
                run_path
            ]
        flags = ["-J", str(self.directory)]
        if name == "broad-fortran":
            flags.append(str(self.program(Library.MPICH, "sampler")))
        if library.is_weft:
            return [str(tools / "weftfort"), "-DBENCH_WEFT"], flags
        return [str(tools / self.site["mpich_fortran_name"]), f"-fc={self.site['fortran']}"], flags

    def can_make(self, case: str) -> bool:
        if case in SCRIPTS:
            return self.package("packages") is not None
        return not case.endswith("-fortran") or bool(self.site["fortran"])

    def command(self, library: Library, case: str) -> list[str]:
        if case not in SCRIPTS:
            return [str(self.program(library, case))]
        sampler = [self.program(Library.MPICH, "sampler")] if case == "broad-python" else []
        words = [f"{self.package('packages')}/bin/python", BENCHMARKS / SCRIPTS[case], *sampler]
        return list(map(str, words))

    def program(self, library: Library, case: str) -> Path:
        library = Library.MPICH if library is Library.WEFTEXEC else library
        name, files = _sources(case)
        sources = [path for path in files if path.suffix != ".h"]
        compiler, flags = self._tools(library, name, sources[0].suffix)
        output = self.directory / f"{name}-{library.value}"
        command = [*compiler, *FLAGS, *map(str, sources), *flags, "-o", str(output)]
        if library.is_weft:
            prefix = self.prefixes[library]
            files += [prefix / "bin/weftcc", *prefix.glob("lib/WeftPlugin.*")]
            files += prefix.glob("libexec/weft-compiler/*.py")
        record = output.with_suffix(".command")
        if not (
            output.exists()
            and output.stat().st_mtime >= max(path.stat().st_mtime for path in files)
            and (not record.exists() or json.loads(record.read_text()) == command)
        ):
            print(f"building {output.name}", file=sys.stderr)
            self.directory.mkdir(parents=True, exist_ok=True)
            run_tool(command)
            record.write_text(json.dumps(command))
        return output

    def substitute(self, name: str) -> Path:
        """A library to preload: libomp "unpatched", or libweft with that WEFT_LOCKING."""
        if name not in self._substitutes:
            if name == "unpatched":
                build, arguments, library = self.build, ["weft_omp_stock"], "stock/lib/libomp.so"
            elif f"WEFT_LOCKING:STRING={name}\n" in (self.build / "CMakeCache.txt").read_text():
                build, arguments, library = self.build, ["weft"], "lib/libweft.so"
            else:
                build, library = self.directory / f"locking-{name}", "lib/libweft.so"
                arguments = [f"-DWEFT_LOCKING={name}", "weft"]
            print(f"building {Path(library).name}, {name}", file=sys.stderr)
            run_tool(["env", f"WEFT_BUILD={build}", str(SOURCE / "dev"), "build", *arguments])
            self._substitutes[name] = build / library
        return self._substitutes[name]
