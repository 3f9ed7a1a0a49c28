"""Runs one test in one layout, judges it by the suite's rules, and keeps the result."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from programs import BuildError, Programs
from testlists import Test

BASELINE = "processes"
THREAD_LAYOUTS = ("threads", "hybrid")
CONFINE = Path(__file__).resolve().parent.parent / "support/confine"
ON_HOSTS = (str(CONFINE.with_name("test-hosts")), "-n", "2")
LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "HYDRA_IFACE": "lo"}
# What passes with one value of these says nothing about another.
NETWORK_SETTINGS = ("MPIR_CVAR_CH4_NETMOD", "WEFT_NETWORK", "FI_PROVIDER", "UCX_TLS")
# MPICH only spins by default, and most tests have more ranks than a small machine has cores.
YIELDING = {
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "8",
}


@dataclass(frozen=True)
class Result:
    verdict: str  # "passed", or how it failed
    seconds: float
    output: str
    version: str  # of the libraries under test

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"


def judge(test: Test, status: int, output: str) -> str:
    if "confine: stopped after" in output:
        return "timed out"
    if test.must_abort:
        return "passed" if status != 0 else "did not abort"
    if status != 0:
        return f"status {status}"
    output = re.sub(r"(?m)^weft: note: each rank is an ordinary process.*\n", "", output)
    return "passed" if re.fullmatch(r"( *No [Ee]rrors *\n)+", output) else "wrong output"


class Jobs:
    def __init__(
        self, programs: Programs, time_limit: int | None, on_hosts: bool, at_once: int
    ) -> None:
        self.programs, self.time_limit, self.on_hosts = programs, time_limit, on_hosts
        self.at_once = at_once
        settings = [f"{name}={os.environ[name]}" for name in NETWORK_SETTINGS if name in os.environ]
        results = "-".join(["results", *(["hosts"] if on_hosts else []), *settings])
        self.folders = {BASELINE: programs.cache / results} | dict.fromkeys(
            THREAD_LAYOUTS, programs.build / "conformance" / results
        )
        product = hashlib.sha256()
        for library in sorted(programs.build.glob("lib/lib*.so")):
            product.update(library.read_bytes())
        self.versions = {BASELINE: "MPICH"} | dict.fromkeys(THREAD_LAYOUTS, product.hexdigest())

    def result_file(self, test: Test, layout: str) -> Path:
        if layout == "hybrid" and test.ranks == 1:
            layout = "threads"
        digest = hashlib.sha256(test.name.encode()).hexdigest()[:8]
        return self.folders[layout] / layout / f"{test.path}-{test.ranks}-{digest}.json"

    def last_result(self, test: Test, layout: str) -> Result | None:
        file = self.result_file(test, layout)
        return Result(**json.loads(file.read_text())) if file.exists() else None

    def command(self, test: Test, layout: str) -> list[str]:
        mpiexec = self.programs.site["mpiexec"]
        if layout == BASELINE:
            return [mpiexec, "-n", str(test.ranks), str(self.programs.plain(test)), *test.arguments]
        program = [str(self.programs.threaded(test)), *test.arguments]
        processes = 1 if layout == "threads" else min(2, test.ranks)
        threads, extra = divmod(test.ranks, processes)
        weftrun = str(self.programs.build / "bin/weftrun")
        if not extra:
            return [weftrun, "-n", str(processes), "-t", str(threads), *program]
        first, second = (
            ["-n", "1", "-t", str(count), *program] for count in (threads + 1, threads)
        )
        return [weftrun, *first, ":", *second]

    def execute(self, test: Test, layout: str) -> Result:
        try:
            command = self.command(test, layout)
        except BuildError as error:
            return Result("did not build", 0, str(error), self.versions[layout])
        environment = {**os.environ, **(YIELDING if layout == BASELINE else {})}
        if self.on_hosts and layout != "threads":
            share = (test.ranks + 1) // 2 if layout == BASELINE else 1
            where = ["-hosts", f"h1:{share},h2:{share}"]
            # The hosts have the same cores, and each would bind its process to the first. MPICH's
            # launcher cannot spawn under that option.
            if test.directory != "spawn":
                where += ["-bind-to", "none"]
            command = [*ON_HOSTS, command[0], *where, *command[1:]]
        else:
            environment |= LOOPBACK
        if test.directory == "spawn":  # with all transports, an address does not fit a port's name
            environment |= {"UCX_TLS": "tcp,self", "UCX_LOG_LEVEL": "error"}
        environment.update(setting.split("=", 1) for setting in test.environment)
        environment["JOB_TIME_LIMIT"] = str(self.time_limit or test.time_limit * self.at_once)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            if test.directory == "spawn":  # it starts copies of itself from here
                build = self.programs.plain if layout == BASELINE else self.programs.threaded
                Path(scratch, test.program).symlink_to(build(test))
            done = subprocess.run(
                [CONFINE, *command],
                cwd=scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
        seconds = time.monotonic() - started
        output = done.stdout.decode(errors="replace")
        transcript = f"$ {' '.join(command)}\n{output[:4000]}"
        verdict = judge(test, done.returncode, output)
        return Result(verdict, seconds, transcript, self.versions[layout])

    def run(self, test: Test, layout: str) -> Result:
        result = self.execute(test, layout)
        if layout == BASELINE and self.time_limit and result.verdict == "timed out":
            return result  # it may pass within its own limit, so it must excuse nothing
        file = self.result_file(test, layout)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.urandom(4).hex()}")
        partial.write_text(json.dumps(asdict(result)))
        partial.rename(file)
        return result
