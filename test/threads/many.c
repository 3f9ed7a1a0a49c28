// Far more threads than CPUs, and than endpoints, exchange messages by tag.
// Between nodes they open only a few VCIs, since each takes milliseconds.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: export WEFT_STATS=json:%t.json
// RUN: %weftexec -n 2 %t 300
// RUN: env MPIR_CVAR_NOLOCAL=1 %weftexec -n 2 %t 40

#include "expect.h"

#include <mpi.h>
#include <ompx_mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

enum { most_threads = 300, longest = 5000 };

static int rank;
static pthread_barrier_t barrier;

static void *exchange(void *number) {
  const int tag = (int)(intptr_t)number;
  int data[longest] = {0};
  pthread_barrier_wait(&barrier);
  for (int length = 1; length <= longest; length *= 8) {
    data[length - 1] = tag + length + rank;
    MPI_Sendrecv_replace(data, length, MPI_INT, 1 - rank, tag, 1 - rank, tag,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(data[length - 1], tag + length + 1 - rank);
  }
  return NULL;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int count = atoi(argv[1]);
  pthread_t threads[most_threads];
  pthread_barrier_init(&barrier, NULL, count);
  for (intptr_t index = 0; index < count; ++index)
    pthread_create(&threads[index], NULL, exchange, (void *)index);
  for (int index = 0; index < count; ++index)
    pthread_join(threads[index], NULL);

  int used = 0;
  for (int vci = 1; vci <= count; ++vci) {
    char name[16];
    snprintf(name, sizeof name, "vci.%d", vci);
    used += ompx_mpi_counter(name) > 0;
  }
  EXPECT(used <= 16 || used <= 2 * sysconf(_SC_NPROCESSORS_ONLN));
  MPI_Finalize();
}
