"""Public applications that conda-forge has built for MPICH: their inputs, and their times."""

import math
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .launch import JobError
from .layout import Layout
from .programs import BENCHMARKS
from .results import Results
from .session import Session

INPUTS = BENCHMARKS / "applications"


@dataclass(frozen=True)
class Job:
    """One input, in a directory of its own."""

    session: Session
    prefix: Path
    directory: Path
    load: str
    ranks: int

    def run(self, *command: str | Path) -> str:
        settings = [f"WM_PROJECT_DIR={self.prefix}", "OPENBLAS_NUM_THREADS=1"]
        words = ["env", "-C", self.directory, *settings, *command]
        return self.session.launcher.run_command(list(map(str, words)))

    def append(self, name: str, text: str) -> None:
        with (self.directory / name).open("a", encoding="utf-8") as file:
            file.write(text)


@dataclass(frozen=True)
class Application:
    name: str
    # Writes the input, and returns a program of the package and its arguments.
    prepare: Callable[[Job], list[str]]
    # Finds a result, and the seconds of the application's own clock, which leave out its start.
    pattern: str
    # A file that continues its output.
    report: str = ""
    # Sums are taken in another order.
    tolerance: float = 1e-8
    sums_times_of_ranks: bool = False

    @property
    def package(self) -> str:
        return f"{self.name.lower()}-package"


def _lammps(script: Path, **variables: object) -> list[str]:
    words = [word for name, value in variables.items() for word in ("-var", name, str(value))]
    return ["lmp", "-log", "none", "-nocite", "-in", str(script), *words]


def _melt(job: Job) -> list[str]:
    cells, steps = {"usual": (20, 200), "strong-scaling": (4, 30_000)}[job.load]
    script = BENCHMARKS / "existing-code/packages/melt.lammps"
    return _lammps(script, cells=cells, steps=steps, memory="true")


def _droplet(job: Job) -> list[str]:
    centre = {"even": 20, "uneven": 14}[job.load]
    return [*_lammps(INPUTS / "droplet.lammps", centre=centre), "-suffix", "omp"]


def _cavity(job: Job) -> list[str]:
    """The package's first tutorial, on another mesh. A later entry overrides an earlier one."""
    edge, steps = {"usual": (160, 16), "strong-scaling": (32, 1500)}[job.load]
    tutorial = job.prefix / "tutorials/incompressible/icoFoam/cavity/cavity"
    shutil.copytree(tutorial, job.directory, dirs_exist_ok=True)
    step = 0.02 / edge
    if job.load == "strong-scaling":
        # With few iterations for each line that it prints, the launcher's output would be timed.
        exact = "{ tolerance 1e-13; relTol 0; }"
        job.append("system/fvSolution", f"solvers {{ p {exact} pFinal {exact} }}\n")
    job.append(
        "system/blockMeshDict",
        f"blocks (hex (0 1 2 3 4 5 6 7) ({edge} {edge} 1) simpleGrading (1 1 1));\n",
    )
    job.append(
        "system/controlDict",
        f"deltaT {step}; endTime {steps * step}; writeInterval {steps}; writeFormat binary;\n"
        "runTimeModifiable false; profiling { active true; }\n",
    )
    job.append("system/decomposeParDict", f"numberOfSubdomains {job.ranks}; method scotch;\n")
    for tool in ("blockMesh", "decomposePar"):
        job.run(job.prefix / "bin" / tool)
    return ["icoFoam", "-parallel"]


def _silicon(job: Job) -> list[str]:
    cutoff, steps = {"usual": (20, 6), "strong-scaling": (1.5, 300)}[job.load]
    bands = math.gcd(job.ranks, 8)
    for name in ("silicon.hgh", "silicon.abinit"):
        shutil.copy(INPUTS / name, job.directory)
    sizes = f"ecut {cutoff} nstep {steps} npband {bands} npfft {job.ranks // bands} bandpp 2\n"
    job.append("silicon.abinit", sizes)
    return ["abinit", "silicon.abinit"]


