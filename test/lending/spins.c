// Members that share a core and wait for each other by hand take turns, and
// the program notices nothing of how.
// REQUIRES: gcc
// RUN: gcc -O2 -fopenmp -I%{source}/test/support -I%{mpich_include} %s \
// RUN:   -L%{mpich_lib} -Wl,-rpath,%{mpich_lib} -lmpi -o %t
// RUN: export WEFT_LEND=1 OMP_NUM_THREADS=2
// RUN: for way in load flush lock test sleep handler; do \
// RUN:   %weftexec -n 1 -bind-to hwthread %t $way | FileCheck %s || exit; done
// CHECK: done
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

#include "Inputs/meeting.h"

#include <signal.h>
#include <string.h>

static int turn;

static void spin_on_load(int awaited) {
  while (LOAD(turn) < awaited) {
  }
}

// Its state never repeats.
static void spin_with_flush(int awaited) {
  for (volatile long polls = 0; LOAD(turn) < awaited; ++polls) {
#pragma omp flush
  }
}

// These two call the runtime, so they need not wait for the kernel at all.
static _Thread_local int polls;

static void poll_under_lock(int awaited) {
  for (int seen = -1; seen < awaited; ++polls) {
#pragma omp critical
    seen = LOAD(turn);
  }
}

static void poll_mpi(int awaited) {
  for (int found; LOAD(turn) < awaited; ++polls)
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void spin_and_sleep(int awaited) {
  spin_on_load(awaited);
  EXPECT(usleep(100) == 0);
}

static void take_turns(void (*await)(int), int turns) {
#pragma omp parallel
  for (int own = omp_get_thread_num(); own < turns; own += 2) {
    await(own);
    STORE(turn, own + 1);
  }
  EXPECT_EQUAL(turn, turns);
}

// The first turn shows it, since no helper has come yet.
static void gives_way_at_once(void (*await)(int)) {
  EXPECT_EQUAL(team_size(), 2);
#pragma omp parallel
  if (omp_get_thread_num() == 0)
    await(1);
  else
    STORE(turn, 1);
  EXPECT(polls < 20000);
}

static void must_not_be_called(int signal) { abort(); }

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  if (strcmp(argv[1], "load") == 0) {
    take_turns(spin_on_load, 100);
  } else if (strcmp(argv[1], "flush") == 0) {
    take_turns(spin_with_flush, 100);
  } else if (strcmp(argv[1], "lock") == 0) {
    gives_way_at_once(poll_under_lock);
  } else if (strcmp(argv[1], "test") == 0) {
    gives_way_at_once(poll_mpi);
  } else if (strcmp(argv[1], "sleep") == 0) {
    take_turns(spin_and_sleep, 100);
  } else {
    signal(SIGURG, must_not_be_called);
    take_turns(spin_on_load, 4);
    EXPECT(signal(SIGURG, SIG_DFL) == must_not_be_called);
  }
  MPI_Finalize();
  puts("done");
}
