// Writes and reads a block-distributed 3-D array of doubles with collective
// calls, and prints the seconds that each took.
// usage: array_io FILE EDGE ROW
// The array has EDGE^3 cells. Each rank has ROW cells of every row, and the
// ranks' blocks lie side by side, so ROW is the length of a piece in the file.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 5 };

static int ascending(const void *left, const void *right) {
  const double one = *(const double *)left, other = *(const double *)right;
  return (one > other) - (one < other);
}

static double slowest_since(double start) {
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static double start_together(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

static void require(int holds) {
  if (!holds) {
    fputs("array_io: the file does not hold the array\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long edge = strtol(argv[2], NULL, 10), row = strtol(argv[3], NULL, 10);
  const long rows = edge * edge * edge / size / row, cells = rows * row;
  const long planes = rows % edge == 0 ? edge : 1;
  const int whole[] = {(int)planes, (int)(rows / planes), (int)row * size};
  const int own[] = {whole[0], whole[1], (int)row};
  MPI_Datatype block;
  MPI_Type_create_subarray(3, whole, own, (int[]){0, 0, (int)row * rank},
                           MPI_ORDER_C, MPI_DOUBLE, &block);
  MPI_Type_commit(&block);
  double *data = malloc(cells * sizeof *data);

  double writes[REPEATS], reads[REPEATS];
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  for (int repeat = 0; repeat < REPEATS; ++repeat) {
    for (long cell = 0; cell < cells; ++cell) {
      const long index = (cell / row * size + rank) * row + cell % row;
      data[cell] = (double)index;
    }
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, argv[1],
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    double start = start_together();
    MPI_File_set_view(file, 0, MPI_DOUBLE, block, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, data, (int)cells, MPI_DOUBLE, MPI_STATUS_IGNORE);
    writes[repeat] = slowest_since(start);

    for (long cell = 0; cell < cells; ++cell)
      data[cell] = -1;
    start = start_together();
    MPI_File_read_at_all(file, 0, data, (int)cells, MPI_DOUBLE,
                         MPI_STATUS_IGNORE);
    reads[repeat] = slowest_since(start);
    for (long cell = 0; cell < cells; ++cell) {
      const long index = (cell / row * size + rank) * row + cell % row;
      require(data[cell] == (double)index);
    }

    // Without the view, each cell must be where its value says.
    MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, rank * cells, data, (int)cells, MPI_DOUBLE,
                     MPI_STATUS_IGNORE);
    for (long cell = 0; cell < cells; ++cell)
      require(data[cell] == (double)(rank * cells + cell));
    MPI_File_close(&file);
  }
  qsort(writes, REPEATS, sizeof *writes, ascending);
  qsort(reads, REPEATS, sizeof *reads, ascending);
  if (rank == 0)
    printf("write_ms %g\nread_ms %g\n", 1e3 * writes[REPEATS / 2],
           1e3 * reads[REPEATS / 2]);
  free(data);
  MPI_Type_free(&block);
  MPI_Finalize();
}