def _slab(job: Job) -> list[str]:
    job.run(job.prefix / "bin/python", INPUTS / "slab_openmc.py", job.load)
    return ["openmc"]


def _water(job: Job) -> list[str]:
    """Two jobs side by side, as CP2K's farming runs them."""
    water = (INPUTS / "water.cp2k").read_text(encoding="utf-8")
    job.append(
        "farm.inp", "&GLOBAL\nPROGRAM FARMING\nRUN_TYPE NONE\n&END\n&FARMING\nGROUP_SIZE 1\n"
    )
    for index, box in enumerate({"even": (7, 7), "uneven": (9, 4)}[job.load]):
        job.append(f"{index}.inp", f"@SET JOB {index}\n@SET BOX {box}\n{water}")
        names = f"INPUT_FILE_NAME {index}.inp\nOUTPUT_FILE_NAME {index}.out"
        job.append("farm.inp", f"&JOB\nDIRECTORY .\n{names}\n&END\n")
    job.append("farm.inp", "&END\n")
    return ["cp2k.psmp", "-i", "farm.inp"]


PURE_MPI = [
    Application("LAMMPS", _melt, r"(?s)Loop time of (?P<time>\S+).*\nenergy (?P<result>\S+)"),
    Application(
        "OpenFOAM",
        _cavity,
        r'(?s).*Number mean: (?P<result>\S+).*"time.run\(\).*?totalTime +(?P<time>[^;]+)',
        "processor0/*/uniform/profiling",
        tolerance=1e-4,
    ),
    Application(
        "ABINIT",
        _silicon,
        r"(?s)\n +etotal +(?P<result>-\S+).*Overall time at end.*?wall= +(?P<time>\S+)",
        "silicon*.abo",
        sums_times_of_ranks=True,
    ),
]
CP2K = Application(
    "CP2K",
    _water,
    r"(?s)\n CP2K +1 +\S+ +\S+ +\S+ +\S+ +(?P<time>\S+).*Total energy: +(?P<result>\S+)",
    "0.out",
)
HYBRID = [
    Application("LAMMPS", _droplet, r"(?P<result>\S+) +\S+ *\nLoop time of (?P<time>\S+)"),
    Application(
        "OpenMC",
        _slab,
        r"(?s)Time in active batches += (?P<time>\S+).*Flux +(?P<result>\S+)",
        "tallies.out",
    ),
    CP2K,
]


def _run_once(application: Application, job: Job, command: list[str]) -> tuple[float, float]:
    """Its result, and its time in nanoseconds."""
    output = job.run(*command)
    for path in job.directory.glob(application.report) if application.report else ():
        output += path.read_text(encoding="utf-8")
        path.unlink()
    found = re.search(application.pattern, output)
    if not found or "without WEFT_LEND" in output:
        raise JobError(f"{application.name} did not run as meant", output)
    seconds = float(found["time"]) / (job.ranks if application.sums_times_of_ranks else 1)
    return float(found["result"]), 1e9 * seconds


def measure(
    session: Session, application: Application, load: str, ranks: int, ways: dict[str, list[str]]
) -> Results | None:
    """Times it under each launcher of `ways`, which must all lead to one result."""
    study = f"{application.name.lower()}-{load}-{ranks}"
    prefix = session.launcher.programs.package(application.package)
    if not prefix or not ways or not session.wants(study):
        return None
    results = Results(Layout.even(ranks, 1), [0], ranks <= session.cores, list(ways))
    answers: list[float] = []
    with tempfile.TemporaryDirectory() as directory:
        job = Job(session, prefix, Path(directory), load, ranks)
        program, *arguments = application.prepare(job)

        def sample(label: str) -> None:
            command = [*ways[label], str(prefix / "bin" / program), *arguments]
            answer, time = _run_once(application, job, command)
            answers.append(answer)
            if not math.isclose(answer, answers[0], rel_tol=application.tolerance):
                raise JobError(f"the result is {answer}, and was {answers[0]} in the first run")
            results.samples[label, 0, "time"].append(time)

        session.take_turns(study, results, session.by_depth(1, 3, 7), sample)
    return results
