"""How many processes a job has, and how many threads each of them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    teams: tuple[int, ...]

    @staticmethod
    def even(processes: int, threads: int) -> "Layout":
        return Layout((threads,) * processes)

    @staticmethod
    def fan(threads: int) -> "Layout":
        """One team, and a process to face each of its threads."""
        return Layout((threads,) + (1,) * threads)

    @staticmethod
    def parse(text: str) -> "Layout":
        if match := re.fullmatch(r"([1-9]\d*)[x×]([1-9]\d*)", text):
            return Layout.even(int(match[1]), int(match[2]))
        if re.fullmatch(r"[1-9]\d*(\+[1-9]\d*)+", text):
            return Layout(tuple(map(int, text.split("+"))))
        raise ValueError(f"'{text}' is not a layout such as 2x4 or 2+1+1")

    @property
    def processes(self) -> int:
        return len(self.teams)

    @property
    def threads(self) -> int:
        return max(self.teams)

    @property
    def ranks(self) -> int:
        return sum(self.teams)

    @property
    def is_even(self) -> bool:
        return len(set(self.teams)) == 1

    def flattened(self) -> "Layout":
        return Layout.even(self.ranks, 1)

    def __str__(self) -> str:
        if self.is_even:
            return f"{self.processes}×{self.threads}"
        return "+".join(map(str, self.teams))


def cores() -> list[int]:
    """One hardware thread of each core that this process may use."""
    first_of_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first_of_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(first_of_core.values())


def doublings(first: int, last: int, factor: int = 2) -> list[int]:
    return [first] + (doublings(first * factor, last, factor) if first * factor <= last else [])
