// Conjugate gradients on a 27-point stencil in a cube of N x N x N points.
//
//   threads:    weftcc -O2 cg.c -lm -o cg && weftrun -n 2 -t 2 ./cg [N]
//   processes:  mpicc  -O2 cg.c -lm -o cg && mpiexec -n 4 ./cg [N]
//
// This is plain MPI, but for the one pragma in main.

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { Z, Y, X, AXES };
enum { LOW, HIGH, SIDES };

static const double tolerance = 1e-10;
static const double largest_allowed_error = 1e-6;

// A rank's part of the cube. Its vectors have a halo of one point all round,
// which stays zero on the cube's surface.
typedef struct {
  int n;
  int size[AXES], offset[AXES];
  size_t row, plane, length;
  int neighbour[AXES][SIDES];
  MPI_Datatype edge[AXES][SIDES], halo[AXES][SIDES];
} Block;

// A layer across an axis. It includes the halos of the later axes, which are
// exchanged first, so that edges and corners need no messages of their own.
static MPI_Datatype layer(const Block *block, int axis, int index) {
  int whole[AXES], part[AXES], start[AXES];
  for (int a = 0; a < AXES; a++) {
    whole[a] = block->size[a] + 2;
    part[a] = a == axis ? 1 : a > axis ? whole[a] : block->size[a];
    start[a] = a == axis ? index : a > axis ? 0 : 1;
  }
  MPI_Datatype type;
  MPI_Type_create_subarray(AXES, whole, part, start, MPI_ORDER_C, MPI_DOUBLE,
                           &type);
  MPI_Type_commit(&type);
  return type;
}

static Block make_block(int n, const int grid[AXES], int rank) {
  Block block = {.n = n};
  for (int a = X, stride = 1; a >= Z; stride *= grid[a--]) {
    int at = rank / stride % grid[a];
    block.offset[a] = at * n / grid[a];
    block.size[a] = (at + 1) * n / grid[a] - block.offset[a];
    block.neighbour[a][LOW] = at > 0 ? rank - stride : MPI_PROC_NULL;
    block.neighbour[a][HIGH] = at + 1 < grid[a] ? rank + stride : MPI_PROC_NULL;
  }
  block.row = block.size[X] + 2;
  block.plane = block.row * (block.size[Y] + 2);
  block.length = block.plane * (block.size[Z] + 2);
  for (int a = 0; a < AXES; a++) {
    block.halo[a][LOW] = layer(&block, a, 0);
    block.edge[a][LOW] = layer(&block, a, 1);
    block.edge[a][HIGH] = layer(&block, a, block.size[a]);
    block.halo[a][HIGH] = layer(&block, a, block.size[a] + 1);
  }
  return block;
}

static void free_block(Block *block) {
  for (int a = 0; a < AXES; a++)
    for (int side = 0; side < SIDES; side++) {
      MPI_Type_free(&block->edge[a][side]);
      MPI_Type_free(&block->halo[a][side]);
    }
}

static double *make_vector(size_t length) {
  double *vector = calloc(length, sizeof *vector);
  if (!vector) {
    fprintf(stderr, "cg: no memory for %zu points\n", length);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
  }
  return vector;
}

static void exchange_halo(const Block *block, double *v) {
  for (int a = X; a >= Z; a--) {
    MPI_Request requests[SIDES][2];
    for (int side = 0; side < SIDES; side++) {
      int peer = block->neighbour[a][side];
      MPI_Irecv(v, 1, block->halo[a][side], peer, a, MPI_COMM_WORLD,
                &requests[side][0]);
      MPI_Isend(v, 1, block->edge[a][side], peer, a, MPI_COMM_WORLD,
                &requests[side][1]);
    }
    MPI_Waitall(2 * SIDES, requests[0], MPI_STATUSES_IGNORE);
  }
}

static double sum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

