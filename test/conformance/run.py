#!/usr/bin/env python3
"""Runs MPICH's test suite on processes and on threads. See docs/conformance.md."""

import argparse
import hashlib
import itertools
import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from jobs import BASELINE, THREAD_LAYOUTS, Jobs, Result
from programs import CONFIGURATION, Programs
from report import report
from testlists import Test, read_tests

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    add = parser.add_argument
    add("tests", nargs="*", help="coll, coll/allred, 'coll/allred 7' or 'rma/lock*'; default all")
    add("--layout", action="append", choices=(BASELINE, *THREAD_LAYOUTS), help="default all")
    add("--quick", action="store_true", help="the subset in quick.txt, on threads only")
    add("--all-datatypes", action="store_true", help="every DTPools variant, at full length")
    add("--time-limit", type=int, metavar="SECONDS", help="instead of each test's own")
    at_once = max(2, len(os.sched_getaffinity(0)) // 4)
    add("--jobs", "-j", type=int, default=at_once, help=f"tests at a time; default {at_once}")
    add("--hosts", action="store_true", help="run `hybrid` and the baseline on two test hosts")
    add("--verbose", action="store_true", help="a line for each test that passes, too")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--again", action="store_true", help="run even what has a result from this build")
    add("--failed", action="store_true", help="run only what has not passed, with any build")
    add("--report", action="store_true", help="run nothing; show the kept results")
    return parser.parse_args()


def select(tests: list[Test], patterns: list[str]) -> list[Test]:
    def matches(test: Test, pattern: str) -> bool:
        names = (test.directory, test.path, test.program, f"{test.path} {test.ranks}", test.name)
        return any(fnmatch(name, pattern) for name in names)

    for pattern in patterns:
        if not any(matches(test, pattern) for test in tests):
            sys.exit(f"conformance: no test matches '{pattern}'")
    return [test for test in tests if not patterns or any(matches(test, p) for p in patterns)]


def fits_in_memory(test: Test) -> bool:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    if test.gigabytes > memory / 2:
        print(f"left out for lack of memory: {test.name}")
    return test.gigabytes <= memory / 2


def is_due(options: argparse.Namespace, last: Result | None, version: str) -> bool:
    if last is None or options.again:
        return True
    return not last.passed if options.failed else last.version != version


def run_tests(jobs: Jobs, tests: list[Test], options: argparse.Namespace) -> None:
    def run_job(index: int, test: Test, layout: str) -> Result:
        result = jobs.run(test, layout)
        line = f"[{index}/{len(tests)}] {layout}: {test.name}: {result.verdict}"
        if not result.passed:
            print(f"{line}\n{textwrap.indent(result.output[:1500], '    ')}", flush=True)
        elif options.verbose or sys.stdout.isatty():
            print(f"{line} in {result.seconds:.1f} s", flush=True)
        return result

    def run_test(index: int, test: Test) -> None:
        for layout in (BASELINE, *THREAD_LAYOUTS):
            last = jobs.last_result(test, layout)
            if layout in options.layout and is_due(options, last, jobs.versions[layout]):
                last = run_job(index, test, layout)
            if not last or last.passed:
                continue
            if layout == BASELINE:
                break
            # Only the baseline shows whether the test is lost.
            if BASELINE not in options.layout and not jobs.last_result(test, BASELINE):
                run_job(index, test, BASELINE)

    with ThreadPoolExecutor(jobs.at_once) as pool:
        list(pool.map(run_test, itertools.count(1), tests))


def prepare(build: Path) -> Programs:
    fetch = [sys.executable, str(SOURCE / "tools/fetch_source.py"), "mpich-tests"]
    fetched = subprocess.run(fetch, stdout=subprocess.PIPE, text=True, check=False)
    if fetched.returncode != 0:
        sys.exit(fetched.returncode)
    tree = Path(fetched.stdout.strip())
    site = json.loads((build / "test/site.json").read_text())
    # Objects and baseline results outlive Weft's builds, but not the MPICH or suite they came from.
    mpich = Path(site["mpich_library"]).resolve()
    origin = f"{tree} {mpich} {mpich.stat().st_size} {CONFIGURATION}"
    key = hashlib.sha256(origin.encode()).hexdigest()[:12]
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("WEFT_CACHE") or caches / "weft") / "conformance" / key
    cache.mkdir(parents=True, exist_ok=True)
    return Programs(tree / "test/mpi", cache, build, site)


def main() -> None:
    options = parse_arguments()
    options.layout = options.layout or [*([] if options.quick else [BASELINE]), *THREAD_LAYOUTS]
    programs = prepare(options.build.resolve())
    tests = read_tests(programs.suite, options.all_datatypes, bool(programs.site["fortran"]))
    if options.quick:
        patterns = (HERE / "quick.txt").read_text().splitlines()
        present = {test.directory for test in tests}
        tests = select(tests, [each for each in patterns if each.partition("/")[0] in present])
    tests = list(filter(fits_in_memory, select(tests, options.tests)))
    jobs = Jobs(programs, options.time_limit, options.hosts, options.jobs)
    if not options.report:
        run_tests(jobs, tests, options)
    sys.exit(0 if report(jobs, tests, options.layout) else 1)


if __name__ == "__main__":
    main()
