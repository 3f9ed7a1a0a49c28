"""Public applications against the peers that can run them, and with lending."""

from collections import defaultdict

from .applications import CP2K, HYBRID, PURE_MPI, measure
from .contenders import ON_PREBUILT, WEFT, YIELDING
from .launch import with_environment
from .programs import Library
from .report import Report
from .results import duration
from .session import Session

CROWDS = (4, 16)  # ranks for each core


def _peers_and_weft(session: Session, ranks: int) -> dict[str, list[str]]:
    fits = ranks <= session.cores
    return {
        each.label: [
            *with_environment(
                {"OMP_NUM_THREADS": "1", **({} if fits else YIELDING.get(each.library, {}))}
            ),
            *session.launcher.for_prebuilt(each.library, ranks, fits),
        ]
        for each in session.among(ON_PREBUILT)
        if fits or each is WEFT or each.library in YIELDING
    }


def against_peers(session: Session, report: Report) -> None:
    if session.launcher.template:
        return
    cores = session.cores
    plan = [
        ("usual", cores, "usual inputs"),
        ("strong-scaling", cores, "strong-scaling inputs"),
        *(("usual", crowd * cores, "more ranks than cores") for crowd in CROWDS),
    ]
    rows = []
    speeds: dict[str, dict[str, float]] = defaultdict(dict)
    for application in PURE_MPI:
        cells = []
        for load, ranks, kind in plan:
            results = measure(session, application, load, ranks, _peers_and_weft(session, ranks))
            peer = results.fastest_but(WEFT.label) if results else None
            if results and peer and (speed := results.ratio(peer, WEFT.label, 0)):
                speeds[kind][f"{application.name}/{ranks}"] = speed.median
                cells.append(f"{speed.median:.2f}× {peer}")
            else:
                cells.append(results.cell(WEFT.label, 0, show=duration) if results else "")
        rows += [[application.name, *cells]] if any(cells) else []
    header = ["Input, ranks", *(f"{load.capitalize()}, {ranks}" for load, ranks, _ in plan)]
    report.table("applications", "Speed under `weftexec` against the fastest peer:", header, rows)
    for kind, each in speeds.items():
        report.summarize(f"Applications, {kind}", each)


def with_lending(session: Session, report: Report) -> None:
    if session.launcher.template:
        return
    cores, launcher = session.cores, session.launcher
    one_process = [launcher.programs.site["mpiexec"], "-n", "1"]
    ways = {
        "processes": [
            "env",
            "OMP_NUM_THREADS=1",
            *launcher.for_prebuilt(Library.MPICH, cores, True),
        ],
        "lending": ["env", "WEFT_LEND=1", *launcher.for_prebuilt(Library.WEFT, cores, True)],
        "one process": ["env", f"OMP_NUM_THREADS={cores}", "OMP_PLACES=cores", *one_process],
    }
    rows = [
        [
            application.name,
            load,
            results.cell("processes", 0, show=duration),
            *(
                str(results.ratio(other, "lending", 0) or "")
                for other in ("processes", "one process")
            ),
        ]
        for application in HYBRID
        # It needs glibc 2.38, so it runs only if --studies names it.
        if application is not CP2K or session.studies
        for load in ("even", "uneven")
        if (results := measure(session, application, load, cores, ways))
    ]
    header = ["Application", "Input", "MPICH's processes", "Over them", "Over one process"]
    report.table("lending-applications", "Speed with lending (quartiles):", header, rows)
