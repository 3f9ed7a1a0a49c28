"""About a hundred plain MPI cases, each against the fastest of the other MPIs."""

import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import broad_samples, broad_tables
from .broad_samples import Sample, Samples
from .contenders import CLAUSE, INTEL_MPI, MVAPICH, OLDER, OPEN_MPI, PROCESSES, Contender
from .launch import JobError
from .layout import Layout
from .report import Report
from .session import Depth, Session

WEFT = replace(CLAUSE, label="Weft")
MPICH = replace(PROCESSES, label="MPICH")
# Weft stands in the middle, so that it runs close in time to every peer.
ON_A_NODE = [MPICH, INTEL_MPI, WEFT, OLDER, OPEN_MPI, MVAPICH]
SAMPLES_FILE = "broad-samples.csv"
ENOUGH_SAMPLES = 3


@dataclass(frozen=True)
class Setting:
    name: str
    title: str
    layout: Layout
    contenders: Sequence[Contender]
    arguments: Sequence[str] = ()


def with_settings(contenders: Sequence[Contender], **settings: str) -> list[Contender]:
    """Each MPI ignores the settings of the others."""
    return [each.variant(each.label, None, **settings) for each in contenders]


SETTINGS = [
    Setting("threads", "Threads", Layout.even(1, 2), ON_A_NODE),
    Setting("processes", "Processes of a node", Layout.even(2, 1), ON_A_NODE),
    Setting(
        "no-cma",
        "Processes without CMA",
        Layout.even(2, 1),
        with_settings(ON_A_NODE, MPIR_CVAR_CH4_CMA_ENABLE="0", OMPI_MCA_smsc="^cma"),
        ["-c"],
    ),
    Setting(
        "tcp",
        "Processes over TCP",
        Layout.even(2, 1),
        with_settings(
            [WEFT, OLDER, OPEN_MPI],
            MPIR_CVAR_NOLOCAL="1",
            UCX_TLS="tcp,self",
            FI_PROVIDER="tcp",
            OMPI_MCA_btl="self,tcp",
            OMPI_MCA_osc="^sm,ucx",
        ),
    ),
]


class Experiment:
    """One setting on one layout."""

    def __init__(self, session: Session, setting: Setting, cases: list[str]) -> None:
        self.session = session
        self.setting = setting
        self.cases = cases
        self.samples = Samples()
        self.field = [
            each
            for each in setting.contenders
            if session.has(each.library) and (not session.only or each.label in session.only)
        ]
        self.peers = [each.label for each in self.field if not each.library.is_weft]
        self.failed: set[tuple[str, str]] = set()

    def reuse(self, earlier: Sequence[Sample]) -> None:
        for sample in earlier:
            if sample.setting == self.setting.name and sample.contender in self.peers:
                self.samples.add(sample)
        self.field = [each for each in self.field if each.library.is_weft]

    def _launch(self, contender: Contender, cases: list[str]) -> str:
        session, layout = self.session, contender.layout_for(self.setting.layout)
        fits = layout.ranks <= session.cores
        timed = fits and session.depth is not Depth.SMOKE
        milliseconds = session.options.get("milliseconds", session.by_depth(1, 15, 30))
        command = [
            str(session.launcher.programs.program(contender.library, "broad")),
            *self.setting.arguments,
            *(["-m", str(milliseconds)] if timed else ["-i", "3"]),
            f"^({'|'.join(cases)})$",
        ]
        settings = {**contender.environment, "OMP_NUM_THREADS": str(layout.threads)}
        output = session.launcher.run(contender.library, layout, fits, settings, command)
        if f"checked on {layout.ranks} ranks" not in output.splitlines():
            raise JobError("the program did not reach its end", output)
        return output

    def _run(self, contender: Contender, cases: list[str]) -> None:
        """A case that ends a job is left out, and the others go on in a new job."""
        while cases := [case for case in cases if (contender.label, case) not in self.failed]:
            problem = None
            try:
                output = self._launch(contender, cases)
            except JobError as error:
                problem, output = error, error.output
            passed = re.findall(r"^passed (\S+)$", output, re.MULTILINE)
            for case, *values in re.findall(r"^sample (\S+) (\S+) (\S+) (\S+)$", output, re.M):
                if case in passed:
                    where = self.setting.name, contender.label, case
                    self.samples.add(Sample(*where, *map(float, values)))
            if not problem:
                return
            cases = [case for case in cases if case not in passed]
            started = "started" in output.splitlines()
            lost = cases[:1] if started else cases
            self.failed |= {(contender.label, case) for case in lost}
            what = (
                f"{self.setting.name}, {contender.label}, {lost[0] if started and lost else 'all'}"
            )
            print(f"\n{what} failed: {problem}", file=sys.stderr)
            if contender.library.is_weft:
                self.session.failures.append(f"broad on {what}")

    def _lacking(self, contender: Contender) -> list[str]:
        """The cases in which it has not yet met every distance that anyone has."""
        return [
            case
            for case in self.cases
            if any(
                self.samples.count(contender.label, case, distance) < ENOUGH_SAMPLES
                for distance in self.samples.distances()
            )
        ]

    def run(self) -> None:
        """The first half of the rounds run every case, and the rest fill the gaps."""
        self.session.show(f"broad, {self.setting.name} on {self.setting.layout} ")
        rounds = self.session.rounds or self.session.by_depth(1, 4, 6)
        for index in range(rounds):
            for contender in self.field[:: -1 if index % 2 else 1]:
                self._run(contender, self.cases if 2 * index < rounds else self._lacking(contender))
            print(".", end="", file=sys.stderr, flush=True)
        print(file=sys.stderr)


def _chosen_cases(session: Session) -> list[str]:
    program = session.launcher.programs.program(WEFT.library, "broad")
    listed = subprocess.run(
        [program, "-l", "--", session.cases], capture_output=True, text=True, check=False
    )
    if not listed.stdout:
        sys.exit(listed.stderr.strip() or f"bench: no case matches '{session.cases}'")
    return listed.stdout.split()


def _chosen_settings(session: Session) -> list[Setting]:
    settings = [setting for setting in SETTINGS if session.wants(setting.name)]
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


def run(session: Session, report: Report) -> None:
    cases = _chosen_cases(session)
    earlier = broad_samples.read(session.reuse / SAMPLES_FILE) if session.reuse else None
    kept: list[Sample] = []
    outcomes = []
    for setting in _chosen_settings(session):
        experiment = Experiment(session, setting, cases)
        if earlier is not None:
            experiment.reuse(earlier)
        experiment.run()
        kept += experiment.samples.all
        broad_samples.write(session.output / SAMPLES_FILE, kept)
        title = f"{setting.title}, {setting.layout}"
        if setting.layout.ranks > session.cores:
            passed = {each.case for each in experiment.samples.all if each.contender == WEFT.label}
            report.text("broad", f"{title}, more ranks than cores: {len(passed)} cases passed.")
            continue
        outcome = broad_tables.Outcome(
            title, cases, experiment.peers, experiment.samples, experiment.failed
        )
        broad_tables.each_case(report, f"broad-{setting.name}", outcome)
        outcomes.append(outcome)
    broad_tables.summary(report, outcomes)
