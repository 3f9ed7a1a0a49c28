/* Solves a dense system on a 2 x 2 grid. BLACS keeps its grids in globals. */

#include <mpi.h>
#include <stdio.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row,
                     int *column);
void pdgesv_(const int *size, const int *loads, double *matrix, const int *row,
             const int *column, const int *layout, int *pivots, double *load,
             const int *load_row, const int *load_column,
             const int *load_layout, int *error);

enum { Size = 128, Local = Size / 2, Block = 8 };

static int global(int local, int place) {
  return (local / Block * 2 + place) * Block + local % Block;
}

int main(int argc, char **argv) {
  static double matrix[Local][Local], load[Local];
  int context, rows, columns, row, column, error, pivots[Local + Block];
  MPI_Init(&argc, &argv);
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", 2, 2);
  Cblacs_gridinfo(context, &rows, &columns, &row, &column);
  for (int i = 0; i < Local; ++i) {
    load[i] = 1;
    for (int j = 0; j < Local; ++j)
      matrix[j][i] = (global(i, row) * 7 + global(j, column) * 13) % 31 +
                     (global(i, row) == global(j, column) ? 100 : 0);
  }
  const int size = Size, one = 1;
  const int layout[] = {1, context, Size, Size, Block, Block, 0, 0, Local};
  const int load_layout[] = {1, context, Size, 1, Block, Block, 0, 0, Local};
  pdgesv_(&size, &one, *matrix, &one, &one, layout, pivots, load, &one, &one,
          load_layout, &error);
  if (column == 0)
    printf("row %d: error %d, solution %.10e\n", row, error, load[0]);
  return MPI_Finalize();
}
