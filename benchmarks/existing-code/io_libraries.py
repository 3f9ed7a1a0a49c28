"""Checks that parallel HDF5 and netCDF write the same data from thread ranks as from processes."""

import argparse
import sys
import tempfile
from pathlib import Path

import comparison as compare

DUMPERS = {"data.h5": "h5dump", "modern.nc": "ncdump", "classic.nc": "ncdump"}


def dumps_of(job: list[str], libraries: Path) -> dict[str, str]:
    """Each file that the job writes, as the libraries' own serial tools print it."""
    with tempfile.TemporaryDirectory() as scratch:
        compare.output_of([compare.CONFINE, *job, scratch])
        return {
            name: compare.output_of(["env", "-C", scratch, str(libraries / "bin" / tool), name])
            for name, tool in DUMPERS.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev io-libraries", description=__doc__)
    parser.add_argument("libraries", type=Path, help=argparse.SUPPRESS)
    libraries = parser.parse_args().libraries
    flags = ["-idirafter", f"{libraries}/include", f"-Wl,-rpath,{libraries}/lib"]
    flags += [f"{libraries}/lib/lib{name}.so" for name in ("netcdf", "hdf5")]
    flags.append("-Wl,--allow-shlib-undefined")
    program = compare.build("io_libraries.c", flags)
    expected = dumps_of([*compare.on_processes(4), program], libraries)
    differs = False
    for processes in (1, 2):
        job = [*compare.on_threads(4 // processes, processes), "--ranks-as-threads", program]
        for name, dump in dumps_of(job, libraries).items():
            verdict = "the same data" if dump == expected[name] else "OTHER DATA"
            differs |= dump != expected[name]
            print(f"{name} from {processes} × {4 // processes} threads: {verdict}", flush=True)
    sys.exit(differs)


if __name__ == "__main__":
    main()
