"""Builds the suite's programs on demand: one set of objects, linked plainly and with Weft."""

import contextlib
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

from testlists import FORTRAN_DIRECTORIES, Test

# What the suite's configure script finds on Linux with clang.
FEATURES = """STDARG_H STDINT_H STDLIB_H STRING_H UNISTD_H SYS_TIME_H SYS_RESOURCE_H GETRUSAGE
    LONG_DOUBLE LONG_LONG _BOOL FLOAT__COMPLEX DOUBLE__COMPLEX LONG_DOUBLE__COMPLEX MPI_WIN_CREATE
    MPI_IO PTHREAD_H PTHREAD_BARRIER_INIT"""
CONFIGURATION = "".join(f"#define HAVE_{feature} 1\n" for feature in FEATURES.split()) + (
    "#define USE_LONG_DOUBLE_COMPLEX 1\n"
    "#define THREAD_PACKAGE_NAME THREAD_PACKAGE_POSIX\n"
    "#define POINTERINT_t long\n"
)
# MPI 4.1 adopted these extensions under other names.
for kind in ("class", "code", "string"):
    CONFIGURATION += f"#define MPIX_Delete_error_{kind} MPI_Remove_error_{kind}\n"
SUFFIXES = (".c", ".f", ".f90")
C_SUPPORT = ("util/mtest.c", "util/mtest_common.c", "dtpools/src/*.c")
# How the suite derives the templates of its f90/io tests from those of f77/io.
F90_HARNESS = {
    "ioharness.defn": {
        r'f\.f"': 'f90.f90"',
        "include.*iooffset.*": "integer(MPI_OFFSET_KIND) offset",
    },
    "ioharness.tlt": {
        "include.*mpif.*": "use mpi",
        "fheader": "f90header",
        "(?m)^C": "!",
        "implicit *none": "",
    },
}


class BuildError(Exception):
    pass


