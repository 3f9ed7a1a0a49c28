"""Weft and its baselines, each with its best fair settings."""

from dataclasses import dataclass, field, replace

from .layout import Layout
from .programs import Library


@dataclass(frozen=True)
class Contender:
    label: str
    library: Library
    mode: str
    options: dict[str, int] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    case: str | None = None  # in place of the study's
    preload: str | None = None  # see Programs.substitute

    def variant(
        self, label: str, options: dict[str, int] | None = None, **environment: str
    ) -> "Contender":
        return replace(
            self,
            label=label,
            options={**self.options, **(options or {})},
            environment={**self.environment, **environment},
        )

    def older(self) -> "Contender":
        """The same, on the build that --against names."""
        return replace(self, label=f"older {self.label}", library=Library.OLDER)

    def layout_for(self, layout: Layout) -> Layout:
        if self.case == "floor":
            return Layout.even(1, 2)
        return layout.flattened() if self.mode == "processes" else layout

    def settings_for(self, layout: Layout) -> dict[str, str]:
        if self.mode == "multiple" and self.library is Library.MPICH:
            # With a communicator for each pair, this gives each pair a channel. MPICH fails to
            # start with many more.
            channels = min(max(layout.ranks // 2, 1), 16)
            return {"MPIR_CVAR_CH4_NUM_VCIS": str(channels), **self.environment}
        return self.environment

    def can_run(self, case: str, layout: Layout, fits: bool) -> bool:
        if self.label == "native":
            # It only spins, and allows 64 threads.
            return fits and layout.threads <= 64
        if case in ("solver", "start"):
            return layout.is_even
        if self.mode == "openmp" and case == "barrier":
            return layout.processes == 1
        if self.mode == "multiple" and case == "put":
            return layout.processes == 2 and layout.is_even
        return True


CLAUSE = Contender("clause", Library.WEFT, "clause")
THREADCOMM = Contender("threadcomm", Library.WEFT, "threadcomm")
UNIFORM = CLAUSE.variant("uniform", {"uniform": 1})
SHARED = Contender("shared rank", Library.WEFT, "shared")
FORK = Contender("fork", Library.WEFT, "openmp")
OUTSIDE = Contender("outside", Library.WEFT, "processes")
UNCHANGED = Contender("unchanged", Library.WEFTEXEC, "multiple", {"weftexec": 1})

NATIVE = Contender("native", Library.MPICH, "threadcomm")
PROCESSES = Contender("processes", Library.MPICH, "processes")
MULTIPLE = Contender("multiple", Library.MPICH, "multiple")
OPENMP = Contender("OpenMP", Library.MPICH, "openmp")
UNPATCHED = Contender("unpatched", Library.MPICH, "openmp", preload="unpatched")
FLOOR = Contender("floor", Library.MPICH, "openmp", case="floor")
OPEN_MPI = Contender("Open MPI", Library.OPEN_MPI, "processes")
INTEL_MPI = Contender("Intel MPI", Library.INTEL_MPI, "processes")
MVAPICH = Contender("MVAPICH", Library.MVAPICH, "processes")
OLDER = Contender("older", Library.OLDER, "clause")
# Through UCX's shared memory, MPICH streams small messages faster than through its own.
PROCESSES_UCX = PROCESSES.variant("processes on UCX", MPIR_CVAR_NOLOCAL="1")
MULTIPLE_UCX = MULTIPLE.variant("multiple on UCX", MPIR_CVAR_NOLOCAL="1")

WEFT = replace(CLAUSE, label="Weft")
MPICH = replace(PROCESSES, label="MPICH")
# The peers that can be told to give up a core while they wait.
YIELDING = {
    Library.OPEN_MPI: {"OMPI_MCA_mpi_yield_when_idle": "1"},
    Library.INTEL_MPI: {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"},
}
# Who can run a program that was built for MPICH. Open MPI has another ABI.
ON_PREBUILT = [MPICH, INTEL_MPI, WEFT, MVAPICH]

# Each MPI ignores the settings of the others.
AS_IF_APART = {"MPIR_CVAR_NOLOCAL": "1"}
OVER_TCP = {
    **AS_IF_APART,
    "UCX_TLS": "tcp,self",
    "FI_PROVIDER": "tcp",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_osc": "^ucx",
}

# Weft stands in the middle, so that it runs close in time to every baseline.
RANKS = [PROCESSES, NATIVE, CLAUSE, THREADCOMM, OPEN_MPI]

OF_CASE: dict[str, list[Contender]] = {
    "latency": [PROCESSES, NATIVE, CLAUSE, THREADCOMM, FLOOR, OPEN_MPI],
    "wake": [PROCESSES, CLAUSE, OPEN_MPI],
    "start": [PROCESSES, CLAUSE, OPEN_MPI],
    "rate": [PROCESSES, PROCESSES_UCX, NATIVE, CLAUSE, THREADCOMM, MULTIPLE, OPEN_MPI],
    "put": [PROCESSES, CLAUSE, THREADCOMM, MULTIPLE, OPEN_MPI],
    "matching": RANKS,
    "barrier": [PROCESSES, NATIVE, CLAUSE, THREADCOMM, OPENMP, OPEN_MPI],
    "allreduce": RANKS,
    "bcast": [PROCESSES, CLAUSE, THREADCOMM, OPEN_MPI],
    "reduce": [NATIVE, CLAUSE, OPENMP, THREADCOMM],
    "region": [THREADCOMM, CLAUSE, OPENMP, FORK, UNPATCHED, UNIFORM],
    "tasks": [OPENMP, FORK, UNPATCHED],
    "spmv": [NATIVE, CLAUSE, PROCESSES, THREADCOMM, OPEN_MPI],
    "solver": [PROCESSES, CLAUSE, OPEN_MPI],
    "idle": [PROCESSES, CLAUSE],
}

# These run a case only when --only names them.
ON_REQUEST: dict[str, list[Contender]] = {
    "latency": [OUTSIDE, SHARED, MULTIPLE],
    "rate": [OUTSIDE, SHARED, UNCHANGED, MULTIPLE_UCX],
    "allreduce": [OUTSIDE],
    "barrier": [OUTSIDE, FORK],
}
