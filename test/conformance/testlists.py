"""Reads the lists of MPICH's test suite."""

import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

C_DIRECTORIES = ("pt2pt", "coll", "comm", "group", "topo", "attr", "errhan", "rma")
C_DIRECTORIES += ("io", "datatype", "info", "init", "part", "spawn")
# Each of these has a folder for each topic.
NESTED_C_DIRECTORIES = ("threads", "errors")
FORTRAN_DIRECTORIES = ("f77", "f90", "f08")
DIRECTORIES = (*C_DIRECTORIES, *NESTED_C_DIRECTORIES, *FORTRAN_DIRECTORIES)
# More of spawn, timings, ranks that die, and the tests of errors in other languages.
TOPICS_LEFT_OUT = ("spawn", "perf", "faults", "cxx", *FORTRAN_DIRECTORIES)
PROGRAMS_LEFT_OUT = (
    # They demand an error within 200,000 communicators, and Weft allows 4 million.
    "errors/comm/too_many_",
    # It listens on every interface of the machine.
    "spawn/join",
    # On MPICH itself these fail in some runs and pass in others, or take minutes.
    "spawn/disconnect",
    "spawn/taskmanager",
)
DEFAULT_TIME_LIMIT = 180  # as in the suite's own runner
XFAIL_TIME_LIMIT = 20  # MPICH is known to fail these, some by hanging

SIMPLE_TYPE, STRUCT_TYPE = "MPI_INT", "MPI_INT:4+MPI_DOUBLE:8"
# (base type, count) -> the most random datatypes to try
DATATYPE_SAMPLE = {(SIMPLE_TYPE, "1"): 32, (STRUCT_TYPE, "512"): 16, (SIMPLE_TYPE, "65530"): 4}


@dataclass(frozen=True)
class Test:
    directory: str
    program: str  # in a nested directory, with its folder: coll/inplacef
    ranks: int
    arguments: tuple[str, ...]
    environment: tuple[str, ...]
    time_limit: int
    gigabytes: float
    must_abort: bool

    @property
    def path(self) -> str:
        return f"{self.directory}/{self.program}"

    @property
    def name(self) -> str:
        return " ".join([self.path, str(self.ranks), *self.arguments, *self.environment])


def parse_line(directory: str, line: str) -> Test:
    program, ranks, *words = line.split()

    def values(key: str) -> tuple[str, ...]:
        return tuple(word.removeprefix(f"{key}=") for word in words if word.startswith(f"{key}="))

    # It never ends, and shows that the launcher's own limit stops a job.
    if (directory, program) == ("init", "timeout"):
        words.append("env=MPIEXEC_TIMEOUT=3")
    time_limit = XFAIL_TIME_LIMIT if values("xfail") else DEFAULT_TIME_LIMIT
    return Test(
        directory,
        program,
        int(ranks),
        arguments=values("arg"),
        environment=values("env"),
        time_limit=max(map(int, values("timeLimit")), default=time_limit),
        gigabytes=max(map(float, values("mem")), default=0),
        must_abort=bool({"TestErrFatal", "TestStatus"} & set(values("resultTest"))),
    )


def parse_lists(folder: Path, *names: str) -> list[Test]:
    files = [folder / name for name in names if (folder / name).exists()]
    lines = [line.partition("#")[0].strip() for f in files for line in f.read_text().splitlines()]
    # The suite's configure script turns each @option@ into a comment or into nothing.
    lines = [line.removeprefix("@comm_overlap@") for line in lines]
    return [parse_line(folder.name, line) for line in lines if line and line[0] != "@"]


def parse_nested_lists(directory: Path) -> list[Test]:
    tests = []
    for folder in sorted(path for path in directory.iterdir() if path.is_dir()):
        if folder.name not in TOPICS_LEFT_OUT:
            tests += [
                replace(test, directory=directory.name, program=f"{folder.name}/{test.program}")
                for test in parse_lists(folder, "testlist", "testlist.in")
            ]
    return tests


def generate_datatype_tests(suite: Path) -> list[Test]:
    """The DTPools variants, made by the suite's own script with its default types."""
    with tempfile.TemporaryDirectory() as scratch:
        for directory in (*C_DIRECTORIES, "cxx/attr", "cxx/datatype"):
            Path(scratch, directory).mkdir(parents=True)
        types = f"--with-dtpools-datatypes={SIMPLE_TYPE},{STRUCT_TYPE}"
        script = suite / "maint/gentests_dtp.sh"
        subprocess.run(["bash", script, types], cwd=scratch, check=True, capture_output=True)
        return [t for d in C_DIRECTORIES for t in parse_lists(Path(scratch, d), "testlist.dtp")]


def sample_datatype_tests(tests: list[Test]) -> list[Test]:
    sample: dict[tuple[str, str, str], Test] = {}
    for test in tests:
        options = dict(argument.split("=", 1) for argument in test.arguments)
        kind = options["-type"], options.get("-count") or options["-sendcnt"]
        if kind in DATATYPE_SAMPLE:
            options["-testsize"] = str(min(int(options["-testsize"]), DATATYPE_SAMPLE[kind]))
            arguments = tuple(f"{key}={value}" for key, value in options.items())
            sample[(test.path, *kind)] = replace(test, arguments=arguments)
    return list(sample.values())


def read_tests(suite: Path, all_datatypes: bool, fortran: bool) -> list[Test]:
    tests = [t for d in C_DIRECTORIES for t in parse_lists(suite / d, "testlist", "testlist.in")]
    nested = (*NESTED_C_DIRECTORIES, *(FORTRAN_DIRECTORIES if fortran else ()))
    tests += [t for d in nested for t in parse_nested_lists(suite / d)]
    tests = [test for test in tests if not test.path.startswith(PROGRAMS_LEFT_OUT)]
    variants = generate_datatype_tests(suite)
    tests += variants if all_datatypes else sample_datatype_tests(variants)
    return sorted(dict.fromkeys(tests), key=lambda test: DIRECTORIES.index(test.directory))
