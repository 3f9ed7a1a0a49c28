"""Tables and plots, gathered in named sections for the terminal, files and the docs."""

import csv
import platform
import re
import shutil
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from . import plots

Row = Sequence[str]
# Experiments share this section's table, and each rewrites only its own rows.
SUMMARY = "summary"
SUMMARY_HEADER = ["Work", "Against the fastest other MPI", "Cases under 0.9×", "Worst case"]
BEHIND = 0.9


def markdown_table(header: Row, rows: Sequence[Row], aligned: bool) -> str:
    lines = [header, ["---"] * len(header), *rows]
    widths = [max(len(line[i]) for line in lines) if aligned else 0 for i in range(len(header))]
    return "\n".join(
        "| "
        + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        + " |"
        for line in lines
    )


def describe_machine(cores: int) -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {cores} cores"


class Report:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.sections: dict[str, list[str]] = defaultdict(list)
        self._tables: dict[str, int] = defaultdict(int)
        self._plots: list[Path] = []
        self._summary: dict[str, Row] = {}

    def text(self, section: str, text: str) -> None:
        print(f"\n{text}", flush=True)
        self.sections[section].append(text)

    def table(self, section: str, caption: str, header: Row, rows: Sequence[Row]) -> None:
        if not rows:
            return
        used = [i for i in range(len(header)) if any(row[i] for row in rows)]
        header, *rows = ([line[i] for i in used] for line in (header, *rows))
        print(f"\n{caption}\n\n{markdown_table(header, rows, aligned=True)}", flush=True)
        self.sections[section] += [caption, markdown_table(header, rows, aligned=False)]
        self._tables[section] += 1
        path = self.output / f"{section}-{self._tables[section]}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])

    def summarize(self, work: str, speeds: dict[str, float]) -> None:
        """Gives the summary a row, from Weft's speed in each case."""
        if speeds:
            worst = min(speeds, key=lambda case: speeds[case])
            self._summary[work] = [
                work,
                f"**{statistics.geometric_mean(speeds.values()):.2f}×**",
                f"{sum(speed < BEHIND for speed in speeds.values())} of {len(speeds)}",
                f"`{worst}` {speeds[worst]:.2f}×",
            ]
            self.sections[SUMMARY] = [self._summary_after("")]

    def _summary_after(self, earlier: str) -> str:
        rows = [line.split(" | ") for line in re.findall(r"^\| (.*) \|$", earlier, re.MULTILINE)]
        merged = {**{row[0]: row for row in rows[2:]}, **self._summary}
        return markdown_table(SUMMARY_HEADER, list(merged.values()), aligned=False)

    def plot(self, section: str, description: str, panels: Sequence[plots.Panel]) -> None:
        path = self.output / "plots" / f"{section}.svg"
        if plots.draw(path, panels):
            self._plots.append(path)
            self.sections[section].append(f"![{description}](plots/{path.name})")

    def write(self) -> None:
        parts = [f"## {name}\n\n" + "\n\n".join(body) for name, body in self.sections.items()]
        (self.output / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")

    def publish(self, pages: Sequence[Path], plot_directory: Path) -> None:
        """Fills each page's `<!-- bench NAME -->` ... `<!-- end -->` that this run has data for."""

        def fill(match: re.Match[str]) -> str:
            if match[2] not in self.sections:
                return match[0]
            is_summary = match[2] == SUMMARY
            body = [self._summary_after(match[0])] if is_summary else self.sections[match[2]]
            return "\n\n".join([match[1], *body, match[3]])

        marked = re.compile(r"(<!-- bench (\S+) -->).*?(<!-- end -->)", re.DOTALL)
        for page in pages:
            page.write_text(marked.sub(fill, page.read_text(encoding="utf-8")), encoding="utf-8")
        plot_directory.mkdir(exist_ok=True)
        for path in self._plots:
            shutil.copy(path, plot_directory)
