"""Threads as ranks beside processes and OpenMP: messages, barrier, reduction, sparse product."""

from .. import views
from ..contenders import CLAUSE, NATIVE, OPEN_MPI, OPENMP, PROCESSES, THREADCOMM
from ..layout import Layout, doublings
from ..plots import Panel
from ..report import Report
from ..results import Results, duration
from ..session import Depth, Session, Study

SECTION = "mpi-x-threads"
BASELINES = ["native", "processes", "Open MPI", "OpenMP"]


def _rows(title: str, case: str, results: Results, sizes: list[int]) -> list[list[str]]:
    return [
        [
            title,
            str(results.layout),
            views.size_name(case, size),
            results.cell("clause", size, show=duration),
            *(str(results.ratio(baseline, "clause", size) or "") for baseline in BASELINES),
        ]
        for size in (sizes if results.labels else [])
    ]


def _ends(sizes: list[int]) -> list[int]:
    return sorted({sizes[0], sizes[-1]})


def _ends_and_middle(sizes: list[int]) -> list[int]:
    return sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]})


def run(session: Session, report: Report) -> None:
    full = session.depth is Depth.FULL
    weft = [CLAUSE, THREADCOMM] if full else [CLAUSE]
    ranks = [NATIVE, *weft, PROCESSES, OPEN_MPI]
    rounds = 9 if full else 3
    quick = {} if full else {"milliseconds": 15}
    byte_sizes = session.sizes or session.by_depth(
        [8, 1 << 16], doublings(4, 1 << 22, 4), doublings(1, 1 << 24)
    )
    counts = session.sizes or session.by_depth(
        [16], doublings(1, 1 << 20, 16), doublings(1, 1 << 20)
    )
    edges = session.sizes or session.by_depth([8], [128], [32, 64, 128])
    layouts = session.layouts or [Layout.even(1, 2 * n) for n in session.up_to_cores(2)]
    if crowded := [str(layout) for layout in layouts if layout.ranks > session.cores]:
        report.text(SECTION, f"Not timed, with more ranks than cores: {', '.join(crowded)}.")
    layouts = [layout for layout in layouts if layout.ranks <= session.cores]

    rows: list[list[str]] = []
    panels: list[Panel] = []
    for layout in layouts if session.layouts else layouts[:1]:
        results = session.run(Study("latency", "latency", layout, byte_sizes, ranks, quick), rounds)
        rows += _rows("Latency", "latency", results, _ends(byte_sizes))
        panels.append(views.curves(results, "Latency", "bytes", "µs", views.microseconds))
        study = Study("bandwidth", "rate", layout, byte_sizes, ranks, {**quick, "window": 16})
        results = session.run(study, rounds)
        rows += _rows("Bandwidth", "rate", results, _ends_and_middle(byte_sizes)[1:])
        panels.append(
            views.curves(results, "Bandwidth", "bytes", "GB/s", views.gigabytes_per_second)
        )

    barrier = Panel("Barrier", "ranks", "µs")
    product = Panel(f"Sparse product, {edges[-1]}³", "ranks", "µs")
    for layout in layouts:
        results = session.run(Study("barrier", "barrier", layout, [0], [OPENMP, *ranks]), rounds)
        rows += _rows("Barrier", "barrier", results, [0])
        for label in results.labels:
            barrier.add(label, layout.ranks, views.converted(results, label, 0, views.microseconds))
        if layout.processes == 1:
            study = Study("reduce", "reduce", layout, counts, [NATIVE, *weft, OPENMP], quick)
            results = session.run(study, rounds)
            rows += _rows("Region and reduce", "reduce", results, _ends(counts))
            if layout == layouts[-1]:
                title = "Region and reduce"
                panels.append(views.curves(results, title, "ints", "µs", views.microseconds))
        results = session.run(Study("spmv", "spmv", layout, edges, ranks), 3 * rounds)
        rows += _rows("Sparse product", "spmv", results, edges)
        for label in results.labels:
            time = views.converted(results, label, edges[-1], views.microseconds)
            product.add(label, layout.ranks, time)
    if len(layouts) > 1:
        panels += [barrier, product]

    header = ["Experiment", "Layout", "Size", "Weft", *BASELINES]
    caption = "Weft's time, and how many times faster it is than each:"
    report.table(SECTION, caption, header, rows)
    medians = [
        [
            f"{title}, {size}" if size else title,
            time,
            *(ratio.partition(" ")[0] for ratio in ratios),
        ]
        for title, _, size, time, *ratios in {(row[0], row[2]): row for row in rows}.values()
    ]
    report.table(f"{SECTION}-summary", caption, ["Case", "Weft", *BASELINES], medians)
    report.plot(SECTION, "Latency, bandwidth and reduction over sizes", panels)
