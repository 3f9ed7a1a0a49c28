"""Multirate pairwise and RMA-MT, over channels, their assignment, progress and ordering."""

from .. import views
from ..contenders import (
    CLAUSE,
    MULTIPLE,
    MULTIPLE_UCX,
    OPEN_MPI,
    PROCESSES,
    PROCESSES_UCX,
    SHARED,
    Contender,
)
from ..layout import Layout
from ..report import Report
from ..results import byte_count
from ..session import Depth, Session, Study

SECTION = "fair-chance"
MOST_VCIS = 16
COUNTERS = [
    "out_of_sequence_messages",
    "unexpected_messages",
    "items_searched",
    "match_nanoseconds",
    "failed_try_locks",
]


def _channel_variants(layout: Layout) -> list[Contender]:
    # Two at least, so that round-robin has something to go round.
    most = min(max(layout.threads, 2), MOST_VCIS)
    each = {"WEFT_VCIS": str(most)}
    variants = [
        CLAUSE.variant("dedicated", None, **each, WEFT_VCI_POLICY="dedicated"),
        CLAUSE.variant("round-robin", None, **each, WEFT_VCI_POLICY="round-robin"),
        CLAUSE.variant("one VCI", WEFT_VCIS="1"),
    ]
    if most > 2:
        variants.append(CLAUSE.variant("half as many VCIs", WEFT_VCIS=str(most // 2)))
    return [
        *variants,
        variants[0].variant("dedicated with serial progress", WEFT_PROGRESS="serial"),
    ]


def _multirate_variants(layout: Layout) -> list[Contender]:
    variants = _channel_variants(layout)
    dedicated, round_robin = variants[:2]
    return [
        *variants,
        round_robin.variant("round-robin with serial progress", WEFT_PROGRESS="serial"),
        dedicated.variant("dedicated with overtaking", {"overtaking": 1}),
        round_robin.variant("round-robin with overtaking", {"overtaking": 1}),
        SHARED.variant(SHARED.label, {"common": 1}),
    ]


def _multirate(session: Session, report: Report, rounds: int, crowded: list[Layout]) -> None:
    """The layout makes the mode: 2×n is threads, n+1+...+1 is hybrid; processes run beside both."""
    pairs = session.up_to_cores(2)
    layouts = session.layouts or [
        *(Layout.even(2, n) for n in pairs),
        *(Layout.fan(n) for n in pairs[1:]),
        *crowded,
    ]
    sizes = session.sizes or [0]
    baselines = [PROCESSES, PROCESSES_UCX, OPEN_MPI, MULTIPLE, MULTIPLE_UCX]
    baselines.append(MULTIPLE.variant("multiple with one communicator", {"common": 1}))
    timed, counted = [], []
    for layout in layouts:
        variants = _multirate_variants(layout)
        if layout.ranks <= session.cores:
            study = Study("multirate", "rate", layout, sizes, [*variants, *baselines])
            timed.append(session.run(study, rounds))
        if session.depth is Depth.FULL or layout.ranks > session.cores:
            study = Study("multirate-counts", "rate", layout, sizes[:1], variants, counted=True)
            counted.append(session.run(study, rounds=1))

    columns = [(f"{run.layout}, {byte_count(size)}", run, size) for run in timed for size in sizes]
    views.rate_table(report, SECTION, "Multirate pairwise, million messages per second:", columns)
    views.counter_table(report, SECTION, "Counts for each message:", counted, COUNTERS)
    threads = {run.layout.ranks // 2: run for run in timed if run.layout.is_even}
    hybrid = {run.layout.ranks // 2: run for run in timed if not run.layout.is_even}
    panels = [views.rate_panel("Multirate, threads", "pairs", threads)]
    panels.append(views.rate_panel("Multirate, hybrid", "pairs", hybrid))
    report.plot(SECTION, "Multirate pairwise", panels)


def _rma_mt(session: Session, report: Report, rounds: int, crowded: list[Layout]) -> None:
    layouts = session.layouts or [*(Layout.even(2, n) for n in session.up_to_cores(2)), *crowded]
    sizes = session.sizes or session.by_depth([8], [8, 1024, 16384], [1, 8, 128, 1024, 4096, 16384])
    options = {"window": 1000}
    timed, counted = [], []
    for layout in layouts:
        variants = _channel_variants(layout)
        if layout.ranks <= session.cores:
            field = [*variants, PROCESSES, OPEN_MPI, MULTIPLE]
            timed.append(session.run(Study("rma-mt", "put", layout, sizes, field, options), rounds))
        else:
            study = Study(
                "rma-mt-counts", "put", layout, sizes[:1], variants, options, counted=True
            )
            counted.append(session.run(study, rounds=1))
    columns = [(f"{run.layout}, {byte_count(size)}", run, size) for run in timed for size in sizes]
    views.rate_table(report, "rma-mt", "RMA-MT, million puts per second:", columns)
    metrics = ["locks_taken", "failed_try_locks", "eager_messages", "vci_eager_messages"]
    views.counter_table(report, "rma-mt", "Counts for each put:", counted, metrics)
    if len(timed) > 1:
        panel = views.rate_panel("RMA-MT", "pairs", {run.layout.ranks // 2: run for run in timed})
        report.plot("rma-mt", "RMA-MT", [panel])


def run(session: Session, report: Report) -> None:
    rounds = session.by_depth(1, 3, 9)
    # Threads meet at a channel only with two pairs, so count that even where it does not fit.
    crowded = [Layout.even(2, 2), Layout.fan(2)] if session.cores < 4 else []
    _multirate(session, report, rounds, crowded)
    _rma_mt(session, report, rounds, crowded[:1])
