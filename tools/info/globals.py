"""weft-info --globals: the state that the ranks of a region with the mpi clause would share."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

WRITABLE = re.compile(r"\.[ls]?(data|bss)(?!\.rel\.ro)(\..*)?|\*COM\*")
# Weft makes these safe to share, or the list of calls covers them.
RUNTIMES = re.compile(
    r"(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+(abi)?|gfortran|quadmath|atomic|[gi]?omp5?"
    r"|weft|mpi(ch)?(fort|cxx)?))[.-]"
)
# What compilers, linkers and MPI's Fortran constants add.
ARTEFACTS = re.compile(
    r"completed\.\d+|__dso_handle|__TMC_END__|__do_\w+\.\w+|_+(edata|end|bss_start|data_start)"
    r"|data_start|DW\.ref\..*|guard variable for .*|std::__ioinit|\.gomp_critical_.*|\.?omp.*\.var"
    r"|mpi(f|r_)\w+|mpipriv\w+|.*__vtab_.*|_GLOBAL_OFFSET_TABLE_|_DYNAMIC|[.$].*"
)
STATEFUL_CALLS = {
    "one random sequence": "rand srand random srandom initstate setstate drand48 lrand48 mrand48"
    " srand48 seed48 lcong48 _gfortran_random_r4 _gfortran_random_r8 _gfortran_arandom_r4"
    " _gfortran_arandom_r8",
    "one position": "strtok getopt getopt_long getopt_long_only getpwent getgrent mblen mbtowc",
    "one buffer for the result": "localtime gmtime asctime ctime tmpnam ttyname getpwnam getpwuid"
    " getgrnam getgrgid gethostbyname getlogin ecvt fcvt localeconv",
    "one table": "hcreate hsearch hdestroy",
    "one signgam": "lgamma lgammaf lgammal",
    "one environment": "setenv putenv unsetenv clearenv",
    "one locale": "setlocale",
    "one working directory or mask": "chdir fchdir umask",
    "one standard input": "scanf getchar",
    "one set of descriptors": "freopen dup2",
    "one set of Fortran units": "_gfortran_st_open _gfortran_st_close",
    "locks that do not exclude threads": "lockf",
    "one set of handlers and timers": "signal sigaction alarm setitimer",
    "the end of the whole process": "exit _exit quick_exit",
    "the time of all threads": "clock getrusage times",
}


class InspectionError(Exception):
    pass


@dataclass(frozen=True)
class Variable:
    place: str
    name: str
    size: int


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return done.stdout


def needed_libraries(path: str) -> list[str]:
    listing = output_of("ldd", path)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise InspectionError(f"{path} needs {', '.join(missing)}, which the loader cannot find")
    return re.findall(r"^\t(?:\S+ => )?(.*/.*) \(0x\w+\)$", listing, re.MULTILINE)


def own_libraries(program: str) -> list[str]:
    """Without the runtimes, and without what only they need."""
    libraries = needed_libraries(program)
    runtimes = [path for path in libraries if RUNTIMES.match(os.path.basename(path))]
    theirs = {os.path.basename(each) for path in runtimes for each in needed_libraries(path)}
    return [
        each for each in libraries if each not in runtimes and os.path.basename(each) not in theirs
    ]


def variables_in(listing: str) -> list[Variable]:
    found = set()
    for line in listing.splitlines():
        symbol, _, place = line.partition("\t")
        if len(fields := [each.strip() for each in symbol.rsplit("|", 6)]) == 7:
            name, _, _, kind, size, _, section = fields
            # A name with a version is a runtime's variable that the linker has moved here.
            is_own = "@GLIBC" not in name and not ARTEFACTS.fullmatch(name)
            if kind == "OBJECT" and WRITABLE.fullmatch(section) and is_own and size.strip("0"):
                found.add(Variable(place.removesuffix(":0"), name.partition("@")[0], int(size, 16)))
    return sorted(found, key=lambda each: (each.place.rpartition(":")[0], each.name))


def stateful_calls(nm: str, path: str) -> list[tuple[str, str]]:
    names = re.findall(r" [Uw] (\w+)", output_of(nm, "--dynamic", "--undefined-only", path))
    called = {
        re.sub(r"^__(isoc\d+|posix|sysv)_|(?<=lockf)64|(?<=freopen)64", "", each) for each in names
    }
    return [
        (name, state)
        for state, all_ in STATEFUL_CALLS.items()
        for name in all_.split()
        if name in called
    ]


def report(nm: str, path: str) -> None:
    describe = [nm, "--format=sysv", "--demangle", "--defined-only", "--line-numbers", path]
    listing = output_of(*describe)
    is_stripped = "|" not in listing
    variables = variables_in(output_of(*describe, "--dynamic") if is_stripped else listing)
    calls = stateful_calls(nm, path)
    print(f"{path}: {len(variables)} writable variables, {len(calls)} calls that keep state")
    if is_stripped:
        print("  (stripped, so its static variables are not listed)")
    elif variables and not any(":" in each.place for each in variables):
        print("  (compile with -g for source lines)")
    for each in variables:
        print(f"  {each.name:<32} {each.size:>9} bytes  {each.place}".rstrip())
    for name, state in calls:
        print(f"  {name + '()':<32} {state}")


def find_program(name: str) -> str:
    path = name if os.path.exists(name) else shutil.which(name)
    if path is None:
        raise InspectionError(f"there is no program '{name}'")
    with open(path, "rb") as file:
        if file.read(4) != b"\x7fELF":
            raise InspectionError(f"{path} is not an ELF program or library")
    return os.path.abspath(path)


def main(nm: str, name: str) -> None:
    program = find_program(name)
    if any("libweft-ranks." in each for each in needed_libraries(program)):
        print("With --ranks-as-threads each rank has its own copy of what follows.")
    tool = shutil.which(nm) or shutil.which("llvm-nm") or "nm"
    for path in [program, *own_libraries(program)]:
        report(tool, path)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BrokenPipeError:
        os._exit(0)
    except (InspectionError, OSError) as problem:
        print(f"weft-info: {problem}", file=sys.stderr)
        sys.exit(2)
