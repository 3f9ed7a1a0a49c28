// Every rank sends messages of each protocol's size to every other.
#include "scenarios.h"

static void all_to_all(Place me) {
  const int counts[] = {2, 2048, 2049, 16384, 40000};
  const char *limit = getenv("LARGEST_COUNT");
  MPI_Request *requests = malloc(2L * me.size * sizeof *requests);
  for (size_t step = 0; step < sizeof counts / sizeof *counts; ++step) {
    const long count = counts[step];
    if (limit && count > strtol(limit, NULL, 10))
      break;
    int *out = make_ints(count, me.rank), *in = make_ints(count * me.size, 0);
    for (int peer = 0; peer < me.size; ++peer) {
      MPI_Irecv(in + peer * count, (int)count, MPI_INT, peer, 0, WORLD,
                &requests[peer]);
      MPI_Isend(out, (int)count, MPI_INT, peer, 0, WORLD,
                &requests[me.size + peer]);
    }
    MPI_Waitall(2 * me.size, requests, MPI_STATUSES_IGNORE);
    for (int peer = 0; peer < me.size; ++peer)
      EXPECT(are_ints(in + peer * count, count, peer));
    free(out);
    free(in);
  }
  free(requests);
}

SCENARIOS(all_to_all)
