/* Solves a 1-D Laplacian with BoomerAMG, whose coarsening draws on a random
   sequence that hypre keeps in a global variable. */

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <stdio.h>

enum { Rows = 500 };

static HYPRE_ParVector make_vector(int first, double value) {
  HYPRE_IJVector vector;
  void *object;
  HYPRE_IJVectorCreate(MPI_COMM_WORLD, first, first + Rows - 1, &vector);
  HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
  HYPRE_IJVectorInitialize(vector);
  HYPRE_IJVectorAssemble(vector);
  HYPRE_IJVectorGetObject(vector, &object);
  HYPRE_ParVectorSetConstantValues(object, value);
  return object;
}

static HYPRE_ParCSRMatrix make_matrix(int first, int size) {
  HYPRE_IJMatrix matrix;
  void *object;
  const int last = first + Rows - 1;
  HYPRE_IJMatrixCreate(MPI_COMM_WORLD, first, last, first, last, &matrix);
  HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(matrix);
  for (HYPRE_BigInt row = first; row <= last; ++row) {
    const HYPRE_BigInt columns[] = {row, (row + size - 1) % size,
                                    (row + 1) % size};
    const double values[] = {2.001 + row % 7 * 0.001, -1, -1};
    HYPRE_Int count = 3;
    HYPRE_IJMatrixSetValues(matrix, 1, &count, &row, columns, values);
  }
  HYPRE_IJMatrixAssemble(matrix);
  HYPRE_IJMatrixGetObject(matrix, &object);
  return object;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  HYPRE_Initialize();
  HYPRE_ParCSRMatrix matrix = make_matrix(rank * Rows, ranks * Rows);
  HYPRE_ParVector load = make_vector(rank * Rows, 1);
  HYPRE_ParVector solution = make_vector(rank * Rows, 0);
  HYPRE_Solver solver;
  HYPRE_Int iterations;
  double residual;
  HYPRE_BoomerAMGCreate(&solver);
  HYPRE_BoomerAMGSetCoarsenType(solver, 8); /* PMIS */
  HYPRE_BoomerAMGSetup(solver, matrix, load, solution);
  HYPRE_BoomerAMGSolve(solver, matrix, load, solution);
  HYPRE_BoomerAMGGetNumIterations(solver, &iterations);
  HYPRE_BoomerAMGGetFinalRelativeResidualNorm(solver, &residual);
  if (rank == 0)
    printf("%d iterations, residual %.4e\n", iterations, residual);
  HYPRE_Finalize();
  return MPI_Finalize();
}
