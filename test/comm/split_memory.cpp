// Splitting a communicator builds its tables once for the process, and not once
// for each thread.
// The sanitizers have their own operator new.
// UNSUPPORTED: sanitize-thread, sanitize-address
// RUN: %weftxx -O1 %s -o %t
// RUN: %in_layouts 1x128 %t

#include "scenarios.h"

static thread_local std::size_t allocated;
void *operator new(std::size_t size) {
  allocated += size;
  return malloc(size);
}
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, std::size_t) noexcept { free(memory); }

// The bytes that the caller takes for a second such split.
template <class Split> static std::size_t cost_of(MPI_Comm whole, Split split) {
  std::size_t cost = 0;
  for (int round = 0; round < 2; round++) {
    MPI_Comm part = MPI_COMM_NULL;
    const std::size_t before = allocated;
    split(whole, &part);
    cost = allocated - before;
    MPI_Comm_free(&part);
  }
  return cost;
}

// A table of all ranks would cost each thread at least a byte for each of them.
template <class Split> static void stays_small(Place me, Split split) {
  MPI_Comm few = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, me.rank / 4, 0, &few);
  const std::size_t among_few = cost_of(few, split);
  int is_small = cost_of(WORLD, split) < among_few + me.size;
  MPI_Comm_free(&few);
  MPI_Allreduce(MPI_IN_PLACE, &is_small, 1, MPI_INT, MPI_SUM, WORLD);
  EXPECT(is_small > me.size / 2);
}

static void by_color(Place me) {
  stays_small(me, [&](MPI_Comm whole, MPI_Comm *part) {
    MPI_Comm_split(whole, me.rank % 2, -me.rank, part);
  });
}

static void by_type(Place me) {
  stays_small(me, [](MPI_Comm whole, MPI_Comm *part) {
    MPI_Comm_split_type(whole, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, part);
  });
}

SCENARIOS(by_color, by_type)
