// Threads that a rank starts by any means are that rank, with the teams that
// they open, and they end with it. The program also replaces operator new, and
// throws from an error handler.
// RUN: %weftxx --ranks-as-threads %s -o %t.recompiled
// RUN: %mpicxx -fopenmp %s -o %t.prebuilt
// RUN: %weftrun -n 2 -t 2 %t.recompiled | grep -c passed | grep -x 4
// RUN: %weftrun --ranks-as-threads -t 3 %t.prebuilt | grep -c passed | grep -x 3

#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <omp.h>
#include <sstream>
#include <stdexcept>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

static int rank;
static thread_local int *own_rank = &rank;
static std::atomic<int> allocations, checks;
static std::atomic<bool> has_ended;

void *operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void *block) noexcept { std::free(block); }

static void check_identity() {
  int seen;
  MPI_Comm_rank(MPI_COMM_WORLD, &seen);
  MPI_Sendrecv_replace(&seen, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF,
                       MPI_STATUS_IGNORE);
  assert(seen == rank && own_rank == &rank);
  ++checks;
}

static void check_timer_thread() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_notify_function = [](sigval) { check_identity(); };
  timer_t timer;
  const itimerspec soon{{}, {0, 1000}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &soon, nullptr);
  while (checks == 0)
    usleep(1000);
}

static void check_teams_of_threads() {
  const int room = omp_get_max_threads();
  for (int round = 0; round < 3; ++round)
    std::thread([=] {
      assert(omp_get_max_threads() == room && omp_get_level() == 0);
#pragma omp parallel num_threads(3)
      check_identity();
    }).join();
  assert(checks == 10);
  assert(omp_pause_resource_all(omp_pause_soft) == 0);
}

static void throw_error(MPI_Comm *, int *, ...) {
  throw std::out_of_range("peer");
}

static void check_error_handler() {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(throw_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    std::abort();
  } catch (const std::out_of_range &) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char name[16];
  prctl(PR_GET_NAME, name);
  const int before = allocations;
  std::ostringstream text;
  text << "rank " << rank << " threads.cpp.tmp and more";
  assert(allocations > before && text.str().substr(0, 15) == name);

  check_timer_thread();
  check_teams_of_threads();
  check_error_handler();
  MPI_Finalize();

  std::atexit([] {
    has_ended = true;
    std::puts("passed");
  });
  if (rank == 0) {
    sleep(3);
  } else if (rank == 1) {
    std::thread([] {
      while (!has_ended)
        usleep(1000);
      sleep(2);
      std::abort();
    }).detach();
  }
}
