"""Builds the suite's programs on demand: one set of objects, linked plainly and with Weft."""

import os
import re
import subprocess
from pathlib import Path

from testlists import Test

# What the suite's configure script finds on Linux with clang.
FEATURES = """STDARG_H STDINT_H STDLIB_H STRING_H UNISTD_H SYS_TIME_H SYS_RESOURCE_H GETRUSAGE
    LONG_DOUBLE LONG_LONG _BOOL FLOAT__COMPLEX DOUBLE__COMPLEX LONG_DOUBLE__COMPLEX MPI_WIN_CREATE
    MPI_IO"""
CONFIGURATION = "".join(f"#define HAVE_{feature} 1\n" for feature in FEATURES.split()) + (
    "#define USE_LONG_DOUBLE_COMPLEX 1\n"
    "#define THREAD_PACKAGE_NAME THREAD_PACKAGE_NONE\n"
    "#define POINTERINT_t long\n"
)
# MPI 4.1 adopted these extensions under other names.
for kind in ("class", "code", "string"):
    CONFIGURATION += f"#define MPIX_Delete_error_{kind} MPI_Remove_error_{kind}\n"
SUPPORT = ("util/mtest.c", "util/mtest_common.c", "util/mtest_single.c", "dtpools/src/*.c")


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
        partial.rename(target)
    return target


class Programs:
    def __init__(self, suite: Path, cache: Path, build: Path, site: dict[str, str]) -> None:
        self.suite, self.cache, self.build, self.site = suite, cache, build, site
        (cache / "include").mkdir(exist_ok=True)
        for header in ("include/mpitestconf.h", "dtpoolsconf.h"):
            if not (cache / header).exists():
                (cache / header).write_text(CONFIGURATION)

    def compile(self, source: Path, name: str, flags: list[str]) -> Path:
        includes = [self.suite / "include", self.suite / "dtpools/include", self.cache / "include"]
        flags = [*flags, *(f"-I{path}" for path in (*includes, self.site["mpich_include"]))]
        command: list[str | Path] = [self.site["cc"], "-c", "-O1", "-g", "-fPIC", "-w", *flags]
        return make(self.cache / "objects" / f"{name}.o", [*command, source])

    def objects(self, test: Test) -> list[Path]:
        folder = self.suite / test.directory
        rules = (folder / "Makefile.am").read_text()

        def variable(suffix: str, default: str) -> list[str]:
            found = re.search(rf"(?m)^{test.program}_{suffix}\s*=(.*)", rules)
            return (found[1] if found else default).split()

        defines = [flag for flag in variable("CPPFLAGS", "") if flag.startswith("-D")]
        sources = [name for name in variable("SOURCES", f"{test.program}.c") if name.endswith(".c")]
        support = [source for pattern in SUPPORT for source in sorted(self.suite.glob(pattern))]
        return [self.compile(folder / name, f"{test.path}-{name}", defines) for name in sources] + [
            self.compile(source, f"support/{source.name}", []) for source in support
        ]

    def plain(self, test: Test) -> Path:
        library = Path(self.site["mpich_library"])
        flags = [str(library), f"-Wl,-rpath,{library.parent}", "-lm"]
        return make(self.cache / "bin" / test.path, [self.site["cc"], *self.objects(test), *flags])

    def threaded(self, test: Test) -> Path:
        weftcc = self.build / "bin/weftcc"
        target = self.build / "conformance/bin" / test.path
        if target.exists() and target.stat().st_mtime < weftcc.stat().st_mtime:
            target.unlink()
        return make(target, [weftcc, "--ranks-as-threads", *self.objects(test), "-lm"])
