// Nothing is lost or reordered under load.
// RUN: %weftcc -O2 %s -o %t
// RUN: %in_layouts "1x3 2x2" %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t

#include "scenarios.h"

static void late_receiver(Place me, int length) {
  enum { sends = 10000 };
  MPI_Request *requests = malloc(sizeof *requests * sends);
  int *out = make_ints(sends + length, 0), *in = make_ints(length, -1);
  for (int number = 0; number < sends; ++number)
    MPI_Isend(out + number, length, MPI_INT, 0, 0, WORLD, &requests[number]);
  if (me.rank == 0) {
    usleep(200000);
    for (int source = me.size - 1; source >= 0; --source)
      for (int number = 0; number < sends; ++number) {
        MPI_Recv(in, length, MPI_INT, source, 0, WORLD, NO_STATUS);
        EXPECT(in[0] == number && in[length - 1] == number + length - 1);
      }
  }
  MPI_Waitall(sends, requests, MPI_STATUSES_IGNORE);
  free(requests), free(out), free(in);
}

static void many_small(Place me) { late_receiver(me, 1); }
static void many_medium(Place me) { late_receiver(me, 1000); }
static void many_large(Place me) { late_receiver(me, 2500); }

static void huge_from_all(Place me) {
  enum { count = 32 << 20 };
  int *out = make_ints(count, me.rank), *in = malloc(sizeof(int) * count);
  MPI_Sendrecv(out, count, MPI_INT, me.next, 0, in, count, MPI_INT, me.previous,
               0, WORLD, NO_STATUS);
  EXPECT(are_ints(in, count, me.previous));
  free(out), free(in);
}

SCENARIOS(many_small, many_medium, many_large, huge_from_all)
