// How ranks end, and the status of the job. The arguments are the case and the
// rank that it hits.
// RUN: %weftcc --ranks-as-threads %s -o %t
// DEFINE: %{job} = status=0; env JOB_TIME_LIMIT=60 %weftrun -n 2 -t 2 %t
// DEFINE: %{check} = > %t.out 2>&1 || status=$?; \
// DEFINE:   { sort %t.out | sed /ordinary.process/d; echo "status $status"; } | FileCheck %s --check-prefix

// After MPI_Finalize a rank ends alone, from wherever it is. Rank 3 returns 1.
// RUN: %{job} exit 0 %{check} ALONE
// RUN: %{job} _exit 1 %{check} ALONE
// RUN: %{job} exit-in-team 1 %{check} ALONE
// RUN: %{job} exit-in-thread 0 %{check} ALONE
// RUN: %{job} pthread_exit 1 %{check} ALONE
// ALONE-COUNT-3: outlived it
// As under mpiexec, the bits of all statuses count.
// ALONE-NEXT:    status 7

// Before, it ends the job, though the others wait or sleep.
// RUN: %{job} early-exit 1 %{check} EARLY
// EARLY-DAG: last words
// EARLY-DAG: weft: rank 1: ended with status 7 before MPI_Finalize
// EARLY: status 7
// RUN: %{job} early-return 2 %{check} RETURN
// RETURN: weft: rank 2: ended with status 0 before MPI_Finalize
// RETURN: status 1
// RUN: %{job} abort 3 %{check} ABORT
// ABORT: last words
// ABORT: status 8
// RUN: %{job} crash 1 %{check} CRASH
// RUN: %{job} mpi-error 1 %{check} CRASH
// CRASH-DAG: last words
// CRASH-DAG: weft: rank 1
// RUN: %{job} init-twice 1 %{check} TWICE
// TWICE: weft: rank 1: MPI_Init: MPI was initialized before
// TWICE: status 1

// All ranks may do without MPI, but not just some.
// RUN: %{job} usage 0 %{check} USAGE
// USAGE-COUNT-4: usage
// USAGE-NEXT:    status 2
// RUN: rm -rf %t.first; %{job} one-skips %t.first %{check} SKIPS
// SKIPS: weft: rank {{.}}: ended with status 0 before MPI_Init
// SKIPS: status 1

// The same for ordinary processes, as in a job that uses the network.
// RUN: export MPIR_CVAR_NOLOCAL=1
// RUN: %{job} exit-in-thread 0 %{check} ALONE
// RUN: %{job} early-exit 1 %{check} EARLY
// RUN: %{job} abort 3 %{check} ABORT
// RUN: %{job} crash 1 %{check} CRASH
// RUN: rm -rf %t.first; %{job} one-skips %t.first %{check} SKIPS

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *what;

static int is(const char *name) { return strcmp(what, name) == 0; }

static void *leave(void *unused) { exit(6); }

static void leave_at_once(void) { _exit(6); }

static void end_after_finalize(void) {
  if (is("_exit"))
    _exit(6);
  if (is("exit-in-team")) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
      leave(NULL);
  }
  pthread_t thread;
  if (is("pthread_exit") && atexit(leave_at_once) == 0)
    pthread_exit(NULL);
  if (is("exit-in-thread") && pthread_create(&thread, NULL, leave, NULL) == 0)
    pthread_join(thread, NULL);
  leave(NULL);
}

int main(int argc, char **argv) {
  what = argv[1];
  if (is("usage"))
    return puts("usage"), 2;
  if (is("one-skips") && mkdir(argv[2], 0700) == 0)
    return 0;

  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int is_hit = rank == atoi(argv[2]);
  if (is("early-exit") || is("abort")) {
    if (!is_hit)
      sleep(100);
    printf("last words");
    if (is("abort"))
      MPI_Abort(MPI_COMM_WORLD, 8);
    exit(7);
  }
  if (is_hit && (is("crash") || is("mpi-error"))) {
    fputs("last words", stderr);
    if (is("crash"))
      abort();
    MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  }
  if (is_hit && is("early-return"))
    return 0;
  if (is_hit && is("init-twice"))
    MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();

  if (is_hit)
    end_after_finalize();
  usleep(100000);
  puts("outlived it");
  return rank == 3;
}
