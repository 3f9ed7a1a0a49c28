"""The usual ways to show one study: times, rates, counters and curves."""

from collections.abc import Callable, Sequence

from .plots import Panel
from .report import Report
from .results import Results, Spread, byte_count, duration, number

Convert = Callable[[int, float], float]
COUNTER_TITLES = {
    "inline_messages": "Inline",
    "eager_messages": "Eager",
    "direct_messages": "Direct",
    "vci_eager_messages": "VCI eager",
    "vci_direct_messages": "VCI direct",
    "unexpected_messages": "Unexpected",
    "out_of_sequence_messages": "Out of sequence",
    "items_searched": "Items searched",
    "match_nanoseconds": "Matching, ns",
    "locks_taken": "Locks taken",
    "failed_try_locks": "Failed try-locks",
    "shared_lines_written": "Shared lines written",
    "lines_polled": "Lines polled",
    "vcis": "VCIs used",
}


def microseconds(_size: int, nanoseconds: float) -> float:
    return nanoseconds / 1e3


def millions_per_second(_size: int, nanoseconds: float) -> float:
    return 1e3 / nanoseconds


def gigabytes_per_second(size: int, nanoseconds: float) -> float:
    return size / nanoseconds


def converted(results: Results, label: str, size: int, convert: Convert) -> Spread | None:
    """Nothing for a layout that does not fit, whose times mean nothing."""
    times = results.values(label, size) if results.fits else []
    return Spread.of([convert(size, time) for time in times])


def median_rate(results: Results, label: str) -> str:
    """Millions per second, at the first size."""
    size = results.sizes[0]
    return results.cell(label, size, show=lambda time: number(millions_per_second(size, time)))


def curves(results: Results, title: str, x_label: str, y_label: str, convert: Convert) -> Panel:
    panel = Panel(f"{title}, {results.layout}", x_label, y_label)
    for label in results.labels:
        for size in results.sizes:
            panel.add(label, size, converted(results, label, size, convert))
    return panel


def size_name(case: str, size: int) -> str:
    if case in ("latency", "rate", "put", "bcast"):
        return byte_count(size)
    if case == "wake":
        return f"{size} ms"
    return f"{size}³" if case in ("spmv", "solver") else f"{size:,}" if size else ""


def time_table(report: Report, section: str, case: str, results: Results, subject: str) -> None:
    """Each contender's time, and how many times faster the subject is."""
    rows = []
    for size in results.sizes if results.fits else []:
        for label in results.labels:
            speedup = results.ratio(label, subject, size) if label != subject else None
            time = results.cell(label, size, show=duration)
            spread = str(results.spread(label, size) or "")
            where = [size_name(case, size), results.describe_line(size)]
            rows.append([*where, label, time, spread, str(speedup or "")])
    header = ["Size", "Line", "Contender", "Time", "ns (quartiles)", f"Speed-up of {subject}"]
    report.table(section, f"{case} on {results.layout}:", header, rows)


def counter_rows(results: Results, size: int, metrics: Sequence[str]) -> list[list[str]]:
    rows = [
        [label, *(results.cell(label, size, metric) for metric in metrics)]
        for label in results.labels
    ]
    return [row for row in rows if any(row[1:])]


def counter_table(
    report: Report, section: str, caption: str, runs: Sequence[Results], metrics: Sequence[str]
) -> None:
    rows = [
        [results.describe_layout(), *row]
        for results in runs
        for row in counter_rows(results, results.sizes[0], metrics)
    ]
    header = ["Layout", "Contender", *(COUNTER_TITLES[metric] for metric in metrics)]
    report.table(section, caption, header, rows)


def rate_table(
    report: Report, section: str, caption: str, columns: Sequence[tuple[str, Results, int]]
) -> None:
    """Millions per second: a row for each contender, a column for each title, run and size."""

    def cell(results: Results, label: str, size: int) -> str:
        rate = converted(results, label, size, millions_per_second)
        return "failed" if label in results.failed else str(rate or "")

    labels = dict.fromkeys(label for _, results, _ in columns for label in results.labels)
    rows = [
        [label, *(cell(results, label, size) for _, results, size in columns)] for label in labels
    ]
    report.table(section, caption, ["Contender", *(title for title, _, _ in columns)], rows)


def rate_panel(title: str, x_label: str, runs: dict[int, Results]) -> Panel:
    """Curves over the runs, or bars where the machine has room for only one."""
    panel = Panel(title, x_label, "million per second")
    for x, results in runs.items():
        for label in results.labels:
            panel.add(label, x, converted(results, label, results.sizes[0], millions_per_second))
    if len(runs) == 1:
        bars = {label: next(iter(points.values())) for label, points in panel.curves.items()}
        return Panel(f"{title}, {next(iter(runs.values())).layout}", panel.y_label, bars=bars)
    return panel
