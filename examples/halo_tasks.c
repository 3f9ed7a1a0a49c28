// Heat flow on a square plate, with the halo exchange hidden behind the
// computation. Each rank holds a strip of rows. In every step, detached tasks
// exchange the strip's edges while other tasks update its interior; `depend`
// holds back only the two rows that need a halo.
//
//   weftcc -O2 halo_tasks.c -lm -o halo_tasks && weftrun -n 2 -t 2 ./halo_tasks

#include <math.h>
#include <ompx_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 512, steps = 100, rows_per_task = 32 };

// The first and last columns are the plate's cold border.
typedef double row_t[size + 2];

// This pattern keeps its shape and fades by the same factor in every step.
static double exact(int row, int column, int step) {
  double angle = M_PI / (size + 1);
  return sin(angle * row) * sin(angle * column) * pow(cos(angle), step);
}

static void update_row(row_t *next, row_t *now, int i) {
  for (int j = 1; j <= size; ++j)
    next[i][j] =
        (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 4;
}

// The task counts as complete once the halo has arrived and the edge has left.
static void exchange(double *edge, double *halo, int neighbour) {
  omp_event_handle_t done = 0;
#pragma omp task detach(done) depend(out : halo[0])
  {
    MPI_Request requests[2];
    MPI_Irecv(halo + 1, size, MPI_DOUBLE, neighbour, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Isend(edge + 1, size, MPI_DOUBLE, neighbour, 0, MPI_COMM_WORLD,
              &requests[1]);
    ompx_mpi_detach(2, requests, done);
  }
}

// Rows 1 to `rows` are the strip; rows 0 and rows + 1 are its halos.
static void step(row_t *next, row_t *now, int rows, int above, int below) {
#pragma omp taskloop nogroup grainsize(rows_per_task)
  for (int i = 2; i < rows; ++i)
    update_row(next, now, i);

  // A thread starts with its newest task, so the messages leave first.
  exchange(now[1], now[0], above);
  exchange(now[rows], now[rows + 1], below);
#pragma omp task depend(in : now[0][0])
  update_row(next, now, 1);
#pragma omp task depend(in : now[rows + 1][0])
  update_row(next, now, rows);
#pragma omp taskwait
}

// Returns the largest error in this rank's strip.
static double solve(int rank, int ranks) {
  int offset = size * rank / ranks;
  int rows = size * (rank + 1) / ranks - offset;
  row_t *plates[2] = {calloc(rows + 2, sizeof(row_t)),
                      calloc(rows + 2, sizeof(row_t))};
  if (rows < 2 || !plates[0] || !plates[1]) {
    fprintf(stderr, "halo_tasks: too many ranks, or too little memory\n");
    exit(EXIT_FAILURE);
  }
  for (int i = 1; i <= rows; ++i)
    for (int j = 1; j <= size; ++j)
      plates[0][i][j] = exact(offset + i, j, 0);

  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  for (int done = 0; done < steps; ++done)
    step(plates[(done + 1) % 2], plates[done % 2], rows, above, below);

  double error = 0;
  for (int i = 1; i <= rows; ++i)
    for (int j = 1; j <= size; ++j)
      error = fmax(error,
                   fabs(plates[steps % 2][i][j] - exact(offset + i, j, steps)));
  free(plates[0]);
  free(plates[1]);
  return error;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int status = EXIT_SUCCESS;
#pragma omp parallel mpi
  {
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double error = solve(rank, ranks), largest;
    MPI_Reduce(&error, &largest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
      status = largest < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
      printf("ranks: %d, points: %d x %d, steps: %d\n", ranks, size, size,
             steps);
      printf("largest error: %.1e (%s)\n", largest,
             status == EXIT_SUCCESS ? "correct" : "WRONG");
    }
  }
  MPI_Finalize();
  return status;
}
