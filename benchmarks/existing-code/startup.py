"""Measures the start-up and memory of --ranks-as-threads beside processes."""

import argparse
import sys

import comparison as compare


def compare_methods(runs: int) -> None:
    figures = compare.interleave({"": [compare.build("privatization.c", ["-ldl"])]}, runs)[""]
    print("\n| Method | A call that updates a global, ns |\n|---|--:|")
    for method in ("private_image", "thread_local_variables", "pointer_to_rank"):
        print(f"| {method.replace('_', ' ')} | {compare.summary(figures[method])} |")
    print(f"\ndlmopen stops at {figures['dlmopen_ranks'][0]:.0f} ranks")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-ranks", description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 16, 64])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if min(*options.ranks, options.runs) < 1:
        parser.error("the numbers must be 1 or more")

    plain = compare.build("startup.c", [])
    threaded = compare.build("startup.c", [], weft_flags=["--ranks-as-threads"])
    compare.print_heading("Ranks")
    for ranks in options.ranks:
        commands = {
            "processes": [*compare.on_processes(ranks), plain],
            "threads": [*compare.on_threads(ranks), threaded],
        }
        times = compare.interleave(commands, options.runs)
        if any(size != ranks for figures in times.values() for size in figures["ranks"]):
            sys.exit(f"bench-ranks: a job did not have {ranks} ranks")
        # Reading the memory takes time, so it has a run of its own.
        memory = compare.interleave({k: [*v, "memory"] for k, v in commands.items()}, 1)
        compare.print_row(f"{ranks}: launch to exit, s", times, "wall_s")
        compare.print_row(f"{ranks}: MiB per rank (PSS)", memory, "pss_mib", ranks)
    compare_methods(options.runs)


if __name__ == "__main__":
    main()
