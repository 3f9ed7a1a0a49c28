// A floating-point sum has the same bits on every rank, in every form and at
// every length, whichever rank comes last.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x7 5x3" %t

#include "Inputs/forms.h"

#include <unistd.h>

enum { Most = 6000 };

static void test(MPI_Comm comm) {
  int rank = rank_in(comm), size = size_of(comm);
  // Terms of such different sizes show any change of order.
  unsigned seed = rank + 1;
  double *terms = malloc(3 * Most * sizeof(double)), *sums = terms + Most,
         *model = sums + Most;
  for (int i = 0; i < Most; i++)
    terms[i] = (rand_r(&seed) - RAND_MAX / 2.0) / (1 + rand_r(&seed) % 1000);
  MPI_Allreduce(terms, model, Most, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Bcast(model, Most, MPI_DOUBLE, 0, comm);
  const int counts[] = {1, 32, 500, Most};
  for (int i = 0; i < 8; i++) {
    if (rank == 3 * i % size)
      usleep(500);
    CALL(Allreduce, Iallreduce, terms, sums, counts[i % 4], MPI_DOUBLE, MPI_SUM,
         comm);
    VERIFY(memcmp((void *)sums, (void *)model, counts[i % 4] * sizeof(double)),
           0);
  }
  free(terms);
}

static void body(Place me) { on_each_shape(test); }

SCENARIOS(body, verified_something)
