"""Checks the reports of two processes, of which the second lent to the first."""

import json
import math
import sys
from pathlib import Path

lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
stats = {line["rank"]: line for line in map(json.loads, lines)}
events = json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))["traceEvents"]


def row(rank, category):
    return [each for each in events if each["tid"] == rank and each.get("cat") == category]


def check_nesting(spans):
    ends = []
    for start, length in sorted((round(1000 * s["ts"]), -round(1000 * s["dur"])) for s in spans):
        ends = [end for end in ends if end > start]
        assert all(start - length <= end for end in ends), start
        ends.append(start - length)


names = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
assert names == {rank: f"rank {rank}" for rank in range(2)}, names
assert len({line["load_balance"] for line in stats.values()}) == 1
for rank, line in stats.items():
    check_nesting([each for each in events if each["tid"] == rank and each["ph"] == "X"])
    region = row(rank, "region")[0]
    assert region["name"] == 'region at "odd\\\n\ufffd\ufffd\ufffd näme', region
    spent = sum(line[f"{what}_nanoseconds"] for what in ("computing", "waiting", "lending"))
    assert math.isclose(spent, 1000 * region["dur"], rel_tol=1e-6), (spent, region)
    messages = {each["name"]: each["args"] for each in row(rank, "message")}
    assert messages == {
        "send": {"to": rank ^ 1, "tag": 42, "bytes": 4},
        "receive": {"from": rank ^ 1, "tag": 42, "bytes": 4},
    }, messages

assert stats[0]["helped_nanoseconds"] > 0
assert stats[1]["lending_nanoseconds"] > 0
assert 0 < stats[0]["borrowed_cores"] <= len(row(1, "loan"))
assert {each["name"] for each in row(1, "loan")} == {"lend to rank 0"}
assert any(each["name"] == "wait in MPI_Sendrecv_replace" for each in row(1, "wait"))
teams = row(0, "region")[1:]
assert len(teams) == 15
assert all("reports.c:" in team["name"] for team in teams)
assert any(team["args"] == {"threads": 2, "borrowed": 1} for team in teams)
