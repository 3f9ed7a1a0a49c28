"""Starts one job, bound to its cores and under a time limit, and reads its results."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

from .layout import Layout, cores
from .programs import Library, Programs

# Without a launcher of the user's, a job stays on this machine.
LOOPBACK = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "HYDRA_IFACE": "lo",
    "PRTE_MCA_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "I_MPI_HYDRA_IFACE": "lo",
}
BOUND_THREADS = {"OMP_PLACES": "cores", "OMP_PROC_BIND": "close"}
SLEEPING_THREADS = {"OMP_WAIT_POLICY": "passive"}


def with_environment(settings: dict[str, str]) -> list[str]:
    return ["env", *(f"{name}={value}" for name, value in settings.items())]


class JobError(Exception):
    def __init__(self, problem: str, output: str = "") -> None:
        super().__init__(f"{problem}\n{output[-1500:]}".rstrip())
        self.output = output


@dataclass(frozen=True)
class Launcher:
    programs: Programs
    template: str | None
    time_limit: float
    verbose: bool

    def _prefix(self, library: Library, layout: Layout, fits: bool) -> list[str]:
        if self.template:
            text = self.template.replace("{processes}", str(layout.processes))
            return shlex.split(text.replace("{threads}", str(layout.threads)))
        count = ["-n", str(layout.processes)]
        prefix = self.programs.prefixes[library]
        mpiexec = str(prefix / "bin/mpiexec")
        if library is Library.OPEN_MPI:
            placement = ["core"] if fits else ["none", "--oversubscribe"]
            return [
                *[mpiexec, "--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", "self,sm"],
                *["--bind-to", *placement, *count],
            ]
        if library is Library.INTEL_MPI:
            pinned = f"PROCESSOR_LIST={','.join(map(str, cores()))}"
            return [
                *["env", f"I_MPI_ROOT={prefix}", f"FI_PROVIDER_PATH={prefix}/lib"],
                *["I_MPI_FABRICS=shm", f"I_MPI_PIN_{pinned}" if fits else "I_MPI_PIN=0"],
                *[mpiexec, "-launcher", "fork", "-hosts", "localhost", *count],
            ]
        if library.is_weft and layout.is_even:
            return [str(prefix / "bin/weftrun"), *count, "-t", str(layout.threads)]
        if library is Library.WEFTEXEC:
            mpiexec = str(prefix / "bin/weftexec")
        elif library is not Library.MVAPICH:
            mpiexec = self.programs.site["mpiexec"]
        binding = "none"
        if fits and layout.ranks <= len(cores()):
            free = iter(cores())
            sets = ["+".join(str(next(free)) for _ in range(team)) for team in layout.teams]
            binding = "user:" + ",".join(sets)
        return [mpiexec, "-bind-to", binding, *count]

    def run(
        self,
        library: Library,
        layout: Layout,
        fits: bool,
        settings: dict[str, str],
        command: list[str],
    ) -> str:
        """The job's output. The settings go through `env`, which suits every launcher."""
        settings = {**(BOUND_THREADS if fits else SLEEPING_THREADS), **settings}
        launcher = self._prefix(library, layout, fits)
        return self.run_command([*launcher, *with_environment(settings), *command])

    def for_prebuilt(self, library: Library, ranks: int, fits: bool) -> list[str]:
        """Starts a program that was built for MPICH: Weft with its defaults, a peer bound."""
        prefix = self.programs.prefixes[library]
        if library.is_weft:
            return [str(prefix / "bin/weftexec"), "-n", str(ranks)]
        launcher = self._prefix(library, Layout.even(ranks, 1), fits)
        if library is Library.MPICH:
            return launcher
        # The program's own run path leads to MPICH.
        preload = [f"{prefix}/lib/libmpi{part}.so" for part in ("", "cxx", "fort")]
        if library is Library.INTEL_MPI:
            preload.append(str(self.programs.program(library, "conversions")))
        return [*launcher, *with_environment({"LD_PRELOAD": ":".join(preload)})]

    def run_command(self, command: list[str]) -> str:
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        try:
            job = subprocess.Popen(
                command,
                env={**({} if self.template else LOOPBACK), **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )
        except OSError as error:
            raise JobError(f"cannot start {command[0]}: {error.strerror}") from error
        try:
            output = job.communicate(timeout=self.time_limit)[0]
        except subprocess.TimeoutExpired as late:
            problem = f"over {self.time_limit:g} s: {shlex.join(command)}"
            raise JobError(problem, (late.output or b"").decode(errors="replace")) from None
        finally:
            _stop(job)
        if job.returncode != 0 or "cannot be preloaded" in output:
            raise JobError(f"status {job.returncode}: {shlex.join(command)}", output)
        return output


def _stop(job: "subprocess.Popen[str]") -> None:
    """Asks first, so that the launcher can end the processes that it started."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        if job.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(job.pid, request)
                job.wait(5)
