// An unchanged program lends, recompiled or prebuilt for any OpenMP runtime.
// REQUIRES: two-cpus, gcc
// RUN: %weftcc --ranks-as-threads %s -lm -o %t.recompiled
// RUN: %mpicc -fopenmp -I%{source}/test/support %s -lm -o %t.libomp
// RUN: gcc -fopenmp -I%{source}/test/support -I%{mpich_include} %s -lm \
// RUN:   -L%{mpich_lib} -Wl,-rpath,%{mpich_lib} -lmpi -o %t.libgomp
// RUN: export WEFT_LEND=1
// RUN: %weftrun -n 1 -t 2 %t.recompiled | FileCheck %s
// RUN: %weftrun -n 2 -t 1 %t.recompiled | FileCheck %s
// RUN: %weftrun --ranks-as-threads -n 1 -t 2 %t.libomp | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 %weftrun --ranks-as-threads -n 2 -t 1 %t.libgomp | FileCheck %s
// CHECK: teams of {{[234]}}

// libgomp is still loaded, and must not bind the rank to the first place.
// RUN: gcc -fopenmp -DPLACES -I%{source}/test/support -I%{mpich_include} %s -lm \
// RUN:   -L%{mpich_lib} -Wl,-rpath,%{mpich_lib} -lmpi -o %t.places
// RUN: env OMP_PLACES=threads %weftexec -n 1 %t.places

// RUN: gcc -fopenmp -DSCANS -I%{source}/test/support -I%{mpich_include} %s -lm \
// RUN:   -L%{mpich_lib} -Wl,-rpath,%{mpich_lib} -lmpi -o %t.scans
// RUN: %weftrun --ranks-as-threads -n 1 -t 2 %t.scans 2>&1 | FileCheck %s --check-prefix=LACKS
// LACKS: the job runs without WEFT_LEND, because {{.*}}.scans needs GOMP_loop_start
// LACKS-COUNT-2: the sum is 45 in teams of 1
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

#include "Inputs/cores.h"
#include "Inputs/members.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/wait.h>

#ifdef SCANS
int main(void) {
  int sum = 0, sums[10];
  MPI_Init(NULL, NULL);
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < 10; ++i) {
    sum += i;
#pragma omp scan inclusive(sum)
    sums[i] = sum;
  }
  printf("the sum is %d in teams of %d\n", sums[9], team_size());
  MPI_Finalize();
}
#elif defined(PLACES)
int main(void) {
  MPI_Init(NULL, NULL);
  EXPECT(omp_get_num_places() >= 2);
  MPI_Finalize();
}
#else

static int thread_count(void) {
  DIR *threads = opendir("/proc/self/task");
  int count = -2;
  while (readdir(threads))
    ++count;
  closedir(threads);
  return count;
}

static void only_the_primary_is_the_main_thread(void) {
#pragma omp parallel
  {
    int is_main;
    MPI_Is_thread_main(&is_main);
    EXPECT_EQUAL(is_main, omp_get_thread_num() == 0);
  }
}

// Only OpenMP's waits are left to answer the neighbour.
static void messages_move_in_openmp(int rank) {
  int value = 0, is_watching = 0;
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    usleep(20000);
    value = 7;
    MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return;
  }
  MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    AWAIT(LOAD(is_watching));
  } else {
    STORE(is_watching, 1);
    AWAIT(LOAD(value) == 7);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void runtime_starts_again(int size) {
#pragma omp parallel num_threads(size + 2)
  compute_briefly();
  EXPECT_EQUAL(team_size(), size);
  const int before = thread_count();
  EXPECT(omp_pause_resource_all(omp_pause_hard) == 0);
  AWAIT(thread_count() <= before - (size + 1));
  constructs_work(size);
}

static void child_has_teams(int size) {
  int status;
  const pid_t child = fork();
  if (child == 0)
    _exit(team_size());
  waitpid(child, &status, 0);
  EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == size);
}

int main(void) {
  const int size = omp_get_max_threads();
  EXPECT_EQUAL(team_size(), size);
  EXPECT(getenv("OMP_NUM_THREADS") && atoi(getenv("OMP_NUM_THREADS")) == size);
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  const int rank = world_rank(), threads_before = thread_count();
  for (int busy = 0; busy < 2; ++busy) {
    if (rank == busy)
      await_other_core();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  check_members(size);
  only_the_primary_is_the_main_thread();
  messages_move_in_openmp(rank);
  child_has_teams(size);
  // The largest team, a helper for each of its members, and progress.
  EXPECT(thread_count() - threads_before <= 2 * (size + 2) + 1);
  runtime_starts_again(size);
  MPI_Finalize();
  EXPECT_EQUAL(team_size(), size);
  if (rank == 0)
    printf("teams of %d\n", size);
}
#endif
