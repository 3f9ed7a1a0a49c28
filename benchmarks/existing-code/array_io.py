"""Measures a collective write and read of a 3-D array on thread ranks beside MPICH's processes."""

import argparse
import tempfile

import comparison as compare


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-files", description=__doc__)
    add = parser.add_argument
    add("--ranks", type=int, default=compare.CORES)
    add("--processes", type=int, default=1, help="among which the thread ranks are divided")
    add("--edge", type=int, default=256, help="the array has EDGE^3 doubles")
    add("--rows", type=int, nargs="+", default=[2, 128, 32768], help="doubles in a piece")
    add("--directory", help="where the file is made; by default, among the temporary files")
    add("--runs", type=int, default=3)
    options = parser.parse_args()
    if min(options.ranks, options.processes, options.edge, options.runs, *options.rows) < 1:
        parser.error("the numbers must be 1 or more")
    if options.ranks % options.processes:
        parser.error("--processes must divide --ranks")
    if not max(options.rows) <= options.edge**3 // options.ranks < 2**31:
        parser.error("a rank's part of the array must hold a row, and fewer than 2^31 cells")

    threads = compare.on_threads(options.ranks // options.processes, options.processes)
    jobs = {
        "processes": [*compare.on_processes(options.ranks), compare.build("array_io.c", [])],
        "threads": [*threads, compare.build("array_io.c", [], ["--ranks-as-threads"])],
    }
    compare.print_heading("Piece")
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        for row in options.rows:
            arguments = [f"{scratch}/array", str(options.edge), str(row)]
            commands = {name: [*job, *arguments] for name, job in jobs.items()}
            results = compare.interleave(commands, options.runs)
            for verb in ("write", "read"):
                compare.print_row(f"{8 * row:,} B: {verb}, ms", results, f"{verb}_ms")


if __name__ == "__main__":
    main()
