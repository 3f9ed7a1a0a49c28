"""Runs modules of mpi4py's test suite, and prints each test that does not pass on this rank."""

import sys
import unittest

suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
result = unittest.TestResult()
suite.run(result)
for test, trace in result.failures + result.errors:
    print(f"failed {test.id().split()[0]}: {trace.strip().splitlines()[-1][:200]}")
for test, reason in result.skipped:
    print(f"skipped {test.id()}: {reason}")
print(f"ran {result.testsRun}: tests")
