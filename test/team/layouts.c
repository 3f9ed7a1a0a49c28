// Team sizes differ between processes and regions, and a layout is remembered.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x1 2x1 3x1" %t

#include "scenarios.h"

static int threads_of(int process, int round) {
  return 1 + (process * 5 + round * (process + 1)) % 4;
}

static void changing_sizes(Place process) {
  for (int round = 0; round < 40; ++round) {
    int first = 0, total = 0;
    for (int other = 0; other < process.size; ++other) {
      first += other < process.rank ? threads_of(other, round) : 0;
      total += threads_of(other, round);
    }
    const int threads = threads_of(process.rank, round);
#pragma omp parallel mpi num_threads(threads) if (threads > 1)
    {
      const Place me = place_in(WORLD);
      int value = me.rank;
      EXPECT(me.size == total && me.rank == first + omp_get_thread_num());
      EXPECT(place_in(MPI_COMM_SELF).size == 1);
      EXPECT(place_in(ompx_mpi_parent(WORLD)).rank == process.rank);
      MPI_Sendrecv_replace(&value, 1, MPI_INT, me.next, 0, me.previous, 0,
                           ompx_mpi_comm(), NO_STATUS);
      EXPECT(value == me.previous);
    }
    EXPECT(place_in(WORLD).size == process.size);
  }
}

static void state_carries_over(void) {
  MPI_Comm duplicates[2];
  MPI_Request persistent[2];
  int values[2], found;
#pragma omp parallel mpi num_threads(2)
  {
    const int thread = omp_get_thread_num();
    const Place me = place_in(WORLD);
    MPI_Comm_dup(WORLD, &duplicates[thread]);
    MPI_Recv_init(&values[thread], 1, MPI_INT, me.previous, 0,
                  duplicates[thread], &persistent[thread]);
    MPI_Send(&me.rank, 1, MPI_INT, me.next, 0, duplicates[thread]);
    MPI_Send(&me.rank, 1, MPI_INT, me.next, 0, WORLD);
  }
#pragma omp parallel mpi num_threads(3) private(found)
  {
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, NO_STATUS);
    EXPECT(!found); // another layout is another communicator
  }
#pragma omp parallel mpi num_threads(2)
  {
    const int thread = omp_get_thread_num();
    const Place me = place_in(WORLD);
    MPI_Start(&persistent[thread]);
    MPI_Wait(&persistent[thread], NO_STATUS);
    EXPECT(values[thread] == me.previous);
    MPI_Recv(&values[thread], 1, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
    MPI_Request_free(&persistent[thread]);
    MPI_Comm_free(&duplicates[thread]);
  }
}

static void other_parents(Place process) {
  for (int round = 0; round < 3000; ++round) {
    MPI_Comm half;
    if (round % 100 == 0)
      MPI_Comm_split(WORLD, process.rank % 2, -process.rank, &half);
    else
      MPI_Comm_dup(MPI_COMM_SELF, &half);
    const Place outside = place_in(half);
#pragma omp parallel mpi(half) num_threads(2)
    {
      EXPECT(place_in(half).rank == 2 * outside.rank + omp_get_thread_num());
      EXPECT(place_in(WORLD).size == process.size);
      MPI_Barrier(half);
    }
    MPI_Comm_free(&half);
  }
}

static void without_the_clause(Place process) {
  MPI_Comm from_one_thread;
#pragma omp parallel num_threads(3)
  {
#pragma omp single
    from_one_thread = ompx_mpi_comm();
    int sum;
    const MPI_Comm local = ompx_mpi_comm_from(MPI_COMM_SELF);
    EXPECT(place_in(WORLD).size == process.size);
    EXPECT(place_in(local).rank == omp_get_thread_num());
    MPI_Allreduce((int[]){1}, &sum, 1, MPI_INT, MPI_SUM, from_one_thread);
    EXPECT(sum == 3 * process.size && ompx_mpi_comm() == from_one_thread);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  const Place process = place_in(WORLD);
  changing_sizes(process);
  state_carries_over();
  other_parents(process);
  without_the_clause(process);
  without_the_clause(process);
  MPI_Finalize();
  if (process.rank == 0)
    printf("done on %d ranks\n", process.size);
}
