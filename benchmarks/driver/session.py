"""Runs contenders in turn, round after round, and keeps every sample."""

import csv
import re
import sys
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import TypeVar

from .contenders import AS_IF_APART, OVER_TCP, Contender
from .launch import JobError, Launcher
from .layout import Layout, doublings
from .paths import Counts, Way, counting_into, label_of
from .programs import Library
from .results import Results

T = TypeVar("T")
Sample = tuple[int, str, float]  # size, metric, value


class Depth(IntEnum):
    SMOKE = 0
    BRIEF = 1
    FULL = 2


@dataclass(frozen=True)
class Study:
    name: str
    case: str
    layout: Layout
    sizes: list[int]
    contenders: list[Contender]
    options: dict[str, int] = field(default_factory=dict)
    counted: bool = False  # with Weft's counters on, and so not for timing
    compared: Collection[str] = ()  # the contenders that also run on an older build


def _with_older(contender: Contender, study: Study) -> list[Contender]:
    compared = contender.label in study.compared
    return [contender, contender.older()] if compared else [contender]


@dataclass
class Session:
    launcher: Launcher
    output: Path
    cores: int
    depth: Depth
    rounds: int | None
    layouts: list[Layout] | None
    sizes: list[int] | None
    options: dict[str, int]
    only: list[str] | None
    studies: list[str] | None
    cases: str
    reuse: Path | None
    failures: list[str] = field(default_factory=list)
    finished: list[tuple[Study, Results]] = field(default_factory=list)
    ran: bool = False
    started: float = field(default_factory=time.monotonic)

    def by_depth(self, smoke: T, brief: T, full: T) -> T:
        return (smoke, brief, full)[self.depth]

    def up_to_cores(self, ranks_per_step: int) -> list[int]:
        """1, 2, 4 ... while that many times `ranks_per_step` ranks fit."""
        return doublings(1, self.cores // ranks_per_step)

    def wants(self, study: str) -> bool:
        return not self.studies or any(study.startswith(name) for name in self.studies)

    def has(self, library: Library) -> bool:
        """A launcher of the user's can start only what runs on Weft's own MPI."""
        foreign = not library.is_weft and library is not Library.MPICH
        return library in self.launcher.programs.prefixes and not (
            foreign and self.launcher.template
        )

    def among(self, contenders: Collection[Contender]) -> list[Contender]:
        """Those that are installed, and that --only leaves in."""
        return [
            each
            for each in contenders
            if self.has(each.library) and (not self.only or each.label in self.only)
        ]

    def on_network(self, contenders: Collection[Contender]) -> list[Contender]:
        """With one transport for all: TCP here, and the site's own under its launcher."""
        settings = AS_IF_APART if self.launcher.template else OVER_TCP
        return [replace(each, environment={**each.environment, **settings}) for each in contenders]

    def can_audit(self, library: Library, way: Way) -> bool:
        """A launcher of the user's decides which processes share a node."""
        is_current = library in (Library.WEFT, Library.WEFTEXEC)
        return is_current and (way is Way.NETWORK or not self.launcher.template)

    def count(self, job: Callable[[], T]) -> tuple[T, Counts]:
        """Runs a job with Weft's counters on."""
        file = self.output / "last-stats.json"
        with counting_into(file):
            return job(), Counts(file.read_text(encoding="utf-8"))

    def _takes_part(self, contender: Contender, study: Study, fits: bool) -> bool:
        if not self.wants(study.name) or (self.only and contender.label not in self.only):
            return False
        if not self.has(contender.library):
            return False
        if contender.preload and self.depth is Depth.SMOKE:
            return False
        return contender.can_run(study.case, study.layout, fits)

    def run(self, study: Study, rounds: int) -> Results:
        fits = study.layout.ranks <= self.cores
        contenders = [each for each in study.contenders if self._takes_part(each, study, fits)]
        if self.has(Library.OLDER):
            contenders = [twin for each in contenders for twin in _with_older(each, study)]
        results = Results(study.layout, study.sizes, fits, [each.label for each in contenders])
        if not contenders or not study.sizes:
            return results
        for contender in contenders:
            self.launcher.programs.program(contender.library, study.case)
            if contender.preload:
                self.launcher.programs.substitute(contender.preload)
        rounds = self.rounds or (1 if self.depth is Depth.SMOKE else rounds)
        self.show(f"{study.name} on {results.describe_layout()} ")
        for index in range(rounds + rounds // 2):
            comparable = results.comparable_rounds()
            if index >= rounds and (comparable is None or comparable > rounds // 3):
                break
            # Back and forth, so that nobody always runs first.
            for contender in contenders[:: -1 if index % 2 else 1]:
                if contender.label not in results.failed:
                    self._sample(study, contender, results)
            print(".", end="", file=sys.stderr, flush=True)
        print(file=sys.stderr)
        self.finished.append((study, results))
        return results

    def take_turns(
        self, name: str, results: Results, rounds: int, sample: Callable[[str], None]
    ) -> None:
        """Calls `sample` with each of the results' labels, round after round."""
        self.show(f"{name} on {results.describe_layout()}\n")
        for index in range(self.rounds or rounds):
            # Back and forth, so that nobody always runs first.
            for label in results.labels[:: -1 if index % 2 else 1]:
                try:
                    sample(label)
                except JobError as error:
                    results.failed.add(label)
                    self.failures.append(f"{name} on {results.layout}, {label}")
                    print(f"{label} failed: {error}", file=sys.stderr)
        self.finished.append((Study(name, name, results.layout, results.sizes, []), results))

    def show(self, text: str) -> None:
        """Announces a study."""
        self.ran = True
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        print(f"[{minutes}:{seconds:02}] {text}", end="", file=sys.stderr, flush=True)

    def _sample(self, study: Study, contender: Contender, results: Results) -> None:
        programs = {"solver": self._run_solver, "start": self._time_job}
        take = programs.get(study.case, self._run_case)

        def take_counted(counted: Study) -> list[Sample]:
            samples, counts = self.count(lambda: list(take(counted, contender, results.fits)))
            if is_audited:
                counts.check(label)
            return [*samples, (counted.sizes[0], "vcis", counts.vcis)] if counts.vcis else samples

        brief = replace(study, sizes=study.sizes[:1], counted=True)
        options = self._options(brief, contender, results.fits)
        label = label_of(study.case, study.layout, contender, options, study.sizes[0])
        is_audited = self.can_audit(contender.library, label.way)
        is_first = all(key[0] != contender.label for key in results.samples)
        try:
            # Counters cost time, so a timed study has a job of its own for them.
            if is_audited and is_first and not study.counted:
                take_counted(brief)
            samples = take_counted(study) if study.counted else take(study, contender, results.fits)
            for size, metric, value in samples:
                results.samples[contender.label, size, metric].append(value)
        except JobError as error:
            results.failed.add(contender.label)
            self.failures.append(f"{study.name} on {study.layout}, {contender.label}")
            print(f"\n{contender.label} failed: {error}", file=sys.stderr)

    def _launch(self, study: Study, contender: Contender, fits: bool, arguments: list[str]) -> str:
        programs = self.launcher.programs
        layout = contender.layout_for(study.layout)
        settings = dict(contender.settings_for(layout))
        if study.case == "reduce":
            settings["OMP_STACKSIZE"] = "16M"
        if study.case in ("solver", "start"):
            settings["OMP_NUM_THREADS"] = str(layout.threads)
        if contender.preload:
            settings["LD_PRELOAD"] = str(programs.substitute(contender.preload))
        command = [str(programs.program(contender.library, study.case)), *arguments]
        return self.launcher.run(contender.library, layout, fits, settings, command)

    def _options(self, study: Study, contender: Contender, fits: bool) -> dict[str, int]:
        options = {**study.options, **contender.options}
        if self.depth is Depth.SMOKE:
            options["iterations"] = 2
        elif study.counted or not fits:
            options.setdefault("iterations", 10)
        if not fits:
            options["crowded"] = 1
        elif not study.counted and study.case not in ("memory", "halo", "idle"):
            options["probe"] = 1
        return {**options, **self.options}

    def _run_case(self, study: Study, contender: Contender, fits: bool) -> Iterator[Sample]:
        layout = contender.layout_for(study.layout)
        arguments = [
            contender.case or study.case,
            contender.mode,
            str(layout.threads) if layout.is_even else ",".join(map(str, layout.teams)),
            ",".join(map(str, study.sizes)),
            *(f"{name}={value}" for name, value in self._options(study, contender, fits).items()),
        ]
        output = self._launch(study, contender, fits, arguments)
        if "checked" not in output.splitlines():
            raise JobError(f"the program did not reach its end:\n{output[-1500:]}")
        for size, metric, value in re.findall(r"^result (\d+) (\S+) (\S+)$", output, re.MULTILINE):
            yield int(size), metric, float(value)

    def _run_solver(self, study: Study, contender: Contender, fits: bool) -> Iterator[Sample]:
        """The example as it stands, which times and checks itself."""
        for size in study.sizes:
            output = self._launch(study, contender, fits, [str(size)])
            seconds = re.search(r"^time +(\S+) s\n.*: correct$", output, re.MULTILINE)
            if not seconds:
                raise JobError(f"the solver gave no correct answer:\n{output[-1500:]}")
            yield size, "time", 1e9 * float(seconds[1])

    def _time_job(self, study: Study, contender: Contender, fits: bool) -> Iterator[Sample]:
        start = time.monotonic_ns()
        output = self._launch(study, contender, fits, [])
        elapsed = time.monotonic_ns() - start
        if output.count(f"one of {study.layout.ranks} ranks") != study.layout.ranks:
            raise JobError("not every rank reached the end", output)
        yield study.sizes[0], "time", elapsed

    def write_samples(self) -> None:
        with (self.output / "samples.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            columns = "study layout oversubscribed counted contender size metric sample value"
            writer.writerow(columns.split())
            for study, results in self.finished:
                where = [study.name, study.layout, int(not results.fits), int(study.counted)]
                for key, values in results.samples.items():
                    for index, value in enumerate(values):
                        writer.writerow([*where, *key, index, value])
