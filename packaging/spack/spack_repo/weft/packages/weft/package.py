# Spack's own modules are not there to check types against.
# mypy: ignore-errors
from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, resource, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

LIBOMP = "19.1.7"


class Weft(CMakePackage):
    """Makes every OpenMP thread an MPI rank."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("Apache-2.0 WITH LLVM-exception")
    version("main", branch="main")
    variant("fortran", default=True, description="Build weftfort")

    resource(
        name="libomp",
        url=f"https://github.com/llvm/llvm-project/releases/download/llvmorg-{LIBOMP}/"
        f"llvm-project-{LIBOMP}.src.tar.xz",
        sha256="82401fea7b79d0078043f7598b835284d6650a75b93e64b6f761ea7b63097501",
        placement="llvm-source",
    )

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.20:", type="build")
    depends_on("patch", type="build")
    depends_on("python@3.10:", type=("build", "run"))
    depends_on("hwloc")
    depends_on("mpich@5: device=ch4", type=("build", "link", "run"))
    depends_on("mpich+fortran", when="+fortran")
    requires("platform=linux")
    conflicts("%clang@:18")
    conflicts("%gcc@:11")

    def setup_build_environment(self, env) -> None:
        env.set("WEFT_LIBOMP_SOURCE", f"{self.stage.source_path}/llvm-source")
        if self.spec.satisfies("+fortran"):
            env.set("FC", self.compiler.fc)

    def cmake_args(self) -> list[str]:
        return [
            # Weft's wrappers run these later, when Spack's own wrappers no longer work.
            self.define("CMAKE_C_COMPILER", self.compiler.cc),
            self.define("CMAKE_CXX_COMPILER", self.compiler.cxx),
            self.define("WEFT_MPICH_PREFIX", self.spec["mpich"].prefix),
            self.define_from_variant("WEFT_FORTRAN", "fortran"),
        ]
