/* Solves a 1-D Laplacian with PETSc's conjugate gradients. */

#include <petscksp.h>

int main(int argc, char **argv) {
  const PetscInt size = 400;
  PetscInt first, end, iterations;
  PetscReal norm;
  Mat matrix;
  Vec solution, load;
  KSP solver;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, size,
                         size, 3, NULL, 1, NULL, &matrix));
  PetscCall(MatGetOwnershipRange(matrix, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    const PetscInt columns[] = {row - 1, row, row + 1 < size ? row + 1 : -1};
    const PetscScalar values[] = {-1, 2.01, -1};
    PetscCall(MatSetValues(matrix, 1, &row, 3, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(matrix, &solution, &load));
  PetscCall(VecSet(load, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPSolve(solver, load, solution));
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(VecNorm(solution, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations, norm %.8e\n",
                        (int)iterations, norm));
  return PetscFinalize();
}
