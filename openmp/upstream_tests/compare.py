"""Runs libomp's own tests on the unpatched library and on the fork, and compares what passes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Some of the tests depend on timing. Only those whose results differ are run again.
RETRIES = 2


class Suite:
    """Upstream's lit suite, which loads libomp from a directory of its own."""

    def __init__(self, build: Path, lit_arguments: list[str]) -> None:
        self.directory = build / "upstream-tests"
        self.lit_arguments = lit_arguments
        self.library = self.directory / "library/libomp.so"
        shutil.rmtree(self.directory, ignore_errors=True)
        self.library.parent.mkdir(parents=True)
        store = self.directory / "programs"
        store.mkdir()

        site = (build / "stock/build/runtime/test/lit.site.cfg").read_text()
        settings, load = site.rsplit("lit_config.load_config", 1)
        names = {
            "DIRECTORY": self.directory,
            "LIBRARY_DIRECTORY": self.library.parent,
            "COMPILE_ONCE": f"{HERE / 'compile-once'} {store}",
            "UPSTREAM_CONFIG": load.split('"')[1],
        }
        settings += "".join(f"{name} = {str(value)!r}\n" for name, value in names.items())
        overrides = (HERE / "overrides.cfg").read_text()
        (self.directory / "lit.site.cfg").write_text(settings + overrides)

    def run(self, library: Path, only: set[str] | None = None) -> dict[str, bool]:
        """Tells for each test that this machine can run whether it passed."""
        shutil.copy(library, self.library)
        report = self.directory / "report.json"
        report.unlink(missing_ok=True)
        command = ["lit", "--quiet", f"--output={report}", *self.lit_arguments]
        if only:
            command.append("--filter=" + "|".join(re.escape(name) + "$" for name in only))
        subprocess.run([*command, str(self.directory)], check=False, stdout=subprocess.DEVNULL)
        if not report.exists():
            sys.exit("test-libomp: lit ran no tests")
        return {
            test["name"]: test["code"] in ("PASS", "XFAIL")
            for test in json.loads(report.read_text())["tests"]
            if test["code"] not in ("UNSUPPORTED", "EXCLUDED")
        }


def main(build: Path, lit_arguments: list[str]) -> int:
    suite = Suite(build, lit_arguments)
    libraries = {"unpatched": build / "stock/lib/libomp.so", "fork": build / "lib/libomp.so"}
    passed: dict[str, set[str]] = {}
    for name, library in libraries.items():
        results = suite.run(library)
        passed[name] = {test for test, good in results.items() if good}
        print(f"{name}: {len(passed[name])} of {len(results)} passed", flush=True)

    for name, other in [("fork", "unpatched"), ("unpatched", "fork")] * RETRIES:
        if missing := passed[other] - passed[name]:
            print(f"again on the {name} library: {', '.join(sorted(missing))}", flush=True)
            passed[name] |= {t for t, good in suite.run(libraries[name], missing).items() if good}

    for test in sorted(results.keys() - passed["fork"] - passed["unpatched"]):
        print(f"fails on both: {test}")
    differing = passed["fork"] ^ passed["unpatched"]
    for test in sorted(differing):
        print(f"{'passes' if test in passed['fork'] else 'FAILS'} only on the fork: {test}")
    print(f"{len(passed['fork'] & passed['unpatched'])} pass on both, {len(differing)} differ")
    return 1 if differing or not passed["fork"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
