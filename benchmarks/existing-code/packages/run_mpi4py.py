"""Runs modules of mpi4py's test suite, and prints each test that does not pass on this rank."""

import os
import sys
import unittest

if os.environ.get("WITHOUT_NUMPY"):
    sys.modules["numpy"] = None  # type: ignore[assignment]
suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
result = unittest.TestResult()
suite.run(result)
lines = [
    *(
        f"failed {test.id().split()[0]}: {trace.strip().splitlines()[-1][:200]}"
        for test, trace in result.failures + result.errors
    ),
    *(f"skipped {test.id()}: {reason}" for test, reason in result.skipped),
    f"ran {result.testsRun} tests",
]
# Processes mix their lines unless each is written at once.
for line in lines:
    os.write(1, f"{line}\n".encode())
