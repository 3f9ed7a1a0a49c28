"""Multirate pairwise and RMA-MT, over channels, their assignment, progress and ordering."""

from dataclasses import replace

from .. import views
from ..contenders import CLAUSE, MULTIPLE, OPEN_MPI, PROCESSES, UNCHANGED, Contender
from ..layout import Layout
from ..report import Report
from ..results import Results, byte_count
from ..session import Depth, Session, Study

SECTION = "fair-chance"
COUNTED_THREADS = 8
COUNTERS = [
    "out_of_sequence_messages",
    "unexpected_messages",
    "items_searched",
    "match_nanoseconds",
    "failed_try_locks",
]
MEETINGS = ["vcis", "failed_try_locks", "out_of_sequence_messages"]

DEDICATED = CLAUSE.variant("dedicated")
ONE_VCI = CLAUSE.variant("one VCI", WEFT_VCIS="1")
SERIAL = DEDICATED.variant("serial progress", WEFT_PROGRESS="serial")
BY_COMMUNICATOR = UNCHANGED.variant("unchanged by communicator")
BY_TAG = UNCHANGED.variant("unchanged by tag", {"common": 1})
MULTIPLE_BY_TAG = MULTIPLE.variant("multiple by tag", {"common": 1})


def _multirate_variants(session: Session, layout: Layout) -> list[Contender]:
    # Two at least, so that round-robin has something to go round.
    vcis = str(max(layout.threads, 2))
    round_robin = CLAUSE.variant("round-robin", WEFT_VCIS=vcis, WEFT_VCI_POLICY="round-robin")
    variants = [DEDICATED, round_robin, ONE_VCI, SERIAL, BY_COMMUNICATOR, BY_TAG]
    if session.depth is Depth.FULL:
        variants += [
            round_robin.variant("round-robin with serial progress", WEFT_PROGRESS="serial"),
            DEDICATED.variant("dedicated with overtaking", {"overtaking": 1}),
            round_robin.variant("round-robin with overtaking", {"overtaking": 1}),
        ]
    if layout.threads > 2 and session.depth is Depth.FULL:
        variants.append(CLAUSE.variant("half as many VCIs", WEFT_VCIS=str(layout.threads // 2)))
    return variants


def _multirate(session: Session, report: Report, rounds: int) -> tuple[list[Results], ...]:
    """The layout makes the mode: 2×n is threads, n+1+...+1 is hybrid; processes run beside both."""
    pairs = session.up_to_cores(2)
    layouts = session.layouts or [
        *(Layout.even(2, n) for n in pairs),
        *(Layout.fan(n) for n in pairs[1:]),
    ]
    sizes = session.sizes or [0]
    baselines = [PROCESSES, MULTIPLE, MULTIPLE_BY_TAG, OPEN_MPI]
    timed, counted = [], []
    for layout in (each for each in layouts if each.ranks <= session.cores):
        field = session.on_network([*_multirate_variants(session, layout), *baselines])
        timed.append(session.run(Study("multirate", "rate", layout, sizes, field), rounds))
    # Threads meet at a channel only with several pairs, so count that even where it does not fit.
    for layout in session.layouts or [Layout.even(2, COUNTED_THREADS)]:
        field = session.on_network(_multirate_variants(session, layout))
        # By then each flow has moved to its thread.
        settled = {"warmup": session.by_depth(1, 100, 100)}
        study = Study("multirate-counts", "rate", layout, sizes[:1], field, settled, counted=True)
        counted.append(session.run(study, rounds=1))

    columns = [(f"{run.layout}, {byte_count(size)}", run, size) for run in timed for size in sizes]
    views.rate_table(report, SECTION, "Multirate pairwise, million messages per second:", columns)
    views.counter_table(report, SECTION, "Counts for each message:", counted, COUNTERS)
    threads = {run.layout.ranks // 2: run for run in timed if run.layout.is_even}
    hybrid = {run.layout.ranks // 2: run for run in timed if not run.layout.is_even}
    panels = [views.rate_panel("Multirate, threads", "pairs", threads)]
    panels.append(views.rate_panel("Multirate, hybrid", "pairs", hybrid))
    report.plot(SECTION, "Multirate pairwise", panels)
    return list(threads.values()), counted


def _rma_mt(session: Session, report: Report, rounds: int) -> list[Results]:
    """One-sided operations ignore WEFT_VCI_POLICY, so there is no round-robin here."""
    crowded = [Layout.even(2, 2)] if session.cores < 4 else []
    layouts = session.layouts or [*(Layout.even(2, n) for n in session.up_to_cores(2)), *crowded]
    sizes = session.sizes or session.by_depth([8], [8, 4096], [1, 8, 128, 1024, 4096, 16384])
    options = {"window": 1000, "created": 1}
    variants = session.on_network([DEDICATED, ONE_VCI, SERIAL, BY_COMMUNICATOR])
    timed, counted = [], []
    for layout in layouts:
        study = Study("rma-mt", "put", layout, sizes, variants, options)
        if layout.ranks <= session.cores:
            field = [*variants, *session.on_network([PROCESSES, MULTIPLE, OPEN_MPI])]
            timed.append(session.run(replace(study, contenders=field), rounds))
        else:
            study = replace(study, name="rma-mt-counts", sizes=sizes[:1], counted=True)
            counted.append(session.run(study, rounds=1))
    columns = [(f"{run.layout}, {byte_count(size)}", run, size) for run in timed for size in sizes]
    views.rate_table(report, "rma-mt", "RMA-MT, million puts per second:", columns)
    metrics = ["locks_taken", "failed_try_locks", "vci_eager_messages", "vcis"]
    views.counter_table(report, "rma-mt", "Counts for each put:", counted, metrics)
    if len(timed) > 1:
        panel = views.rate_panel("RMA-MT", "pairs", {run.layout.ranks // 2: run for run in timed})
        report.plot("rma-mt", "RMA-MT", [panel])
    return timed


def _summarize(report: Report, timed: dict[str, Results], counted: Results) -> None:
    left_out = (SERIAL.label, MULTIPLE_BY_TAG.label)
    labels = [label for label in timed["Multirate"].labels if label not in left_out]
    rows = [
        [
            label,
            *(views.median_rate(run, label) for run in timed.values()),
            *(counted.cell(label, counted.sizes[0], metric) for metric in MEETINGS),
        ]
        for label in labels
    ]
    header = [f"{title}, {run.layout}" for title, run in timed.items()]
    header += [views.COUNTER_TITLES[metric] for metric in MEETINGS]
    caption = (
        f"Millions a second over the network, and counts for each message on {counted.layout}:"
    )
    report.table(f"{SECTION}-summary", caption, ["Contender", *header], rows)


def _threads_of_one_rank(session: Session, report: Report, rounds: int) -> None:
    """Each thread sends to its own rank, so that two threads need only two cores."""
    field = [BY_COMMUNICATOR, BY_TAG, MULTIPLE, MULTIPLE_BY_TAG]
    runs = [
        session.run(Study("one-rank", "rate", Layout.even(1, n), [8], field, {"itself": 1}), rounds)
        for n in session.up_to_cores(1)
    ]
    rows = []
    for label in runs[0].labels:
        one, most = (run.median(label, 8) for run in (runs[0], runs[-1]))
        gain = f"{one / most:.2f}×" if one and most else ""
        rows.append([label, *(views.median_rate(run, label) for run in runs), gain])
    header = ["Contender", *(str(run.layout) for run in runs), "Gain"]
    report.table("one-rank", "Millions of messages a second within one rank:", header, rows)


def run(session: Session, report: Report) -> None:
    rounds = session.by_depth(1, 3, 9)
    rates, counted = _multirate(session, report, rounds)
    puts = _rma_mt(session, report, rounds)
    if rates and puts:
        _summarize(report, {"Multirate": rates[-1], "RMA-MT": puts[-1]}, counted[-1])
    _threads_of_one_rank(session, report, rounds)
