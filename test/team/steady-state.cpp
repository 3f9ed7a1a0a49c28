// Repeated regions and small messages allocate nothing, take no lock, and ask
// no other process.
// The sanitizers have their own operator new.
// UNSUPPORTED: sanitize-thread, sanitize-address
// RUN: %weftxx -O1 %s -o %t
// RUN: env WEFT_STATS=json:%t.json %in_layouts "1x2 2x2" %t

#include "scenarios.h"

#include <atomic>
#include <new>

// The bridge allocates through these.
static std::atomic<long> allocations;
void *operator new(std::size_t size) {
  ++allocations;
  return malloc(size);
}
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, std::size_t) noexcept { free(memory); }

static void ping_pong() {
  const int peer = place_in(WORLD).rank ^ 1;
  for (int round = 0, value; round < 100; ++round) {
    MPI_Request requests[2];
    MPI_Isend(&round, 1, MPI_INT, peer, round, WORLD, &requests[0]);
    MPI_Irecv(&value, 1, MPI_INT, peer, round, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

// Leaves spare room for the messages that arrive before their receive.
static void warm_up() {
  const int peer = place_in(WORLD).rank ^ 1;
  for (int tag = 0; tag < 8; ++tag)
    MPI_Send(nullptr, 0, MPI_INT, peer, tag, WORLD);
  for (int tag = 7; tag >= 0; --tag)
    MPI_Recv(nullptr, 0, MPI_INT, peer, tag, WORLD, NO_STATUS);
  ping_pong();
}

int main() {
  MPI_Init(nullptr, nullptr);
  const Place process = place_in(WORLD);
#pragma omp parallel mpi(uniform : WORLD)
  if (process.size == 1)
    warm_up();
  const long before = allocations;
  EXPECT(before > 0);
  for (int region = 0; region < 200; ++region) {
#pragma omp parallel mpi(uniform : WORLD)
    {
      const long long locks = ompx_mpi_counter("locks_taken");
      // Between processes, polling takes the VCI's lock.
      if (process.size == 1)
        ping_pong();
      EXPECT(ompx_mpi_counter("locks_taken") == locks);
      EXPECT(ompx_mpi_counter("layout_exchanges") ==
             (process.size > 1 && omp_get_thread_num() == 0));
    }
  }
  EXPECT(allocations == before);
  MPI_Barrier(WORLD); // news of an early MPI_Finalize would be stored
  MPI_Finalize();
  if (process.rank == 0)
    printf("done on %d ranks\n", 2 * process.size);
}
