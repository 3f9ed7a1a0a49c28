"""Builds the same sources against Weft, stock MPICH and Open MPI, when first needed."""

import json
import os
import shutil
import subprocess
import sys
from enum import Enum
from functools import cached_property
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BENCHMARKS = SOURCE / "benchmarks"
# Aligned loops keep a kernel's speed from depending on where each link happens to put it.
FLAGS = ["-O2", "-g", "-falign-loops=64", "-Wall", "-Wextra", "-Werror"]


class Library(Enum):
    WEFT = "weft"
    MPICH = "mpich"
    OPEN_MPI = "openmpi"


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


class Programs:
    def __init__(self, build: Path, directory: Path, open_mpi: Path | None) -> None:
        self.build = build
        self.directory = directory
        self.site: dict[str, str] = json.loads((build / "test/site.json").read_text())
        self._open_mpi = open_mpi
        self._substitutes: dict[str, Path] = {}

    @cached_property
    def open_mpi(self) -> Path | None:
        """Open MPI's prefix, if it is installed."""
        if self._open_mpi:
            if not (self._open_mpi / "bin/ompi_info").exists():
                raise BuildError(f"{self._open_mpi} holds no Open MPI: bin/ompi_info is missing")
            return self._open_mpi
        cache = os.environ.get("WEFT_CACHE")
        found = shutil.which("ompi_info", path=f"{cache}/openmpi/bin") if cache else None
        return Path(found).parents[1] if found else None

    def _compiler(self, library: Library) -> list[str]:
        if library is Library.WEFT:
            return [str(self.build / "bin/weftcc"), "-DBENCH_WEFT"]
        stock = ["-fopenmp", f"-Wl,-rpath,{self.site['llvm_prefix']}/lib"]
        if library is Library.OPEN_MPI:
            wrapper = ["env", f"OMPI_CC={self.site['cc']}", f"{self.open_mpi}/bin/mpicc"]
            own = [f"-isystem{self.open_mpi}/include", f"-Wl,-rpath,{self.open_mpi}/lib"]
            # Without its defaults, the compiler does not put the toolchain's MPICH first.
            return [*wrapper, "--no-default-config", f"-L{self.open_mpi}/lib", *own, *stock]
        mpich = Path(self.site["mpich_library"])
        return [
            self.site["cc"],
            *stock,
            f"-isystem{self.site['mpich_include']}",
            f"-Wl,-rpath,{mpich.parent}",
            f"-Wl,--push-state,--no-as-needed,{mpich},--pop-state",
        ]

    def program(self, library: Library, case: str) -> Path:
        name, flags = "bench", ["-ldl"]
        parts = [*BENCHMARKS.glob("harness/*.[ch]"), *BENCHMARKS.glob("cases/*.[ch]")]
        sources = [BENCHMARKS / "main.c", *sorted(path for path in parts if path.suffix == ".c")]
        inputs = [*sources, *parts, Path(__file__)]
        if case == "solver":
            name, flags = "solver", ["-lm"]
            sources = [SOURCE / "examples/cg.c"]
            inputs = [*sources, Path(__file__)]
            if library is not Library.WEFT:
                flags += ["-fno-openmp", "-Wno-unknown-pragmas", "-Wno-source-uses-openmp"]
        if library is Library.WEFT:
            inputs += [self.build / "bin/weftcc", *self.build.glob("lib/WeftPlugin.*")]
        output = self.directory / f"{name}-{library.value}"
        newest = max(path.stat().st_mtime for path in inputs)
        if not output.exists() or output.stat().st_mtime < newest:
            print(f"building {output.name}", file=sys.stderr)
            self.directory.mkdir(parents=True, exist_ok=True)
            compiler = self._compiler(library)
            run_tool([*compiler, *FLAGS, *map(str, sources), *flags, "-o", str(output)])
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
                arguments = [f"-DWEFT_LOCKING={name}", "-DWEFT_UNITY=ON", "weft"]
            print(f"building {Path(library).name}, {name}", file=sys.stderr)
            run_tool(["env", f"WEFT_BUILD={build}", str(SOURCE / "dev"), "build", *arguments])
            self._substitutes[name] = build / library
        return self._substitutes[name]
