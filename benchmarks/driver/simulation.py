"""The bridge's own code on a simulated node of 128 cores, and how well that predicts two."""

import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .broad_samples import FAR_FROM
from .launch import JobError
from .programs import SOURCE, run_tool
from .report import Report
from .results import duration, number
from .session import Session

CORES = 128
TRANSFERS_IN_HAND_OVER = 2
# The case of one sender at each distance from rank 0, and how many senders are that far.
SENDERS = {"flood-1": 7, "flood-8": 56, "flood-64": 64}
# Each with its title and the iterations that take about 100 µs.
ON_TWO_CORES = {
    "latency": ("Latency", 1000),
    "rate": ("Message in a stream", 50),
    "barrier": ("Barrier", 2000),
    "allreduce": ("Allreduce", 2000),
}


@dataclass(frozen=True)
class Result:
    case: str
    nanoseconds: float
    transfers: float


def _program(session: Session, name: str) -> Path:
    build = session.launcher.programs.build
    run_tool(["env", f"WEFT_BUILD={build}", str(SOURCE / "dev"), "build", name])
    return build / "bench" / name


def _run(session: Session, program: Path, arguments: list[str]) -> list[Result]:
    output = session.launcher.run_command([str(program), *arguments])
    if "checked" not in output.splitlines():
        raise JobError("the program did not reach its end", output)
    found = re.findall(r"^result (\S+) (\S+) (\S+)$", output, re.MULTILINE)
    return [Result(case, float(time), float(transfers)) for case, time, transfers in found]


def _simulate(
    session: Session, program: Path, cases: dict[str, int], **options: float
) -> dict[str, Result]:
    arguments = [f"{name}={value}" for name, value in {**options, **cases}.items()]
    return {each.case: each for each in _run(session, program, arguments)}


def _measure_two_cores(session: Session) -> dict[str, dict[str, list[float]]]:
    """Times by distance and case. A batch during which the cores moved is dropped."""
    program = _program(session, "real-node")
    line = "line=500"
    steps = [step for case, (_, n) in ON_TWO_CORES.items() for step in (f"{case}={n}", line)]
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(session.rounds or session.by_depth(1, 150, 600)):
        found = _run(session, program, [line, *steps * 4])
        for before, batch, after in zip(found[::2], found[1::2], found[2::2], strict=False):
            if (before.nanoseconds < FAR_FROM) == (after.nanoseconds < FAR_FROM):
                distance = "near" if before.nanoseconds < FAR_FROM else "far"
                times[distance]["line"].append(before.nanoseconds)
                times[distance][batch.case].append(batch.nanoseconds)
    return times


def _predict_two_cores(session: Session, report: Report, simulator: Path) -> None:
    rows = []
    for distance, times in sorted(_measure_two_cores(session).items(), reverse=True):
        line = statistics.median(times["line"])
        cases = {case: iterations // 2 for case, (_, iterations) in ON_TWO_CORES.items()}
        predicted = _simulate(session, simulator, cases, near=line)
        cells = [
            f"{duration(statistics.median(times[case]))}, "
            f"{predicted[case].nanoseconds / statistics.median(times[case]) - 1:+.0%}"
            if times[case]
            else ""
            for case in ON_TWO_CORES
        ]
        rows.append([f"{distance}, {duration(line)}", *cells])
    header = ["Cores, line", *(title for title, _ in ON_TWO_CORES.values())]
    caption = "Real times on two cores, and the simulation's error, given the line's time:"
    report.table("simulation-errors", caption, header, rows)


def _verdict(value: float, unit: str, least: float = 0, most: float = 0) -> list[str]:
    is_met = value >= least if least else value <= most
    target = f"≥ {least:g}" if least else f"≤ {most:g}"
    return [f"{number(value)}{unit} {'met' if is_met else '**missed**'}", target + unit]


def _collective_rows(found: dict[str, Result]) -> list[list[str]]:
    return [
        [
            f"{title}, in hand-overs on the longest path",
            duration(found[case].nanoseconds),
            *_verdict(found[case].transfers / TRANSFERS_IN_HAND_OVER, "", most=12),
        ]
        for case, title in (("barrier", "Barrier"), ("allreduce", "Allreduce of 8 B"))
    ]


def _simulate_node(session: Session, report: Report, simulator: Path) -> None:
    calls = session.by_depth(4, 20, 100)
    batches = session.by_depth(2, 30, 100)
    flood = session.by_depth(16, 128, 512)
    cases = {
        **dict.fromkeys(["barrier", "allreduce", "latency", "latency-waiters"], calls),
        **dict.fromkeys(["rate", "rate-tags"], batches),
        **dict.fromkeys([*SENDERS, "flood"], flood),
    }
    found = _simulate(session, simulator, cases, ranks=CORES)
    time = {case: each.nanoseconds for case, each in found.items()}
    one_sender = statistics.fmean([time[case] for case in SENDERS], list(SENDERS.values()))

    def row(title: str, nanoseconds: float, ratio: float, **goal: float) -> list[str]:
        return [title, duration(nanoseconds), *_verdict(ratio, "×", **goal)]

    waiting, flooded, streams = time["latency-waiters"], time["flood"], time["rate-tags"]
    rows = [
        *_collective_rows(found),
        row(
            "Latency while 126 ranks wait, over alone", waiting, waiting / time["latency"], most=1.1
        ),
        row("Rate from 127 senders, over one's", flooded, one_sender / flooded, least=0.7),
        row("Rate of 64 pairs, over one's", streams, time["rate"] / streams, least=55),
    ]
    for case, means in (("rate-comms", "communicator"), ("rate-tags", "tag")):
        threads = _simulate(session, simulator, {case: batches}, threads=CORES // 2, settle=200)
        title = f"Rate of 64 threads of one rank by {means}, over 64 ranks'"
        each = threads[case].nanoseconds
        rows.append(row(title, each, streams / each, least=0.8))
    caption = f"**Simulated**, on {CORES} cores:"
    report.table("simulation", caption, ["Case", "Time for each", "Result", "Target"], rows)


def run(session: Session, report: Report) -> None:
    studies = {"two-cores": _predict_two_cores, "node": _simulate_node}
    for name, study in studies.items():
        if session.wants(name):
            session.show(f"simulation, {name}\n")
            try:
                study(session, report, _program(session, "simulated-node"))
            except JobError as error:
                session.failures.append(f"simulation, {name}")
                print(f"{name} failed: {error}", file=sys.stderr)
