/* MatMult and KSPSolve on a 27-point stencil. Built with weftcc its ranks are
   threads; with mpicc, which ignores the pragma, they are processes. */

#include "memory.h"

#include <petscksp.h>

enum { Points = 27, Products = 20 };

static void report(const char *name, double value) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    printf("%s %.17g\n", name, value);
}

static double synchronized_time(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

/* The points of a cube of the given edge that neighbor `row`, and itself. */
static PetscInt neighbors(PetscInt edge, PetscInt row, PetscInt *columns) {
  PetscInt count = 0;
  for (int point = 0; point < Points; ++point) {
    const PetscInt x = row % edge + point % 3 - 1;
    const PetscInt y = row / edge % edge + point / 3 % 3 - 1;
    const PetscInt z = row / edge / edge + point / 9 - 1;
    if (PetscMin(x, PetscMin(y, z)) >= 0 && PetscMax(x, PetscMax(y, z)) < edge)
      columns[count++] = (z * edge + y) * edge + x;
  }
  return count;
}

static PetscErrorCode assemble(PetscInt edge, Mat *matrix) {
  PetscInt size = edge * edge * edge, rows = PETSC_DECIDE, end;
  PetscInt columns[Points], *near, *far;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &rows, &size));
  PetscCallMPI(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  const PetscInt first = end - rows;
  PetscCall(PetscCalloc2(rows, &near, rows, &far));
  for (PetscInt row = first; row < end; ++row)
    for (PetscInt i = neighbors(edge, row, columns); i-- > 0;)
      ++(columns[i] >= first && columns[i] < end ? near : far)[row - first];
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, rows, rows, size, size, 0, near, 0,
                         far, matrix));
  PetscCall(PetscFree2(near, far));

  for (PetscInt row = first; row < end; ++row) {
    PetscScalar values[Points];
    const PetscInt count = neighbors(edge, row, columns);
    for (PetscInt i = 0; i < count; ++i)
      values[i] = columns[i] == row ? Points - 1 : -1;
    PetscCall(
        MatSetValues(*matrix, 1, &row, count, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode fill(Vec vector) {
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(vector, &first, &end));
  for (PetscInt row = first; row < end; ++row)
    PetscCall(VecSetValue(vector, row, 1 + row % 7, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(vector));
  PetscCall(VecAssemblyEnd(vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode multiply(Mat matrix, Vec factor, Vec product) {
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(MatMult(matrix, factor, product));
  const double start = synchronized_time();
  for (int i = 0; i < Products; ++i)
    PetscCall(MatMult(matrix, factor, product));
  report("product_ms", (synchronized_time() - start) / Products * 1e3);
  PetscCall(VecNorm(product, NORM_2, &norm));
  report("product_norm", norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode solve(Mat matrix, Vec right_side, Vec exact) {
  KSP solver;
  PC preconditioner;
  Vec solution;
  PetscInt iterations;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(exact, &solution));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(solver));

  const double start = synchronized_time();
  PetscCall(KSPSolve(solver, right_side, solution));
  report("solve_s", synchronized_time() - start);
  report("pss_mib", job_pss());

  PetscCall(KSPGetIterationNumber(solver, &iterations));
  report("iterations", iterations);
  PetscCall(VecNorm(solution, NORM_2, &norm));
  report("solution_norm", norm);
  PetscCall(VecAXPY(solution, -1, exact));
  PetscCall(VecNorm(solution, NORM_INFINITY, &norm));
  report("largest_error", norm);
  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode run(PetscInt edge) {
  Mat matrix;
  Vec exact, right_side;
  int ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  report("ranks", ranks);
  PetscCall(assemble(edge, &matrix));
  PetscCall(MatCreateVecs(matrix, &exact, &right_side));
  PetscCall(fill(exact));
  PetscCall(multiply(matrix, exact, right_side));
  PetscCall(solve(matrix, right_side, exact));
  report("peak_mib", job_memory("status", "VmHWM:"));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&right_side));
  PetscCall(MatDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscInt edge = 128;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-edge", &edge, NULL));
#pragma omp parallel mpi
  PetscCallAbort(PETSC_COMM_WORLD, run(edge));
  PetscCall(PetscFinalize());
}