def make(target: Path, command: list[str | Path]) -> Path:
    """Runs a compiler unless the target exists. Several runners may share the cache."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{target.name}.{os.urandom(4).hex()}")
        done = subprocess.run(
            [*command, "-o", partial], capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise BuildError(done.stderr)
        # Another runner may have been quicker, and be running its copy now.
        with contextlib.suppress(FileExistsError):
            os.link(partial, target)
        partial.unlink()
    return target


class Programs:
    def __init__(self, suite: Path, cache: Path, build: Path, site: dict[str, str]) -> None:
        self.suite, self.cache, self.build, self.site = suite, cache, build, site
        self.configuring = threading.Lock()
        (cache / "include").mkdir(exist_ok=True)
        for header in ("include/mpitestconf.h", "dtpoolsconf.h"):
            if not (cache / header).exists():
                (cache / header).write_text(CONFIGURATION)

    def compile(self, source: Path, name: str, flags: list[str]) -> Path:
        includes = [self.suite / "include", self.suite / "dtpools/include", self.cache / "include"]
        flags = [*flags, *(f"-I{path}" for path in (*includes, self.site["mpich_include"]))]
        target = self.cache / "objects" / f"{name}.o"
        if source.suffix == ".c":
            flags += ["-O1", "-DMPIO_Request=MPI_Request", "-DMPIO_Wait=MPI_Wait"]
            flags += ["-Wno-implicit-function-declaration", "-Wno-implicit-int"]
        else:
            flags += ["-fallow-argument-mismatch", f"-J{target.parent}"]
        compiler = self.site["cc" if source.suffix == ".c" else "fortran"]
        return make(target, [compiler, "-c", "-g", "-fPIC", "-w", *flags, source])

    def configured(self, folder: Path) -> Path:
        """A copy of a Fortran directory, with the files that the suite's own build would make."""
        tree = self.cache / "configured"
        if not tree.exists():
            partial = tree.with_name(f"configured.{os.urandom(4).hex()}")
            for name in (*FORTRAN_DIRECTORIES, "maint"):
                shutil.copytree(self.suite / name, partial / name)
            for name in ("c2f902c.c", "ctypesfromc.c"):
                shutil.copy(partial / "f90/ext" / name, partial / "f08/ext")
            (partial / "include").mkdir()
            (partial / "include/mpitestconf.h").write_text(CONFIGURATION)
            for template in partial.glob("f77/*/*.h.in"):
                text = re.sub("@F77_MPI_(ADDRESS|OFFSET)@", "integer*8", template.read_text())
                template.with_suffix("").write_text(text)
            for name, edits in F90_HARNESS.items():
                text = (partial / "f77/io" / name).read_text()
                for old, new in edits.items():
                    text = re.sub(old, new, text)
                (partial / "f90/io" / name).write_text(text)
            for harness in partial.glob("*/io/ioharness.defn"):
                # Its first line names an interpreter that the suite's configure script fills in.
                script = (partial / "maint/testmerge.in").read_text().partition("\n")[2]
                merge = [
                    "perl",
                    "-",
                    "-defn=../../maint/common.defn",
                    harness.name,
                    "ioharness.tlt",
                ]
                subprocess.run(
                    merge,
                    input=script,
                    text=True,
                    cwd=harness.parent,
                    check=True,
                    capture_output=True,
                )
            partial.rename(tree)
        return tree / folder.relative_to(self.suite)

    def objects(self, test: Test) -> list[Path]:
        folder, program = (self.suite / test.path).parent, Path(test.path).name
        if test.directory in FORTRAN_DIRECTORIES:
            with self.configuring:
                folder = self.configured(folder)
        rules = (folder / "Makefile.am").read_text()

        def variable(suffix: str, default: str) -> list[str]:
            found = re.search(rf"(?m)^(?:nodist_)?{program}_{suffix}\s*=(.*)", rules)
            return (found[1] if found else default).split()

        default = next((s for s in folder.glob(f"{program}.*") if s.suffix in SUFFIXES), folder)
        sources = [folder / name for name in variable("SOURCES", default.name)]
        sources = [source for source in sources if source.suffix in SUFFIXES]
        flags = [flag for flag in variable("CPPFLAGS", "") if flag.startswith("-D")]
        if test.directory in FORTRAN_DIRECTORIES:
            flags += [f"-I{folder.parent / 'attr'}", "-DF77_NAME_LOWER_USCORE"]
        threading_support = "single"
        if test.directory == "threads":
            threading_support = "thread"
            flags.append("-DMTEST_USE_THREAD")
        patterns: tuple[str, ...] = (*C_SUPPORT, f"util/mtest_{threading_support}.c")
        if any(source.suffix != ".c" for source in sources):
            patterns = (f"util/mtest_{test.directory}.f*",)
        elif "$(LDADDDATA)" in variable("LDADD", ""):
            patterns += ("util/dtypes.c",)
        support = [source for pattern in patterns for source in sorted(self.suite.glob(pattern))]
        return [self.compile(each, f"{test.path}-{each.name}", flags) for each in sources] + [
            self.compile(source, f"support/{source.name}", []) for source in support
        ]

    def plain(self, test: Test) -> Path:
        library = Path(self.site["mpich_library"])
        compiler, flags = self.site["cc"], [str(library), f"-Wl,-rpath,{library.parent}", "-lm"]
        if test.directory in FORTRAN_DIRECTORIES:
            compiler = self.site["fortran"]
            flags[:0] = [f"-L{library.parent}", f"-l{self.site['mpich_fortran_name']}"]
        return make(self.cache / "bin" / test.path, [compiler, *self.objects(test), *flags])

    def threaded(self, test: Test) -> Path:
        is_fortran = test.directory in FORTRAN_DIRECTORIES
        wrapper = self.build / "bin" / ("weftfort" if is_fortran else "weftcc")
        target = self.build / "conformance/bin" / test.path
        if target.exists() and target.stat().st_mtime < wrapper.stat().st_mtime:
            target.unlink()
        return make(target, [wrapper, "--ranks-as-threads", *self.objects(test), "-lm"])
