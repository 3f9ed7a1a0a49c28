/* The frame of a test whose scenarios run on every rank of one region. The last
   line, "done on N ranks", appears only if all ranks got through all of them.
 */
#pragma once

#include "queries.h"

#include <ompx_mpi.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

/* A rank's place in the ring of all ranks. */
typedef struct {
  int rank, size, next, previous;
} Place;

typedef void Scenario(Place);

static inline Place place_in(MPI_Comm comm) {
  Place place;
  MPI_Comm_rank(comm, &place.rank);
  MPI_Comm_size(comm, &place.size);
  place.next = (place.rank + 1) % place.size;
  place.previous = (place.rank + place.size - 1) % place.size;
  return place;
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type) {
  int count;
  MPI_Get_count(status, type, &count);
  return count;
}

/* `count` ints that depend on the seed. The caller frees them. */
static inline int *make_ints(long count, int seed) {
  int *values = (int *)malloc(sizeof(int) * (count + 1));
  for (long i = 0; i < count; ++i)
    values[i] = seed * 1000003 + (int)(i % 999983);
  return values;
}

static inline int are_ints(const int *values, long count, int seed) {
  for (long i = 0; i < count; ++i)
    if (values[i] != seed * 1000003 + (int)(i % 999983))
      return 0;
  return 1;
}

static inline int run_scenarios(Scenario *const *scenarios, size_t count) {
  MPI_Init(NULL, NULL); // NOLINT(modernize-use-nullptr): C includes this too
  int finished = 0;
#pragma omp parallel mpi
  {
    for (size_t i = 0; i < count; ++i) {
      scenarios[i](place_in(WORLD));
      MPI_Barrier(WORLD);
    }
#pragma omp atomic
    ++finished;
  }
  MPI_Allreduce(MPI_IN_PLACE, &finished, 1, MPI_INT, MPI_SUM, WORLD);
  const int speaks = place_in(WORLD).rank == 0;
  MPI_Finalize();
  if (speaks)
    printf("done on %d ranks\n", finished);
  return 0;
}

#define SCENARIOS(...)                                                         \
  int main(void) {                                                             \
    Scenario *const scenarios[] = {__VA_ARGS__};                               \
    return run_scenarios(scenarios, sizeof scenarios / sizeof *scenarios);     \
  }
