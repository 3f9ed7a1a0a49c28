// The four MPIX_Threadcomm_* calls, on OpenMP threads and on plain ones.
// RUN: %weftcc -O1 %s -o %t -pthread
// RUN: %in_layouts "1x1 2x1" %t

#include "scenarios.h"

#include <pthread.h>

static MPI_Comm first, second;

static void pass_rank(MPI_Comm comm) {
  const Place me = place_in(comm);
  int value = me.rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, me.next, 0, MPI_ANY_SOURCE,
                       MPI_ANY_TAG, comm, NO_STATUS);
  EXPECT(value == me.previous);
}

static void *use_both(void *unused) {
  for (int round = 0; round < 50; ++round) {
    MPIX_Threadcomm_start(first);
    MPIX_Threadcomm_start(second);
    pass_rank(first);
    MPIX_Threadcomm_finish(first);
    pass_rank(second);
    MPIX_Threadcomm_finish(second);
  }
  return unused;
}

int main(void) {
  MPI_Init(NULL, NULL);
  const Place process = place_in(WORLD);
  const int threads = 2 + process.rank;
  MPIX_Threadcomm_init(WORLD, threads, &first);
  MPIX_Threadcomm_init(WORLD, threads, &second);
#pragma omp parallel num_threads(threads)
  {
    MPIX_Threadcomm_start(first);
    EXPECT(place_in(first).rank == 2 * process.rank + omp_get_thread_num());
    EXPECT(place_in(WORLD).size == process.size);
    MPIX_Threadcomm_finish(first);
    use_both(NULL);
  }
  // A receive that has been freed outlasts the activation.
#pragma omp parallel num_threads(threads)
  for (int round = 0; round < 20; ++round) {
    MPIX_Threadcomm_start(first);
    const Place me = place_in(first);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, me.previous, 1, first, &request);
    MPI_Request_free(&request);
    MPI_Ssend(NULL, 0, MPI_INT, me.next, 1, first);
    MPIX_Threadcomm_finish(first);
  }
  pthread_t plain[3];
  for (int i = 0; i < threads; ++i)
    pthread_create(&plain[i], NULL, use_both, NULL);
  for (int i = 0; i < threads; ++i)
    pthread_join(plain[i], NULL);
  MPIX_Threadcomm_free(&first);
  MPIX_Threadcomm_free(&second);
  EXPECT(first == MPI_COMM_NULL);
  MPI_Finalize();
  if (process.rank == 0)
    printf("done on %d ranks\n", process.size);
}
