"""Configures lit. docs/development.md lists the substitutions."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lit.formats

if TYPE_CHECKING:
    config: Any = None
    lit_config: Any = None

tests = Path(__file__).resolve().parent
source = tests.parent
build = Path(lit_config.params.get("build", source / "build")).resolve()
if not (build / "test/site.json").exists():
    lit_config.fatal(f"{build} is not configured: run ./dev test, or pass --param build=DIR")
site = json.loads((build / "test/site.json").read_text())

config.name = "Weft"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".test"]
config.excludes = ["Inputs", "support"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")

site["mpiexec"] = shutil.which(site["mpiexec"]) or site["mpiexec"]
programs = [Path(site[name]).parent for name in ("filecheck", "mpiexec", "cc", "cmake")]
config.environment.update(
    PATH=os.pathsep.join(map(str, [build / "bin", *programs, os.environ["PATH"]])),
    LC_ALL="C",
    UCX_NET_DEVICES="lo",
    FI_TCP_IFACE="lo",
    HYDRA_IFACE="lo",
)
inherited = ("HOME", "XDG_CACHE_HOME", "WEFT_CACHE", "WEFT_LIBOMP_SOURCE", "JOB_TIME_LIMIT")
inherited += ("I_MPI_", "FI_PROVIDER_PATH", "QEMU_", "UCX_TLS")
config.environment.update({k: v for k, v in os.environ.items() if k.startswith(inherited)})


def link(library: str) -> list[str]:
    """Flags that link a shared library, and that may stand before the sources."""
    return [library, f"-Wl,-rpath,{Path(library).parent}"]


def quietly(*flags: object) -> list[object]:
    if site["compiler"] == "gcc":
        return ["-Wl,--no-as-needed", *flags]
    return ["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"]


support = f"-I{tests / 'support'}"
mpich_directory = Path(site["mpich_library"]).parent
mpich = quietly(
    f"-isystem{site['mpich_include']}",
    f"-L{mpich_directory}",
    f"-Wl,-rpath,{mpich_directory}",
    f"-l{Path(site['mpich_library']).stem.removeprefix('lib')}",
)
bridge = [
    "-std=c++20",
    f"-I{source / 'mpi-bridge'}",
    f"-I{build / 'mpi-bridge/generated'}",
    f"-isystem{build / 'include'}",
    f"-idirafter{site['hwloc_include']}",
    *link(site["hwloc_library"]),
    "-pthread",
]
if sanitizer := site["sanitize"]:
    bridge.append(f"-fsanitize={sanitizer}")
    config.available_features.add(f"sanitize-{sanitizer}")
    # These test no code of the bridge, or link it without weftcc.
    config.excludes += ["benchmarks", "conformance", "install", "openmp", "plugin", "tools"]
    if sanitizer == "thread":
        # A thread that a rank starts runs Weft's code before ThreadSanitizer knows of it.
        config.excludes.append("ranks-as-threads")
    suppressions = tests / "sanitize/Inputs"
    config.environment.update(
        # Tests ask for more memory than there is, and expect an MPI error.
        ASAN_OPTIONS=f"allocator_may_return_null=1:suppressions={suppressions / 'address.txt'}",
        LSAN_OPTIONS=f"print_suppressions=0:suppressions={suppressions / 'leaks.txt'}",
        TSAN_OPTIONS="allocator_may_return_null=1:halt_on_error=1:ignore_noninstrumented_modules=1:"
        f"suppressions={suppressions / 'thread.txt'}",
        UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1",
        # UCX's memory hooks and signal handlers displace the sanitizer's.
        UCX_MEM_EVENTS="no",
        UCX_HANDLE_ERRORS="none",
    )
confine = tests / "support/confine"
# A test host's network is its own eth0.
on_hosts = [
    "env",
    "-uUCX_NET_DEVICES",
    "-uFI_TCP_IFACE",
    "-uHYDRA_IFACE",
    tests / "support/test-hosts",
]

substitutions: dict[str, list[Any]] = {
    "%weftcc": [build / "bin/weftcc", *quietly(support)],
    "%weftxx": [build / "bin/weft++", *quietly(support)],
    "%weftfort": [build / "bin/weftfort"],
    "%mpicc": [site["cc"], *quietly(support), *mpich],
    "%mpicxx": [site["cxx"], *quietly(support), *mpich],
    "%unitxx": [site["cxx"], support, *bridge, *mpich],
    "%weftrun": [confine, build / "bin/weftrun"],
    "%weftexec": [confine, build / "bin/weftexec"],
    "%mpiexec": [confine, site["mpiexec"]],
    "%run": [confine],
    "%on_hosts": [confine, *on_hosts],
    "%in_layouts": [tests / "support/in-layouts"],
    "%example": [tests / "support/doc-example"],
    "%{cc}": [site["cc"]],
    "%{cxx}": [site["cxx"]],
    "%{mpich_include}": [site["mpich_include"]],
    "%{mpich_lib}": [mpich_directory],
    "%python": [site["python"]],
    "%{build}": [build],
    "%{source}": [source],
}
for name, words in substitutions.items():
    config.substitutions.append((name, shlex.join(map(str, words))))

if site["checked"] == "ON" or sanitizer:
    config.available_features.add("checked")
if (build / "toolchain-path").exists():
    config.available_features.add("dev")
if (build / "benchmarks/simulation").exists():
    config.available_features.add("simulation")
if (source / ".git").exists():
    config.available_features.add("git")
for tool in ("gcc", "ld.lld", "meson", "automake", "man", "perf", "modulecmd", "clangd"):
    if shutil.which(tool, path=config.environment["PATH"]):
        config.available_features.add(tool)
if len(os.sched_getaffinity(0)) >= 2:
    config.available_features.add("two-cpus")
if (Path(site["mpich_include"]) / "ucp").exists():
    config.available_features.add("ucx")
if subprocess.run([*on_hosts, "-n", "1", "true"], capture_output=True, check=False).returncode == 0:
    config.available_features.add("hosts")
else:
    lit_config.note("skipping the tests on several hosts, which need root, namespaces and iproute2")