// Four sums side by side, so that the additions do not wait for each other.
static double dot(const double *a, const double *b, size_t length) {
  double sums[4] = {0};
  size_t i = 0;
  for (; i + 4 <= length; i += 4)
    for (int lane = 0; lane < 4; lane++)
      sums[lane] += a[i + lane] * b[i + lane];
  for (; i < length; i++)
    sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// product = A v, where A has 26 on its diagonal and -1 for each neighbour.
// Returns the rank's share of v . product. `columns` is room for one row.
static double multiply(const Block *block, const double *restrict v,
                       double *restrict product, double *restrict columns) {
  const size_t row = block->row, plane = block->plane;
  double share = 0;
  for (int z = 1; z <= block->size[Z]; z++)
    for (int y = 1; y <= block->size[Y]; y++) {
      size_t first = z * plane + y * row;
      for (size_t x = 0, i = first; x < row; x++, i++)
        columns[x] = v[i - plane - row] + v[i - plane] + v[i - plane + row] +
                     v[i - row] + v[i] + v[i + row] + v[i + plane - row] +
                     v[i + plane] + v[i + plane + row];
      for (size_t x = 1; x + 1 < row; x++)
        product[first + x] =
            27 * v[first + x] - (columns[x - 1] + columns[x] + columns[x + 1]);
      share += dot(&v[first + 1], &product[first + 1], row - 2);
    }
  return share;
}

// The known solution, halo included: no message has a part in it.
static void fill_solution(const Block *block, double *v) {
  for (size_t i = 0; i < block->length; i++) {
    size_t at[AXES] = {i / block->plane, i % block->plane / block->row,
                       i % block->row};
    v[i] = 1;
    for (int a = 0; a < AXES; a++) {
      double t = (double)(block->offset[a] + at[a]) / (block->n + 1);
      v[i] *= 4 * t * (1 - t) * (1 + (a + 1) * t * t);
    }
  }
}

// x += step p and r -= step q on the rank's points. Returns its share of r . r.
static double advance(const Block *block, double step, const double *restrict p,
                      const double *restrict q, double *restrict x,
                      double *restrict r) {
  double share = 0;
  for (int z = 1; z <= block->size[Z]; z++)
    for (int y = 1; y <= block->size[Y]; y++) {
      size_t first = z * block->plane + y * block->row + 1;
      for (size_t i = first; i < first + block->size[X]; i++) {
        x[i] += step * p[i];
        r[i] -= step * q[i];
      }
      share += dot(&r[first], &r[first], block->size[X]);
    }
  return share;
}

static double largest_error(const Block *block, const double *x,
                            const double *solution) {
  double error = 0;
  for (int z = 1; z <= block->size[Z]; z++)
    for (int y = 1; y <= block->size[Y]; y++) {
      size_t first = z * block->plane + y * block->row + 1;
      for (size_t i = first; i < first + block->size[X]; i++)
        error = isnan(x[i]) ? INFINITY : fmax(error, fabs(x[i] - solution[i]));
    }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

// Returns whether the answer is right.
static int solve(const Block *block, int speaks) {
  const size_t length = block->length;
  double *x = make_vector(length), *r = make_vector(length);
  double *p = make_vector(length), *q = make_vector(length);
  double *columns = make_vector(block->row);
  fill_solution(block, p);
  multiply(block, p, r, columns);

  const double initial = sum_over_ranks(dot(r, r, length));
  double squared = initial, carry = 0, residual = 1;
  int iteration = 0;
  if (speaks)
    printf("\n  iteration  residual\n");
  double start = MPI_Wtime();
  while (residual > tolerance && iteration < 10 * block->n) {
    for (size_t i = 0; i < length; i++)
      p[i] = r[i] + carry * p[i];
    exchange_halo(block, p);
    double step = squared / sum_over_ranks(multiply(block, p, q, columns));
    double next = sum_over_ranks(advance(block, step, p, q, x, r));
    carry = next / squared;
    squared = next;
    residual = sqrt(squared / initial);
    if (++iteration % 20 == 0 && speaks) {
      printf("  %9d  %.2e\n", iteration, residual);
      fflush(stdout);
    }
  }
  double seconds = MPI_Wtime() - start;

  fill_solution(block, p);
  double error = largest_error(block, x, p);
  int correct = error <= largest_allowed_error;
  if (speaks)
    printf("\niterations     %d\ntime           %.6f s\n"
           "largest error  %.1e against the known solution: %s\n",
           iteration, seconds, error, correct ? "correct" : "WRONG");
  free(x), free(r), free(p), free(q), free(columns);
  return correct;
}

static void print_rank_map(const Block *block, int process, int rank,
                           int ranks) {
  struct Place {
    int process, offset[AXES], size[AXES];
  } mine = {.process = process}, *all = NULL;
  for (int a = 0; a < AXES; a++)
    mine.offset[a] = block->offset[a], mine.size[a] = block->size[a];
  if (rank == 0)
    all = malloc(ranks * sizeof *all);
  if (rank == 0 && !all)
    MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Gather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, 0,
             MPI_COMM_WORLD);
  if (!all)
    return;

  printf("Conjugate gradients, 27-point stencil, %d^3 points, %d rank%s\n\n"
         "  rank  process  thread  z           y           x\n",
         block->n, ranks, ranks == 1 ? "" : "s");
  for (int i = 0, thread = 0; i < ranks; i++) {
    thread = i > 0 && all[i].process == all[i - 1].process ? thread + 1 : 0;
    printf("  %4d  %7d  %6d", i, all[i].process, thread);
    for (int a = 0; a < AXES; a++) {
      char range[32];
      snprintf(range, sizeof range, "%d..%d", all[i].offset[a],
               all[i].offset[a] + all[i].size[a] - 1);
      printf("  %-*s", a == X ? 0 : 10, range);
    }
    printf("\n");
  }
  free(all);
}

// What each rank does, be it a thread or a process. Returns the exit status.
static int run_rank(int n, int process) {
  int rank, ranks, grid[AXES] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, AXES, grid);
  if (grid[Z] > n) {
    if (rank == 0)
      fprintf(stderr, "cg: %d ranks need N >= %d\n", ranks, grid[Z]);
    return 2;
  }
  Block block = make_block(n, grid, rank);
  print_rank_map(&block, process, rank, ranks);
  int correct = solve(&block, rank == 0);
  free_block(&block);
  return !correct;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int process, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);

  char *rest = "";
  long n = argc > 1 ? strtol(argv[1], &rest, 10) : 96;
  if (argc > 2 || *rest || n < 1 || n > 40000) {
    if (process == 0)
      fprintf(stderr, "usage: cg [N], with N from 1 to 40000 points a side\n");
    status = 2;
  } else {
#pragma omp parallel mpi reduction(max : status)
    status = run_rank((int)n, process);
  }

  MPI_Finalize();
  return status;
}
