"""Checks from Weft's counters that a job's messages took the path that its label names."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .contenders import Contender
from .launch import JobError
from .layout import Layout

USUAL_WINDOW = 128  # as in harness/options.c
ON_NODE = ("inline", "eager", "direct")
ON_NETWORK = ("vci_eager", "vci_direct", "vci_rdma")


class Way(Enum):
    LIBRARY = "the MPI library underneath"
    NODE = "shared memory"
    NETWORK = "the network"


@dataclass(frozen=True)
class Label:
    """What a job is said to do. The numbers are the least that it must have sent that way."""

    way: Way
    messages: int = 0
    bytes: int = 0
    vcis: int = 0  # of the first process
    is_idle: bool = False  # it need not send anything


def label_of(
    case: str, layout: Layout, contender: Contender, options: Mapping[str, int], size: int
) -> Label:
    """For a case of main.c, or a program that stands for one."""
    if contender.mode in ("openmp", "processes"):
        return Label(Way.LIBRARY)
    way = way_of(layout.processes, contender.environment)
    if case in ("region", "tasks") or options.get("null"):
        return Label(way, is_idle=True)
    if case == "latency":
        return Label(way, messages=options["iterations"] * layout.ranks)
    if case not in ("rate", "put"):
        return Label(way)
    senders = layout.ranks if options.get("itself") else layout.ranks // 2
    operations = options["iterations"] * options.get("window", USUAL_WINDOW) * senders
    if way is Way.NODE:
        return Label(way, messages=operations if case == "rate" else 0)
    vcis = int(contender.environment.get("WEFT_VCIS", layout.teams[0]))
    if contender.environment.get("WEFT_VCI_POLICY") != "round-robin":
        vcis = min(vcis, layout.teams[0])
    # Several puts may share a message.
    return Label(way, operations if case == "rate" else 0, operations * size, vcis)


def way_of(processes: int, environment: Mapping[str, str]) -> Way:
    is_apart = processes > 1 and environment.get("MPIR_CVAR_NOLOCAL") == "1"
    return Way.NETWORK if is_apart else Way.NODE


class Counts:
    """Sums over the ranks of a job."""

    def __init__(self, report: str) -> None:
        self.ranks = [json.loads(line) for line in report.splitlines()]
        self.totals: Counter[str] = Counter()
        for rank in self.ranks:
            self.totals.update(rank)

    def sent(self, way: Way, unit: str = "messages") -> int:
        kinds = ON_NETWORK if way is Way.NETWORK else ON_NODE
        return sum(self.totals[f"{kind}_{unit}"] for kind in kinds)

    @property
    def vcis(self) -> int:
        first = [rank.items() for rank in self.ranks if rank["process"] == 0]
        return len({name for items in first for name, n in items if name[:4] == "vci." and n})

    def _objection(self, label: Label) -> str | None:
        on_network = self.sent(Way.NETWORK)
        on_node = self.sent(Way.NODE) + self.totals["shared_lines_written"]
        if label.way is Way.LIBRARY:
            return "Weft carried some" if on_network + on_node else None
        if label.way is Way.NODE and (on_network or self.vcis):
            return f"{on_network} went through a VCI"
        if not label.is_idle and not (on_node if label.way is Way.NODE else on_network):
            return "none did"
        for unit, least in (("messages", label.messages), ("bytes", label.bytes)):
            if self.sent(label.way, unit) < least:
                return f"only {self.sent(label.way, unit)} of {least} {unit} did"
        return f"they used {self.vcis} of {label.vcis} VCIs" if self.vcis < label.vcis else None

    def check(self, label: Label) -> None:
        if objection := self._objection(label):
            raise JobError(f"the messages were to go through {label.way.value}, but {objection}")


@contextmanager
def counting_into(file: Path) -> Iterator[None]:
    """Every launcher passes the environment on."""
    file.write_text("", encoding="utf-8")
    os.environ["WEFT_STATS"] = f"json:{file}"
    try:
        yield
    finally:
        del os.environ["WEFT_STATS"]
