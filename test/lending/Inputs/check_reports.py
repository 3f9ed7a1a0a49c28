"""Checks the reports of 2 x 2 ranks, of which the odd ones lent to the even ones."""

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
assert names == {rank: f"rank {rank}" for rank in range(4)}, names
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

for busy, lender in ((0, 1), (2, 3)):
    assert stats[busy]["helped_nanoseconds"] == stats[lender]["lending_nanoseconds"] > 0
    assert stats[busy]["borrowed_cores"] == len(row(lender, "loan"))
    assert {each["name"] for each in row(lender, "loan")} == {f"lend to rank {busy}"}
    assert any(each["name"] == "wait in MPI_Sendrecv_replace" for each in row(lender, "wait"))
    teams = row(busy, "region")[1:]
    assert len(teams) == 15
    assert all("reports.c:" in team["name"] for team in teams)
    assert any(team["args"] == {"threads": 2, "borrowed": 1} for team in teams)
