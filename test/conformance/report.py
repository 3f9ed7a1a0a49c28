"""Prints the conformance table, and the tests that pass as processes but not on threads."""

from jobs import BASELINE, THREAD_LAYOUTS, Jobs
from testlists import DIRECTORIES, Test


def report(jobs: Jobs, tests: list[Test], layouts: list[str]) -> bool:
    """Returns whether every test that passes as processes passes in these layouts too."""
    layouts = [layout for layout in THREAD_LAYOUTS if layout in layouts]
    results = {(t, name): jobs.last_result(t, name) for t in tests for name in (BASELINE, *layouts)}

    def passing(among: list[Test], *names: str) -> list[Test]:
        return [t for t in among if all((r := results[t, name]) and r.passed for name in names)]

    def counted(among: list[Test]) -> list[Test]:
        """A test without a baseline counts, so that leaving the baseline out hides nothing."""
        return [t for t in among if not (r := results[t, BASELINE]) or r.passed]

    acceptable = True
    print("\n| Directory | Tests | Processes | 1 × n threads | 2 × n/2 threads | Both |")
    print("|---|--:|--:|--:|--:|--:|")
    groups = {name: [t for t in tests if t.directory == name] for name in DIRECTORIES}
    for name, group in {**groups, "all": tests}.items():
        if not group:
            continue
        due = counted(group)
        share = len(passing(due, *layouts)) / len(due) if due else 0
        cells = [name, len(group), len(passing(group, BASELINE))]
        cells += [len(passing(due, each)) if each in layouts else "" for each in THREAD_LAYOUTS]
        cells += [f"{share:.1%}" if layouts else ""]
        print("|", " | ".join(map(str, cells)), "|")

    print()
    for test in tests:
        if (baseline := results[test, BASELINE]) and not baseline.passed:
            print(f"fails on MPICH itself: {test.name} ({baseline.verdict})")
    for test in counted(tests):
        for layout in layouts:
            result = results[test, layout]
            if not result or not result.passed:
                acceptable = False
                verdict = result.verdict if result else "not run"
                print(f"fails as {layout}: {test.name} ({verdict})")
    current = jobs.versions
    older = sum(1 for (_, name), r in results.items() if r and r.version != current[name])
    if older:
        print(f"{older} of these results are from earlier builds of Weft")
    return acceptable
