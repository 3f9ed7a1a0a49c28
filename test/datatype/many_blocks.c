// Types of very many blocks, or nested very deeply, work on a small stack. A
// walk from the start of the type for each piece would not end in time.
// RUN: %weftcc -O1 %s -o %t
// RUN: env OMP_STACKSIZE=96k %in_layouts "1x2" %t
// RUN: env OMP_STACKSIZE=96k MPIR_CVAR_NOLOCAL=1 %in_layouts "2x1" %t

#include "scenarios.h"

enum { BLOCKS = 1000000, DEPTH = 40 };

static void accumulate(Place me) {
  MPI_Datatype every_other;
  MPI_Type_vector(BLOCKS, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  int *origin = make_ints(BLOCKS, 0), *target = calloc(BLOCKS, 2 * sizeof(int));
  MPI_Win win;
  MPI_Win_create(target, 2 * sizeof(int) * BLOCKS, 1, MPI_INFO_NULL, WORLD,
                 &win);
  MPI_Win_fence(0, win);
  MPI_Accumulate(origin, BLOCKS, MPI_INT, me.next, 0, 1, every_other, MPI_SUM,
                 win);
  MPI_Win_fence(0, win);
  for (int i = 0; i < 2 * BLOCKS; i++)
    EXPECT_EQUAL(target[i], i % 2 == 0 ? origin[i / 2] : 0);
  MPI_Win_free(&win);
  MPI_Type_free(&every_other);
  free(origin);
  free(target);
}

/* Each level puts one int, and a gap, before the level below. */
static void nested(Place me) {
  MPI_Datatype type;
  MPI_Type_contiguous(1, MPI_INT, &type);
  for (int level = 1; level < DEPTH; level++) {
    MPI_Datatype inner = type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 2 * sizeof(int)},
                           (MPI_Datatype[]){MPI_INT, inner}, &type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  int *out = make_ints(2L * DEPTH, 0), in[DEPTH];
  MPI_Sendrecv(out, 1, type, me.next, 0, in, DEPTH, MPI_INT, me.previous, 0,
               WORLD, NO_STATUS);
  for (int i = 0; i < DEPTH; i++)
    EXPECT_EQUAL(in[i], 2 * i);
  MPI_Type_free(&type);
  free(out);
}

SCENARIOS(accumulate, nested)
