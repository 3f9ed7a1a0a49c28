"""About a hundred plain MPI cases, each against the fastest of the other MPIs."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from . import broad_samples, broad_tables
from .broad_samples import FAR_FROM, Sample, Samples
from .broad_tables import Goal
from .contenders import (
    INTEL_MPI,
    MPICH,
    MVAPICH,
    OLDER,
    ON_PREBUILT,
    OPEN_MPI,
    OVER_TCP,
    WEFT,
    Contender,
)
from .launch import JobError
from .layout import Layout
from .paths import Label, way_of
from .programs import Library
from .report import Report
from .session import Depth, Session

# Weft stands in the middle, so that it runs close in time to every peer.
ON_A_NODE = [MPICH, INTEL_MPI, WEFT, OLDER, OPEN_MPI, MVAPICH]
ENOUGH_SAMPLES = 4
AWAIT = {"near": ["-b", str(FAR_FROM)], "far": ["-a", str(FAR_FROM)]}


class Start(Enum):
    """How Weft is started."""

    BOUND = auto()  # with the clause, and each thread pinned
    WEFTRUN = auto()  # with the clause, and nothing set
    WEFTEXEC = auto()  # MPICH's build, and nothing set


@dataclass(frozen=True)
class Setting:
    name: str
    title: str
    layout: Layout
    contenders: Sequence[Contender]
    goal: Goal | None = None
    arguments: Sequence[str] = ()
    headline: str = ""
    program: str = "broad"
    start: Start = Start.BOUND

    @property
    def peers_key(self) -> object:
        """Equal for settings in which the peers run the very same jobs."""
        return self.layout.ranks, self.contenders, self.arguments, self.program


def with_settings(contenders: Sequence[Contender], **settings: str) -> list[Contender]:
    """Each MPI ignores the settings of the others."""
    return [each.variant(each.label, None, **settings) for each in contenders]


def over_tcp(name: str, library: str, **settings: str) -> Setting:
    return Setting(
        name,
        f"Processes over TCP through {library}, against Open MPI",
        Layout.even(2, 1),
        with_settings(
            [WEFT, OLDER, OPEN_MPI], **{**OVER_TCP, "OMPI_MCA_osc": "^sm,ucx", **settings}
        ),
        Goal(1.15, 0.1),
        ["-o"],
    )


SETTINGS = [
    Setting("threads", "Threads", Layout.even(1, 2), ON_A_NODE, Goal(1.7, 0.05), [], "threads"),
    Setting(
        "processes",
        "Processes of a node",
        Layout.even(2, 1),
        ON_A_NODE,
        Goal(1.6, 0.05),
        [],
        "processes",
    ),
    Setting(
        "no-cma",
        "Processes without CMA",
        Layout.even(2, 1),
        with_settings(ON_A_NODE, MPIR_CVAR_CH4_CMA_ENABLE="0", OMPI_MCA_smsc="^cma"),
        Goal(0.9),
        ["-c"],
    ),
    over_tcp("tcp", "UCX"),
    over_tcp("tcp-ofi", "libfabric", MPIR_CVAR_CH4_NETMOD="ofi"),
]


def way_in(language: str, start: Start) -> Setting:
    launcher, is_c = start.name.lower(), language == "C"
    return Setting(
        f"{language.lower()}-{launcher}",
        f"{language} under `{launcher}`",
        Layout.even(1, 2),
        [each for each in ON_A_NODE if each is not OLDER] if is_c else ON_PREBUILT,
        program="broad" if is_c else f"broad-{language.lower()}",
        start=start,
    )


WAYS_IN = [
    way_in("C", Start.WEFTEXEC),
    way_in("C", Start.WEFTRUN),
    way_in("Fortran", Start.WEFTEXEC),
    way_in("Fortran", Start.WEFTRUN),
    way_in("Python", Start.WEFTEXEC),
]


class Experiment:
    """One setting on one layout."""

    def __init__(self, session: Session, setting: Setting, cases: list[str]) -> None:
        self.session = session
        self.setting = setting
        self.cases = cases
        self.samples = Samples()
        self.field = session.among(setting.contenders)
        self.peers = [each.label for each in self.field if not each.library.is_weft]
        self.failed: set[tuple[str, str]] = set()

    def adopt_peers(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if sample.contender in self.peers:
                self.samples.add(replace(sample, setting=self.setting.name))

    def reuse(self, earlier: Iterable[Sample]) -> None:
        self.adopt_peers(each for each in earlier if each.setting == self.setting.name)
        self.field = [each for each in self.field if each.library.is_weft]

    def _start(self, contender: Contender, layout: Layout, fits: bool, options: list[str]) -> str:
        launcher, library = self.session.launcher, contender.library
        programs, program, start = launcher.programs, self.setting.program, self.setting.start
        if library.is_weft and start is Start.WEFTRUN:
            weftrun = str(programs.prefixes[library] / "bin/weftrun")
            counts = ["-n", str(layout.processes), "-t", str(layout.threads)]
            command = [weftrun, *counts, *programs.command(library, program), "-e"]
        elif start is Start.WEFTEXEC if library.is_weft else program != "broad":
            command = launcher.for_prebuilt(library, layout.ranks, fits)
            command += programs.command(Library.MPICH, program)
            command += ["-e"] if library.is_weft else []
        else:
            settings = {**contender.environment, "OMP_NUM_THREADS": str(layout.threads)}
            command = [*programs.command(library, program), *options]
            return launcher.run(library, layout, fits, settings, command)
        return launcher.run_command([*command, *options])

    def _launch(self, contender: Contender, cases: list[str], arguments: list[str]) -> str:
        session, layout = self.session, contender.layout_for(self.setting.layout)
        fits = layout.ranks <= session.cores
        timed = fits and session.depth is not Depth.SMOKE
        milliseconds = session.options.get("milliseconds", session.by_depth(1, 15, 30))
        options = [
            *self.setting.arguments,
            *arguments,
            *(["-m", str(milliseconds)] if timed else ["-i", "3"]),
            f"^({'|'.join(cases)})$",
        ]
        output = self._start(contender, layout, fits, options)
        if f"checked on {layout.ranks} ranks" not in output.splitlines():
            raise JobError("the program did not reach its end", output)
        return output

    def _run(self, contender: Contender, cases: list[str], arguments: list[str]) -> None:
        """A case that ends a job is left out, and the others go on in a new job."""
        while cases := [case for case in cases if (contender.label, case) not in self.failed]:
            problem = None
            try:
                output = self._launch(contender, cases, arguments)
            except JobError as error:
                problem, output = error, error.output
            passed = re.findall(r"^passed (\S+)$", output, re.MULTILINE)
            for case, *values in re.findall(r"^sample (\S+) (\S+) (\S+) (\S+)$", output, re.M):
                if case in passed:
                    where = self.setting.name, contender.label, case
                    self.samples.add(Sample(*where, *map(float, values)))
            if not problem:
                return
            cases = cases[cases.index(passed[-1]) + 1 :] if passed else cases
            started = "started" in output.splitlines()
            lost = cases[:1] if started else cases
            self.failed |= {(contender.label, case) for case in lost}
            what = (
                f"{self.setting.name}, {contender.label}, {lost[0] if started and lost else 'all'}"
            )
            print(f"\n{what} failed: {problem}", file=sys.stderr)
            if contender.library.is_weft:
                self.session.failures.append(f"broad on {what}")

    def _fill_gaps(self, contender: Contender) -> None:
        """Waits for each distance that others have met, in the cases where this one has not."""
        patience = self.session.options.get("patience", self.session.by_depth(1, 3, 10))
        for distance in (each for each in self.samples.distances() if each in AWAIT):
            lacking = [
                case
                for case in self.cases
                if self.samples.count(contender.label, case, distance) < ENOUGH_SAMPLES
            ]
            self._run(contender, lacking, ["-w", str(patience), *AWAIT[distance]])

    def _audit(self, contender: Contender) -> None:
        """All cases in one short job, with the counters on."""
        session, layout = self.session, self.setting.layout
        label = Label(way_of(layout.processes, contender.environment))
        if not self.cases or not session.can_audit(contender.library, label.way):
            return
        options = [*self.setting.arguments, "-i", "1", f"^({'|'.join(self.cases)})$"]
        fits = layout.ranks <= session.cores
        try:
            session.count(lambda: self._start(contender, layout, fits, options))[1].check(label)
        except JobError as error:
            print(f"\n{self.setting.name}, {contender.label} failed: {error}", file=sys.stderr)
            self.failed |= {(contender.label, case) for case in self.cases}
            session.failures.append(f"broad on {self.setting.name}, {contender.label}, its path")

    def run(self) -> None:
        """The first third of the rounds run every case, and the rest fill the gaps."""
        self.session.show(f"broad, {self.setting.name} on {self.setting.layout} ")
        rounds = self.session.rounds or self.session.by_depth(1, 4, 9)
        for contender in self.field:
            self._audit(contender)
        for index in range(rounds):
            for contender in self.field[:: -1 if index % 2 else 1]:
                if 3 * index < rounds:
                    self._run(contender, self.cases, [])
                else:
                    self._fill_gaps(contender)
            print(".", end="", file=sys.stderr, flush=True)
        print(file=sys.stderr)


def _chosen_cases(session: Session, program: str) -> list[str]:
    command = session.launcher.programs.command(WEFT.library, program)
    try:
        listed = session.launcher.run_command([*command, "-l", "--", session.cases])
    except JobError as error:
        sys.exit(error.output.strip() or f"bench: {error}")
    # In Fortran each thread lists them.
    return list(dict.fromkeys(listed.split()))


def _chosen_settings(session: Session, offered: Sequence[Setting]) -> list[Setting]:
    can_make = session.launcher.programs.can_make
    settings = [each for each in offered if session.wants(each.name) and can_make(each.program)]
    if not session.layouts:
        return settings
    for layout in session.layouts:
        if not layout.is_even or layout.ranks % 2:
            sys.exit(f"bench: broad needs equal teams and an even number of ranks, not {layout}")
    return [
        replace(setting, name=f"{setting.name}-{layout}", layout=layout)
        for setting in settings
        for layout in session.layouts
        if (layout.processes == 1) == (setting.layout.processes == 1)
    ]


def _compare(session: Session, report: Report, section: str, offered: Sequence[Setting]) -> None:
    settings = _chosen_settings(session, offered)
    cases_of = {name: _chosen_cases(session, name) for name in {each.program for each in settings}}
    if settings and not any(cases_of.values()):
        sys.exit(f"bench: no case matches '{session.cases}'")
    samples_file = f"{section}-samples.csv"
    earlier = broad_samples.read(session.reuse / samples_file) if session.reuse else None
    done: list[Experiment] = []
    outcomes = []
    for setting in settings:
        cases = cases_of[setting.program]
        experiment = Experiment(session, setting, cases)
        if earlier is not None:
            experiment.reuse(earlier)
        elif twins := [each for each in done if each.setting.peers_key == setting.peers_key]:
            experiment.adopt_peers(twins[-1].samples.all)
        experiment.run()
        done.append(experiment)
        kept = (sample for each in done for sample in each.samples.all)
        broad_samples.write(session.output / samples_file, kept)
        title = f"{setting.title}, {setting.layout}"
        if setting.layout.ranks > session.cores:
            passed = {each.case for each in experiment.samples.all if each.contender == WEFT.label}
            report.text(section, f"{title}, more ranks than cores: {len(passed)} cases passed.")
            continue
        outcome = broad_tables.Outcome(
            title,
            setting.goal,
            setting.headline,
            cases,
            experiment.peers,
            experiment.samples,
            experiment.failed,
        )
        broad_tables.each_case(report, f"{section}-{setting.name}", outcome)
        outcomes.append(outcome)
    broad_tables.summary(report, section, outcomes)


def run(session: Session, report: Report) -> None:
    _compare(session, report, "broad", SETTINGS)


def run_ways_in(session: Session, report: Report) -> None:
    """What it measures is Weft's own launchers, so a launcher of the user's has no place."""
    if not session.launcher.template:
        _compare(session, report, "ways-in", WAYS_IN)
