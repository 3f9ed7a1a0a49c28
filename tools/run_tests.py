"""Runs lit on a build directory and ends with the line `N passed, N failed`."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "test"


def names_tests(argument: str) -> bool:
    path = Path(argument).resolve()
    return path.is_relative_to(TESTS) or argument.startswith("test/")


def main(build: str, *arguments: str) -> int:
    paths = [] if any(map(names_tests, arguments)) else [str(TESTS)]
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        lit = ["lit", "--verbose", f"--param=build={build}", f"--output={report}"]
        status = subprocess.call([*lit, *arguments, *paths])
        if not report.exists():
            return status
        codes = Counter(test["code"] for test in json.loads(report.read_text())["tests"])
    passed = codes.pop("PASS", 0) + codes.pop("XFAIL", 0)
    skipped = codes.pop("UNSUPPORTED", 0) + codes.pop("SKIPPED", 0)
    del codes["EXCLUDED"]
    failed = sum(codes.values())
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
