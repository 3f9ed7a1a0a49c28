/* The product of a vector and the matrix of a 27-point stencil on a cube, in
   compressed rows. Each rank owns a slab of planes, and multiplies its inner
   planes while the neighbours' edge planes are on their way. */

#include "cases.h"

#include <stdlib.h>

typedef struct {
  const Rank *self;
  int edge, plane; /* points on a line, and in a plane */
  int first, planes;
  int below, above;
  long *row_start;
  int *columns; /* into x, which has a ghost plane at each end */
  double *values, *x, *y;
} Slab;

typedef struct {
  int x, y, z;
} Point;

static Point point_of_row(const Slab *slab, int row) {
  return (Point){row % slab->edge, row / slab->edge % slab->edge,
                 slab->first + row / slab->plane};
}

static bool find_neighbor(const Slab *slab, Point point, int direction,
                          Point *neighbor) {
  *neighbor =
      (Point){point.x + direction % 3 - 1, point.y + direction / 3 % 3 - 1,
              point.z + direction / 9 - 1};
  unsigned edge = slab->edge;
  return (unsigned)neighbor->x < edge && (unsigned)neighbor->y < edge &&
         (unsigned)neighbor->z < edge;
}

static double weight(int direction) { return direction == 13 ? 26 : -1; }

/* Small integers, so that the sums are exact. */
static double vector_at(Point point, int version) {
  return (point.x + 3 * point.y + 5 * point.z + version) % 17;
}

static void assemble(const Slab *slab) {
  long entries = 0;
  for (int row = 0; row < slab->planes * slab->plane; row++) {
    Point point = point_of_row(slab, row);
    Point other;
    for (int direction = 0; direction < 27; direction++) {
      if (!find_neighbor(slab, point, direction, &other))
        continue;
      slab->columns[entries] = (other.z - slab->first + 1) * slab->plane +
                               other.y * slab->edge + other.x;
      slab->values[entries++] = weight(direction);
    }
    slab->row_start[row + 1] = entries;
  }
}

static void multiply_planes(const Slab *slab, int begin, int end) {
  for (int row = begin * slab->plane; row < end * slab->plane; row++) {
    double sum = 0;
    for (long i = slab->row_start[row]; i < slab->row_start[row + 1]; i++)
      sum += slab->values[i] * slab->x[slab->columns[i]];
    slab->y[row] = sum;
  }
}

static void multiply(void *state, long iterations) {
  const Slab *slab = state;
  MPI_Comm comm = slab->self->comm;
  int plane = slab->plane;
  double *top = slab->x + (size_t)slab->planes * plane;
  for (long i = 0; i < iterations; i++) {
    MPI_Request requests[4];
    int count = 0;
    if (slab->below >= 0) {
      MPI_Irecv(slab->x, plane, MPI_DOUBLE, slab->below, 0, comm,
                &requests[count++]);
      MPI_Isend(slab->x + plane, plane, MPI_DOUBLE, slab->below, 0, comm,
                &requests[count++]);
    }
    if (slab->above < slab->self->size) {
      MPI_Irecv(top + plane, plane, MPI_DOUBLE, slab->above, 0, comm,
                &requests[count++]);
      MPI_Isend(top, plane, MPI_DOUBLE, slab->above, 0, comm,
                &requests[count++]);
    }
    multiply_planes(slab, 1, slab->planes - 1);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    multiply_planes(slab, 0, 1);
    if (slab->planes > 1)
      multiply_planes(slab, slab->planes - 1, slab->planes);
  }
}

static void set_vector(const Slab *slab, int version) {
  for (int row = 0; row < slab->planes * slab->plane; row++)
    slab->x[slab->plane + row] = vector_at(point_of_row(slab, row), version);
}

static void check_product(const Slab *slab, int version) {
  for (int row = 0; row < slab->planes * slab->plane; row++) {
    Point point = point_of_row(slab, row);
    Point other;
    double sum = 0;
    for (int direction = 0; direction < 27; direction++)
      if (find_neighbor(slab, point, direction, &other))
        sum += weight(direction) * vector_at(other, version);
    check_value("a row of the product", slab->y[row], sum);
  }
}

void spmv_case(const Rank *self, long size) {
  if (size < self->size || size > 1024)
    fail("the cube's edge must be from %d (the ranks) to 1024", self->size);
  Slab slab = {.self = self,
               .edge = (int)size,
               .plane = (int)(size * size),
               .first = (int)(size * self->rank / self->size),
               .below = self->rank - 1,
               .above = self->rank + 1};
  slab.planes = (int)(size * slab.above / self->size) - slab.first;
  size_t rows = (size_t)slab.planes * slab.plane;
  slab.row_start = allocate((rows + 1) * sizeof(long));
  slab.columns = allocate(27 * rows * sizeof(int));
  slab.values = allocate(27 * rows * sizeof(double));
  slab.x = allocate((rows + 2 * size * size) * sizeof(double));
  slab.y = allocate(rows * sizeof(double));
  assemble(&slab);

  set_vector(&slab, 0);
  measure(self, size, multiply, &slab, 1, 1);
  /* A new vector, so that stale ghost planes cannot pass. */
  set_vector(&slab, 1);
  multiply(&slab, 1);
  check_product(&slab, 1);

  free(slab.y);
  free(slab.x);
  free(slab.values);
  free(slab.columns);
  free(slab.row_start);
}
