#!/usr/bin/env python3
"""Prints the directory of an upstream source tree, which it downloads if need be.

An archive is checked by hash and unpacked beside its final place, then renamed, so an interrupted
run leaves nothing that a later one would trust. Callers must not write into the directory.
"""

import argparse
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path


class FetchError(Exception):
    pass


def run(command: list[str], directory: Path) -> str:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise FetchError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class DebianPackage:
    """The upstream archive in a Debian source package."""

    package: str
    archive: str
    sha256: str
    suite: str = ""  # if it is not in the machine's own release

    def __str__(self) -> str:
        return f"Debian's source package {self.package}"

    def download(self, scratch: Path) -> Path:
        if not shutil.which("apt-get"):
            raise FetchError("there is no apt-get")
        # Private lists leave the system's own untouched, and need no root.
        parts, lists = scratch / "sources", scratch / "lists"
        parts.mkdir()
        (lists / "partial").mkdir(parents=True)
        apt = Path("/etc/apt")
        for file in [*apt.glob("sources.list"), *apt.glob("sources.list.d/*")]:
            text = file.read_text(errors="replace")
            if re.search(r"/(debian|ubuntu)\b", text):
                text = re.sub(r"(?m)^(Types:).*$", r"\1 deb-src", text)
                (parts / file.name).write_text(re.sub(r"(?m)^deb\s", "deb-src ", text))
        if self.suite:
            texts = "".join(file.read_text() for file in sorted(parts.iterdir()))
            if not (mirror := re.search(r"(?m)^[^#\n]*?(\w+://\S+/debian)/?\s", texts)):
                raise FetchError("apt knows no mirror of Debian")
            shutil.rmtree(parts)
            parts.mkdir()
            # The machine may lack that suite's key, and the archive's hash is checked anyway.
            (parts / "suite.list").write_text(
                f"deb-src [trusted=yes] {mirror[1]} {self.suite} main\n"
            )
        apt_get = [
            "apt-get",
            f"-oDir::Etc::SourceParts={parts}",
            "-oDir::Etc::SourceList=/dev/null",
            f"-oDir::State::Lists={lists}",
            "-oDir::Cache::pkgcache=",
            "-oDir::Cache::srcpkgcache=",
        ]
        run([*apt_get, "update"], scratch)
        only = ["--download-only", "--only-source", "--tar-only"]
        run([*apt_get, "source", *only, self.package], scratch)
        if not (scratch / self.archive).exists():
            raise FetchError(f"this release of the package has no {self.archive}")
        return scratch / self.archive


@dataclass(frozen=True)
class PythonPackage:
    """A source distribution from the index that pip is set to use."""

    requirement: str
    sha256: str

    def __str__(self) -> str:
        return f"the Python source package {self.requirement}"

    def download(self, scratch: Path) -> Path:
        # pip runs the package's setup.py, so it must check the hash first.
        (scratch / "pinned.txt").write_text(f"{self.requirement} --hash=sha256:{self.sha256}\n")
        name = self.requirement.partition("==")[0]
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}"]
        run([*pip, "--requirement=pinned.txt"], scratch)
        return next(scratch.glob("*.tar.gz"))


@dataclass(frozen=True)
class Url:
    address: str
    sha256: str

    def __str__(self) -> str:
        return self.address

    def download(self, scratch: Path) -> Path:
        archive = scratch / self.address.rpartition("/")[2]
        with urllib.request.urlopen(self.address, timeout=60) as reply, archive.open("wb") as file:
            shutil.copyfileobj(reply, file)
        return archive


@dataclass(frozen=True)
class Source:
    version: str
    variable: str  # names a directory to use instead
    landmark: str  # a file that the tree must hold
    origins: tuple[DebianPackage | PythonPackage | Url, ...]  # tried in order
    folders: tuple[str, ...] = ()  # what to unpack; all if empty


def libomp(version: str, *origins: DebianPackage | Url) -> Source:
    landmark = "openmp/runtime/src/kmp.h"
    return Source(version, "WEFT_LIBOMP_SOURCE", landmark, origins, ("openmp", "cmake"))


MPICH_4 = DebianPackage(
    "mpich",
    "mpich_4.0.2.orig.tar.xz",
    "b27039f964afeb6b8a3e009c56b441cbe368c26d6d6476ad3bb7190996875860",
)

