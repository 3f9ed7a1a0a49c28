"""One case beside its baselines: the quick loop for tuning."""

import sys

from . import contenders, views
from .layout import Layout
from .programs import Library
from .report import Report
from .session import Session, Study

SIZES = {
    "latency": [8, 4096, 1 << 20],
    "wake": [10],
    "start": [0],
    "matching": [2072],
    "barrier": [0],
    "allreduce": [1, 1024, 131072],
    "reduce": [1024, 131072],
    "region": [0],
    "tasks": [64],
    "spmv": [64],
    "solver": [48],
    "idle": [0],
}


def run(session: Session, report: Report, case: str, counters: bool) -> None:
    field = contenders.OF_CASE[case]
    if session.only:
        known = {each.label: each for each in [*field, *contenders.ON_REQUEST.get(case, [])]}
        if unknown := [label for label in session.only if label not in known]:
            sys.exit(f"bench: {case} has no contender '{unknown[0]}', only {', '.join(known)}")
        field = [known[label] for label in session.only]
    weft = [each for each in field if each.library is Library.WEFT]
    sizes = session.sizes or SIZES.get(case, [8])
    panels = []
    for layout in session.layouts or [Layout.even(1, 2)]:
        fits = layout.ranks <= session.cores
        if fits:
            results = session.run(Study(case, case, layout, sizes, field), rounds=3)
            subject = "clause" if contenders.CLAUSE in weft else (weft or field)[0].label
            views.time_table(report, case, case, results, subject)
            if len(sizes) > 1:
                panels.append(views.curves(results, case, "size", "µs", views.microseconds))
        if counters or not fits:
            results = session.run(Study(case, case, layout, sizes, weft, counted=True), rounds=1)
            rows = [
                [views.size_name(case, size), *row]
                for size in sizes
                for row in views.counter_rows(results, size, list(views.COUNTER_TITLES))
            ]
            caption = f"{case} on {results.describe_layout()}; counts for each operation:"
            header = ["Size", "Contender", *views.COUNTER_TITLES.values()]
            report.table(case, caption, header, rows)
    report.plot(case, case, panels)
