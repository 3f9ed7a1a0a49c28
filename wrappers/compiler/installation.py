"""Where Weft, its compilers and its MPI are."""

import json
import os
import shutil


class Installation:
    """CMake writes site.json. A folder `toolchain` in the tree replaces what that names."""

    def __init__(self, wrapper: str) -> None:
        here = os.path.dirname(os.path.realpath(__file__))
        with open(f"{here}/site.json", encoding="utf-8") as file:
            site = json.load(file)
        own = site["wrappers"][wrapper]
        self.wrapper = wrapper
        self.prefix = os.path.dirname(os.path.dirname(here))
        self.lib = f"{self.prefix}/lib"
        self.version: str = site["version"]
        self.language: str = own["language"]
        self.compiler: str = own["compiler"]
        self.is_clang: bool = own["id"] == "Clang"
        self.is_flang: bool = own["id"] == "LLVMFlang"
        self.compiler_major: str = own["version"].partition(".")[0]
        self.sanitizer: str = site["sanitizer"]
        self.mpi_include: str = site["mpi_include"]
        self.mpi_lib: str = site["mpi_lib"]
        self.mpi_name: str = site["mpi_name"]
        self.mpi_fortran_name: str = site["mpi_fortran_name"]
        self.run_path: str = self.lib + site["dependency_path"]
        if os.path.isdir(toolchain := f"{self.prefix}/toolchain"):
            self.compiler = f"{toolchain}/bin/{own['driver']}"
            self.mpi_include = f"{toolchain}/include"
            self.mpi_lib = f"{toolchain}/lib"
            self.run_path = f"{self.lib}:{self.mpi_lib}"

    def tool(self, name: str) -> str | None:
        """A program that stands beside the compiler, or on PATH."""
        beside = os.path.dirname(os.path.realpath(self.compiler))
        return shutil.which(name, path=beside) or shutil.which(name)
