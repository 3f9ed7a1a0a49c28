"""Answers what users and build systems ask a wrapper."""

import os
import shlex
import subprocess

from command import Command
from installation import Installation

HELP = """\
usage: {name} [OPTION...] FILE...

Compiles and links a {language} program whose OpenMP threads are MPI ranks.

  --ranks-as-threads  make an ordinary MPI program run main once on each thread
  -fno-openmp         leave the program's OpenMP pragmas off
  -show               print the compiler's command instead of running it
  -compile-info       the same, for compiling only
  -link-info          the same, for linking
  -showme:compile     print the flags that a build system adds to its own compiler's
  -showme:link        the same, for linking
  --version           print the versions of the compiler and Weft
  --help              print this text

Every other argument goes to {compiler}."""

# FindMPI names the project's compiler in the first, as it does for MPICH's wrappers.
COMPILER_VARIABLES = {"C": ("MPICH_CC", "CC"), "C++": ("MPICH_CXX", "CXX")}


def _version_of(compiler: list[str]) -> str:
    try:
        done = subprocess.run([*compiler, "--version"], capture_output=True, text=True, check=False)
    except OSError:
        return ""
    return done.stdout.rstrip()


def _asker_loads_plugin(site: Installation) -> bool:
    named = (os.environ.get(name) for name in COMPILER_VARIABLES.get(site.language, ()))
    compiler = next(filter(None, named), "cc")
    words = [compiler] if os.path.isfile(compiler) else shlex.split(compiler)
    return site.is_clang and f"clang version {site.compiler_major}." in _version_of(words)


def _flag(name: str, value: str) -> str:
    """Quoted in the one way that both CMake and Meson read."""
    return f'{name}"{value}"' if " " in value else name + value


def _compile_flags(command: Command) -> str:
    flags = command.language_flags(_asker_loads_plugin(command.site))
    includes = [_flag("-I", path) for path in command.include_directories()]
    return " ".join([*(_flag(flag[:2], flag[2:]) for flag in flags), *includes])


def _link_flags(command: Command) -> str:
    """Build systems order libraries as they like, but put linker options before them all."""
    site = command.site
    files = [f"{site.lib}/lib{name}.so" for name in command.weft_libraries()]
    files.append(f"{site.mpi_lib}/lib{site.mpi_name}.so")
    return " ".join(
        [
            *(_flag("-L", path) for path in (site.lib, site.mpi_lib)),
            *(_flag("-Wl,", f"{kind},{site.run_path}") for kind in ("-rpath", "-rpath-link")),
            "-Wl,--disable-new-dtags",
            _flag("-Wl,", f"--push-state,--no-as-needed,{','.join(files)},--pop-state"),
            *(f"-l{name}" for name in command.binding_libraries()),
            *(f"-l{name}" for name in (*command.weft_libraries(), site.mpi_name)),
        ]
    )


def answer(command: Command) -> str:
    site = command.site
    name = f"{site.wrapper} (Weft)"
    match command.given.query:
        case "help":
            compiler = os.path.basename(site.compiler)
            return HELP.format(name=site.wrapper, language=site.language, compiler=compiler)
        case "version":
            # Build systems take the first version that they see for the compiler's.
            return f"Weft {_version_of([site.compiler])}\n{name} {site.version}"
        case "name":
            # Given a version, Meson would take any mpicc on PATH that has a higher one.
            return name
        case "compile flags":
            return _compile_flags(command)
        case "link flags":
            return _link_flags(command)
    return shlex.join(command.words())
