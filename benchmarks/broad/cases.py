"""The most common of the broad experiment's cases, through mpi4py. The first argument is sampler.c
as a shared library, and the others are its options."""

import array
import ctypes
import importlib
import sys
from collections.abc import Callable
from typing import Any

MPI: Any = importlib.import_module("mpi4py.MPI")
WORLD = MPI.COMM_WORLD
SIZES = (8, 1 << 10, 1 << 14, 1 << 17, 1 << 20)
Steps = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_long)

library = ctypes.PyDLL(sys.argv[1])
library.start_sampler.restype = ctypes.c_void_p
library.begin_case.restype = ctypes.c_bool
library.write_block.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_double]
library.check_sum.argtypes = [*library.write_block.argtypes, ctypes.c_double]


class Run:
    def __init__(self, size: int, blocks: int) -> None:
        self.rank, self.ranks = WORLD.rank, WORLD.size
        self.peer = (self.rank + self.ranks // 2) % self.ranks
        self.count = size // 8
        self.out, self.into = (array.array("d", bytes(size * blocks)) for _ in range(2))
        self.mark = 0  # of rank 0 in this step

    def write(self, first: float, block: int = 0) -> None:
        library.write_block(self.out.buffer_info()[0] + 8 * block * self.count, self.count, first)

    def check(self, first: float, slope: float = 1, block: int = 0) -> None:
        address = self.into.buffer_info()[0] + 8 * block * self.count
        library.check_sum(address, self.count, first, slope)


def pingpong(run: Run) -> None:
    for leads in (True, False):
        if leads == (run.rank < run.peer):
            run.write(run.mark + run.rank)
            WORLD.Send(run.out, run.peer)
        else:
            WORLD.Recv(run.into, run.peer)
            run.check(run.mark + run.peer)


def exchange(run: Run) -> None:
    receive = WORLD.Irecv(run.into, run.peer)
    run.write(run.mark + run.rank)
    MPI.Request.Waitall([receive, WORLD.Isend(run.out, run.peer)])
    run.check(run.mark + run.peer)


def allreduce(run: Run) -> None:
    run.write(run.mark + run.rank)
    WORLD.Allreduce(run.out, run.into)
    run.check(run.ranks * (run.mark + (run.ranks - 1) / 2), run.ranks)


def alltoall(run: Run) -> None:
    for other in range(run.ranks):
        run.write(run.ranks * (run.mark + run.rank) + other, other)
    WORLD.Alltoall(run.out, run.into)
    for other in range(run.ranks):
        run.check(run.ranks * (run.mark + other) + run.rank, block=other)


def run_case(sampler: ctypes.c_void_p, step: Callable[[Run], None], size: int) -> None:
    run = Run(size, WORLD.size if step is alltoall else 1)

    def run_steps(_: object, count: int) -> None:
        for _ in range(count):
            run.mark += run.ranks
            step(run)

    library.sample_case(sampler, Steps(run_steps), None, 2 if step is pingpong else 1)
    library.end_case(sampler)


def main() -> None:
    # ctypes would print an exception in a step, and go on.
    sys.unraisablehook = lambda problem: (sys.__unraisablehook__(problem), WORLD.Abort(1))
    words = [word.encode() for word in sys.argv[1:]]
    library.read_options(len(words), (ctypes.c_char_p * (len(words) + 1))(*words))
    sampler = ctypes.c_void_p(library.start_sampler())
    for step in (pingpong, exchange, allreduce, alltoall):
        for size in SIZES:
            if library.begin_case(sampler, step.__name__.encode(), size):
                run_case(sampler, step, size)
    library.stop_sampler(sampler)


if __name__ == "__main__":
    main()
