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


def run_tool(command: list[str], environment: dict[str, str] | None = None) -> None:
    done = subprocess.run(
        command,
        env={**os.environ, **(environment or {})},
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
        self._locking_builds: dict[str, Path] = {}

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

    def _compiler(self, library: Library) -> tuple[list[str], dict[str, str]]:
        if library is Library.WEFT:
            return [str(self.build / "bin/weftcc"), "-DBENCH_WEFT"], {}
        stock = ["-fopenmp", f"-Wl,-rpath,{self.site['llvm_prefix']}/lib"]
        if library is Library.OPEN_MPI:
            wrapper = [f"{self.open_mpi}/bin/mpicc", f"-isystem{self.open_mpi}/include"]
            own = [f"-L{self.open_mpi}/lib", f"-Wl,-rpath,{self.open_mpi}/lib"]
            # Without its defaults, the compiler does not put the toolchain's MPICH first.
            return [*wrapper, "--no-default-config", *own, *stock], {"OMPI_CC": self.site["cc"]}
        mpich = Path(self.site["mpich_library"])
        return [
            self.site["cc"],
            *stock,
            f"-isystem{self.site['mpich_include']}",
            f"-Wl,-rpath,{mpich.parent}",
            f"-Wl,--push-state,--no-as-needed,{mpich},--pop-state",
        ], {}

    def program(self, library: Library) -> Path:
        output = self.directory / f"bench-{library.value}"
        sources = sorted(BENCHMARKS.glob("**/*.c"))
        inputs = [*sources, *BENCHMARKS.glob("**/*.h"), Path(__file__)]
        if library is Library.WEFT:
            inputs += [self.build / "bin/weftcc", *self.build.glob("lib/WeftPlugin.*")]
        newest = max(path.stat().st_mtime for path in inputs)
        if not output.exists() or output.stat().st_mtime < newest:
            print(f"building {output.name}", file=sys.stderr)
            self.directory.mkdir(parents=True, exist_ok=True)
            compiler, environment = self._compiler(library)
            command = [*compiler, *FLAGS, *map(str, sources), "-ldl", "-o", str(output)]
            run_tool(command, environment)
        return output

    def bridge_with_locking(self, locking: str) -> Path:
        """libweft.so with another WEFT_LOCKING; the rest of the product stays as it is."""
        if locking not in self._locking_builds:
            print(f"building libweft.so with WEFT_LOCKING={locking}", file=sys.stderr)
            side = self.directory / f"locking-{locking}"
            command = [str(SOURCE / "dev"), "build", f"-DWEFT_LOCKING={locking}", "weft"]
            run_tool(command, {"WEFT_BUILD": str(side)})
            self._locking_builds[locking] = side / "lib/libweft.so"
        return self._locking_builds[locking]
