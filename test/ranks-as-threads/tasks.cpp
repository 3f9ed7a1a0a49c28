// A program without the clause has its tasks run as libomp runs them: an MPI
// call is no scheduling point, and a task uses its thread's stack.
// RUN: %weftxx --ranks-as-threads %s -o %t
// RUN: ulimit -S -s 65536
// RUN: env OMP_NUM_THREADS=2,1 %run %t | grep -c passed | grep -x 2
// RUN: env OMP_NUM_THREADS=2,2 %run %t | grep -c passed | grep -x 2

#include "expect.h"

#include <mpi.h>
#include <mutex>
#include <omp.h>

static constexpr int items = 20;
static int scratch;
#pragma omp threadprivate(scratch)

static int ask(int item) {
  int answer;
  MPI_Sendrecv(&item, 1, MPI_INT, 1, item, &answer, 1, MPI_INT, 1, item,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return answer;
}

static void answer(int questions) {
  for (int item; questions-- > 0;) {
    MPI_Recv(&item, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    MPI_Send(&item, 1, MPI_INT, 0, item, MPI_COMM_WORLD);
  }
}

static void ask_in_tasks() {
  int sum = 0;
  std::mutex mutex;
#pragma omp parallel
#pragma omp single
#pragma omp taskloop reduction(+ : sum) grainsize(1) shared(mutex)
  for (int item = 0; item < items; ++item) {
    const std::lock_guard guard(mutex);
    scratch = item;
    sum = sum + ask(item);
    EXPECT_EQUAL(scratch, item);
  }
  EXPECT_EQUAL(sum, items * (items - 1) / 2);
}

[[gnu::noinline]] static int use_stack() {
  volatile char room[40 << 20];
  for (long at = sizeof room - 1; at >= 0; at -= 4096)
    room[at] = 1;
  return room[sizeof room - 1];
}

int main(int argc, char **argv) {
  int rank, level, result = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    ask_in_tasks();
  else
    answer(items);
  // In a team of one it runs at once.
#pragma omp task shared(result)
  result = use_stack();
  EXPECT_EQUAL(result, 1);
  puts("passed");
  return MPI_Finalize();
}