SOURCES = {
    "libomp": libomp(
        "19.1.7",
        DebianPackage(
            "llvm-toolchain-19",
            "llvm-toolchain-19_19.1.7.orig.tar.xz",
            "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce",
        ),
        Url(
            "https://github.com/llvm/llvm-project/releases/download/llvmorg-19.1.7/"
            "llvm-project-19.1.7.src.tar.xz",
            "82401fea7b79d0078043f7598b835284d6650a75b93e64b6f761ea7b63097501",
        ),
    ),
    "libomp21": libomp(
        "21.1.8",
        DebianPackage(
            "llvm-toolchain-21",
            "llvm-toolchain-21_21.1.8.orig.tar.xz",
            "d983d6b6ffce1d413a1910a9fd00f794bb99a5ae4c4e7d23d18a99254640f4eb",
            "trixie-backports",
        ),
    ),
    "libomp22": libomp(
        "22.1.8",
        DebianPackage(
            "llvm-toolchain-22",
            "llvm-toolchain-22_22.1.8.orig.tar.xz",
            "b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe",
            "trixie",
        ),
    ),
    "libfabric": Source(
        version="2.1.0",
        variable="WEFT_LIBFABRIC_SOURCE",
        landmark="include/rdma/fabric.h",
        folders=("include",),
        origins=(
            DebianPackage(
                "libfabric",
                "libfabric_2.1.0.orig.tar.xz",
                "1a66369772d5bb151737214af1c478993e969cf298e8f9ed369e7a2ab8d8c6df",
                "trixie",
            ),
        ),
    ),
    "mpich-headers": Source(
        version="4.0.2",
        variable="WEFT_MPICH_SOURCE",
        landmark="src/include/mpi_proto.h",
        folders=("src/include", "src/mpi/romio/include"),
        origins=(MPICH_4,),
    ),
    "mpich-tests": Source(
        version="4.0.2",
        variable="WEFT_MPICH_TESTS_SOURCE",
        landmark="test/mpi/include/mpitest.h",
        folders=("test",),
        origins=(MPICH_4,),
    ),
    "mpi4py": Source(
        version="4.1.2",
        variable="WEFT_MPI4PY_SOURCE",
        landmark="test/test_comm.py",
        folders=("test",),
        origins=(
            PythonPackage(
                "mpi4py==4.1.2",
                "56860286dc45f20e8821e93cb06669e30462348bf866f685553fa4b712d58d02",
            ),
        ),
    ),
    "relacy": Source(
        version="20191025",
        variable="WEFT_RELACY_SOURCE",
        landmark="relacy/relacy.hpp",
        folders=("relacy",),
        origins=(
            DebianPackage(
                "relacy",
                "relacy_0.0+git20191025.acc09bb.orig.tar.xz",
                "5ec12eaf002783b8fe01fd15dcff018b092bbd2e5ecb764d511d93325182ecc5",
            ),
        ),
    ),
    "wannier90": Source(
        version="3.1.0",
        variable="WEFT_WANNIER90_SOURCE",
        landmark="src/wannier_prog.F90",
        folders=("src", "test-suite"),
        origins=(
            DebianPackage(
                "wannier90",
                "wannier90_3.1.0+ds.orig.tar.xz",
                "e88ea05bd463cf01cb68cb7511d43092756f735aaf5c3f0c28a5e8cf93c16646",
            ),
        ),
    ),
    "petsc": Source(
        version="3.24.6",
        variable="WEFT_PETSC_SOURCE",
        landmark="include/petscksp.h",
        origins=(
            PythonPackage(
                "petsc==3.24.6",
                "d6ad14652996b0e0d3da51068eec902118057f275de867e8cf258ffd64d90a7d",
            ),
        ),
    ),
}


def cache_directory() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("WEFT_CACHE") or caches / "weft").resolve()


def check_hash(archive: Path, expected: str) -> None:
    digest = hashlib.sha256()
    with archive.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    if digest.hexdigest() != expected:
        raise FetchError(f"{archive.name} has SHA-256 {digest.hexdigest()}, not {expected}")


def unpack(archive: Path, source: Source, tree: Path) -> None:
    tree.mkdir()
    tar = ["tar", "-xf", str(archive), "--strip-components=1", "--no-same-owner"]
    if source.folders:
        tar += ["--wildcards", "--no-wildcards-match-slash"]
        tar += [f"*/{folder}" for folder in source.folders]
    run(tar, tree)
    if not (tree / source.landmark).exists():
        raise FetchError(f"{archive.name} has no {source.landmark}")


def download(name: str, source: Source, tree: Path) -> None:
    scratch = tree.with_name(f"{tree.name}.partial")
    failures = []
    for origin in source.origins:
        print(f"Downloading {name} {source.version} from {origin}", file=sys.stderr)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            archive = origin.download(scratch)
            check_hash(archive, origin.sha256)
            unpack(archive, source, scratch / "tree")
            (scratch / "tree").rename(tree)
            return
        except (FetchError, OSError) as error:
            failures.append(f"\n  {origin}: {error}")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    raise FetchError(
        f"cannot get {name} {source.version}:{''.join(failures)}\n"
        f"Set {source.variable} to a directory that holds {source.landmark}."
    )


def fetch(name: str, source: Source) -> Path:
    if named := os.environ.get(source.variable):
        if not (Path(named) / source.landmark).exists():
            raise FetchError(f"{source.variable}={named} does not hold {source.landmark}")
        return Path(named).resolve()
    tree = cache_directory() / "sources" / f"{name}-{source.version}"
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        with tree.with_name(f"{tree.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not tree.exists():
                download(name, source, tree)
    return tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SOURCES)
    name = parser.parse_args().name
    try:
        print(fetch(name, SOURCES[name]))
    except (FetchError, OSError) as error:
        sys.exit(f"fetch_source: {error}")


if __name__ == "__main__":
    main()
