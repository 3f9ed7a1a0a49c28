"""Builds Wannier90 unchanged, runs cases of its test suite on thread ranks, and checks the results
against the suite's references."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import comparison as compare

# Each uses the modules before it.
SOURCES = """constants io comms utility parameters ws_distance hamiltonian sitesym overlap kmesh
    disentangle wannierise plot transport wannier_prog"""
CASES = {"testw90_example02": "lead", "testw90_example04": "copper", "testw90_example05": "diamond"}
TOLERANCE = 1e-6  # the suite's own, in square angstroms


def build(source: Path) -> str:
    folder = Path(os.environ["WEFT_CACHE"]) / "wannier90" / source.name
    folder.mkdir(parents=True, exist_ok=True)
    weftfort = ["weftfort", "--ranks-as-threads"]
    flags = ["-DMPI", "-w", "-fallow-argument-mismatch", f"-J{folder}"]
    objects = [folder / f"{name}.o" for name in SOURCES.split()]
    for each in objects:
        if not each.exists():
            file = source / "src" / f"{each.stem}.F90"
            compare.output_of([*weftfort, *flags, "-c", str(file), "-o", str(each)])
    program = str(compare.BUILD / "wannier90.x")
    compare.output_of([*weftfort, *map(str, objects), "-llapack", "-lblas", "-o", program])
    return program


def spread_in(log: str) -> float:
    return float(re.findall(r"Final Spread \(Ang\^2\) +Omega Total += +(\S+)", log)[-1])


def main() -> None:
    argparse.ArgumentParser(prog="./dev wannier90", description=__doc__).parse_args()
    fetch = [sys.executable, str(compare.HERE.parents[1] / "tools/fetch_source.py"), "wannier90"]
    source = Path(subprocess.check_output(fetch, text=True).strip())
    program = build(source)
    wrong = False
    for case, seed in CASES.items():
        folder = source / "test-suite/tests" / case
        reference = spread_in((folder / f"benchmark.out.default.inp={seed}.win").read_text())
        for processes, threads in ((1, 4), (2, 2)):
            with tempfile.TemporaryDirectory() as scratch:
                for file in folder.glob(f"{seed}.*"):
                    shutil.copyfile(file, Path(scratch, file.name))
                job = [compare.CONFINE, *compare.on_threads(threads, processes), program, seed]
                compare.output_of(["env", "-C", scratch, *job])
                log = Path(scratch, f"{seed}.wout").read_text()
            spread = spread_in(log)
            holds = abs(spread - reference) <= TOLERANCE and re.search(r"parallel on +4 CPUs", log)
            wrong |= not holds
            print(
                f"{seed} on {processes} × {threads} threads: spread {spread}, "
                f"reference {reference}: {'agrees' if holds else 'WRONG'}",
                flush=True,
            )
    sys.exit(wrong)


if __name__ == "__main__":
    main()
