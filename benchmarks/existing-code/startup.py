"""Measures the start-up, memory and calls of unchanged programs on Weft beside MPICH."""

import argparse
import sys

import comparison as compare


def compare_calls(runs: int) -> None:
    prebuilt = compare.build("call_cost.c", [])
    recompiled = compare.build("call_cost.c", [], weft_flags=["--ranks-as-threads"])
    commands = {
        "prebuilt": [*compare.on_threads(2), "--ranks-as-threads", prebuilt],
        "recompiled": [*compare.on_threads(2), recompiled],
    }
    results = compare.interleave(commands, runs)
    print("\n| Call | Prebuilt, ns | Recompiled, ns |\n|---|--:|--:|")
    for call in ("MPI_Comm_rank", "MPI_Sendrecv"):
        print(
            f"| {call} | {' | '.join(compare.summary(results[each][call]) for each in commands)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-ranks", description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 16, 64])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--network", action="store_true", help="as if each rank had its own host")
    options = parser.parse_args()
    if min(*options.ranks, options.runs) < 1:
        parser.error("the numbers must be 1 or more")

    plain = compare.build("startup.c", [])
    # Makes every other process count as remote.
    placement = ["env", "MPIR_CVAR_NOLOCAL=1"] if options.network else []
    compare.print_heading("Ranks")
    for ranks in options.ranks:
        commands = {
            "processes": [*placement, *compare.on_processes(ranks), plain],
            "threads": [*placement, "weftexec", "-n", str(ranks), plain],
        }
        times = compare.interleave(commands, options.runs)
        if any(size != ranks for figures in times.values() for size in figures["ranks"]):
            sys.exit(f"bench-ranks: a job did not have {ranks} ranks")
        # Reading the memory takes time, so it has a run of its own.
        memory = compare.interleave({k: [*v, "memory"] for k, v in commands.items()}, 1)
        compare.print_row(f"{ranks}: launch to exit, s", times, "wall_s")
        compare.print_row(f"{ranks}: MiB per rank (PSS)", memory, "pss_mib", ranks)
    compare_calls(options.runs)


if __name__ == "__main__":
    main()
