"""How costs grow with threads and processes, in counts that need no cores."""

from .contenders import CLAUSE, PROCESSES, Contender
from .layout import Layout, doublings
from .plots import Panel
from .report import Report
from .results import Results, duration, number
from .session import Session, Study

SECTION = "growth"
TEAM = 4  # the threads of each process while the processes grow
OPERATIONS = {"latency": 8, "barrier": 0, "allreduce": 1, "bcast": 8}
TITLES = {
    "latency": "message",
    "barrier": "barrier",
    "allreduce": "allreduce",
    "bcast": "broadcast",
}


class Counts:
    """Everything counted on one layout."""

    def __init__(self, session: Session, layout: Layout) -> None:
        def count(case: str, size: int, field: list[Contender], counted: bool) -> Results:
            # With the rest of its team asleep, the idle poll can be timed like any other case.
            options = {"iterations": 0, "milliseconds": 10} if case == "idle" else {}
            return session.run(Study(case, case, layout, [size], field, options, counted), rounds=1)

        self.layout = layout
        # MPICH's processes only spin, so a crowd of them takes too long.
        few = layout.ranks <= max(8, session.cores)
        self.memory = count("memory", 1024, [CLAUSE, PROCESSES] if few else [CLAUSE], False)
        self.idle = count("idle", 0, [CLAUSE], True)
        self.idle_time = count("idle", 0, [CLAUSE] if layout.processes == 1 else [], False)
        # Each process stands for a node, whose collectives could not use shared lines.
        apart = CLAUSE.variant(CLAUSE.label, MPIR_CVAR_NOLOCAL="1")
        self.operations = {
            case: count(case, size, [apart], True)
            for case, size in OPERATIONS.items()
            if case != "latency" or (layout.processes == 1 and layout.ranks % 2 == 0)
        }

    def of(self, case: str, metric: str) -> float | None:
        results = self.operations.get(case)
        return results.median("clause", OPERATIONS[case], metric) if results else None

    def between_processes(self, case: str) -> float | None:
        """Messages that each process sends to others."""
        names = ("vci_eager_messages", "vci_direct_messages")
        counts = [count for name in names if (count := self.of(case, name)) is not None]
        return sum(counts) / self.layout.processes if counts else None

    def memory_cells(self) -> list[str]:
        return [
            self.memory.describe_layout(),
            self.memory.cell("clause", 1024, "added_kib"),
            self.memory.cell("clause", 1024, "total_kib"),
            self.memory.cell("processes", 1024, "total_kib"),
            self.idle.cell("clause", 0, "lines_polled"),
        ]


def _show(value: float | None) -> str:
    return "" if value is None else number(value)


def run(session: Session, report: Report) -> None:
    threads = session.by_depth([4], [2, 8, 32, 128, 256], doublings(2, 256))
    processes = session.by_depth([2], [2, 4, 8], [2, 3, 4, 6, 8])
    layouts = session.layouts or [
        *(Layout.even(1, count) for count in threads),
        *(Layout.even(count, TEAM) for count in processes),
    ]
    counted = [Counts(session, layout) for layout in layouts]
    within = [counts for counts in counted if counts.layout.processes == 1]
    spread = [counts for counts in counted if counts.layout.processes > 1]

    header = ["Layout", "KiB added", "KiB in all", "KiB as processes", "Lines in an idle poll"]
    rows = [
        [*counts.memory_cells(), counts.idle_time.cell("clause", 0, show=duration)]
        for counts in counted
    ]
    report.table(SECTION, "For each rank:", [*header, "Time of an idle poll"], rows)

    rows = [
        [str(counts.layout), *(_show(counts.of(case, "shared_lines_written")) for case in TITLES)]
        for counts in within
    ]
    caption = "Shared cache lines written by all ranks together, for one:"
    report.table(SECTION, caption, ["Layout", *TITLES.values()], rows)

    collectives = list(TITLES)[1:]
    rows = [
        [str(counts.layout), *(_show(counts.between_processes(case)) for case in collectives)]
        for counts in spread
    ]
    caption = "Messages that each process sends to others, for one:"
    report.table(SECTION, caption, ["Layout", *(TITLES[case] for case in collectives)], rows)

    memory = Panel("Memory for each rank", "ranks", "KiB")
    lines = Panel("Shared lines written", "threads", "lines for one operation")
    for counts in within:
        ranks = counts.layout.ranks
        memory.add("Weft, added", ranks, counts.memory.spread("clause", 1024, "added_kib"))
        memory.add("Weft, in all", ranks, counts.memory.spread("clause", 1024, "total_kib"))
        memory.add("processes", ranks, counts.memory.spread("processes", 1024, "total_kib"))
        for case, results in counts.operations.items():
            written = results.spread("clause", OPERATIONS[case], "shared_lines_written")
            lines.add(TITLES[case], ranks, written)
    report.plot(SECTION, "Memory and shared lines as the team grows", [memory, lines])
