"""Runs PETSc on threads beside processes, and checks that the results agree."""

import argparse
import math
import sys

import comparison as compare

ROWS = {
    "product_ms": "`MatMult`, ms",
    "solve_s": "`KSPSolve`, s",
    "peak_mib": "Peak resident memory, MiB",
    "pss_mib": "Memory after the solve (PSS), MiB",
}


def check(results: dict[str, compare.Figures]) -> None:
    expected = results["processes"]
    for name, figures in results.items():
        # Sums may be taken in another order, so the last digits may differ.
        for figure in ("ranks", "product_norm", "iterations", "solution_norm"):
            for value in figures[figure]:
                if not math.isclose(value, expected[figure][0], rel_tol=1e-9):
                    sys.exit(f"petsc: {figure} is {value} on {name}, not {expected[figure][0]}")
        if not all(error < 1e-4 for error in figures["largest_error"]):
            sys.exit(f"petsc: the solution on {name} is off by {max(figures['largest_error'])}")
    print(
        f"Threads and processes agree: |Ax| = {expected['product_norm'][0]:.10g}, "
        f"{expected['iterations'][0]:.0f} iterations, |x| = {expected['solution_norm'][0]:.10g}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev petsc", description=__doc__)
    parser.add_argument("--edge", type=int, default=128, help="of the cube (default 128)")
    parser.add_argument("--ranks", type=int, default=compare.CORES, help="default: all cores")
    parser.add_argument("--processes", type=int, default=1, help="that hold the threads")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("petsc_options", nargs="*", help="after --, such as -pc_type bjacobi")
    options = parser.parse_args()
    if min(options.edge, options.ranks, options.processes, options.runs) < 1:
        parser.error("the numbers must be 1 or more")
    if options.ranks % options.processes:
        parser.error("--processes must divide --ranks")

    tree = compare.output_of([str(compare.HERE / "build-petsc")]).strip()
    library = f"{tree}/threadsafe/lib"
    flags = [f"-I{tree}/include", f"-I{tree}/threadsafe/include"]
    flags += [f"-L{library}", f"-Wl,-rpath,{library}", "-lpetsc", "-lm"]
    # Under a sysroot the linker cannot find the libraries that PETSc itself was linked with.
    flags += ["-Wl,--allow-shlib-undefined"]
    arguments = ["-edge", str(options.edge), *options.petsc_options]
    weftrun = compare.on_threads(options.ranks // options.processes, options.processes)
    commands = {
        "processes": [*compare.on_processes(options.ranks), compare.build("petsc.c", flags)],
        "threads": [*weftrun, compare.build("petsc.c", flags, weft_flags=[])],
    }
    results = compare.interleave({k: v + arguments for k, v in commands.items()}, options.runs)
    check(results)
    compare.print_heading(f"{options.edge}³ points, {options.ranks} ranks")
    for figure, title in ROWS.items():
        compare.print_row(title, results, figure)


if __name__ == "__main__":
    main()
