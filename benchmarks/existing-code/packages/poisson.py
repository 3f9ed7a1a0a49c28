"""FEniCSx: solves -Δu = -6 on the unit square, where u = 1 + x² + 2y² on the boundary."""

import importlib
import sys
from typing import Any

import numpy as np

MPI: Any = importlib.import_module("mpi4py.MPI")
dolfinx: Any = importlib.import_module("dolfinx")
petsc: Any = importlib.import_module("dolfinx.fem.petsc")
ufl: Any = importlib.import_module("ufl")
fem, world = dolfinx.fem, MPI.COMM_WORLD
compiled = {"cache_dir": sys.argv[1]}

mesh = dolfinx.mesh.create_unit_square(world, 32, 32)
space = fem.functionspace(mesh, ("Lagrange", 1))
exact = fem.Function(space)
exact.interpolate(lambda x: 1 + x[0] ** 2 + 2 * x[1] ** 2)
mesh.topology.create_connectivity(1, 2)
boundary = fem.locate_dofs_topological(space, 1, dolfinx.mesh.exterior_facet_indices(mesh.topology))

u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
solution = petsc.LinearProblem(
    ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx,
    -6 * v * ufl.dx,
    bcs=[fem.dirichletbc(exact, boundary)],
    petsc_options_prefix="poisson_",
    petsc_options={"ksp_type": "cg", "ksp_rtol": 1e-13},
    jit_options=compiled,
).solve()

# Linear elements on this mesh are exact at the vertices.
error = world.allreduce(np.max(np.abs(solution.x.array - exact.x.array)), MPI.MAX)
integral = world.allreduce(fem.assemble_scalar(fem.form(solution * ufl.dx, jit_options=compiled)))
if world.rank == 0:
    print(f"{world.size} ranks, {space.dofmap.index_map.size_global} unknowns")
    print(f"integral {integral:.9f}")
sys.exit(0 if error < 1e-9 else f"the error is {error}")
