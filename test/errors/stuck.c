// A deadlock ends an unchanged program by itself, with a report. Its twin, in
// which something slow still goes on, is left alone. The slow twins run at
// once, since each takes longer than a proof would.
// RUN: rm -rf %t && mkdir %t && cd %t && %mpicc -g -fopenmp %s -o stuck
// RUN: export JOB_TIME_LIMIT=100
// UNSUPPORTED: sanitize-address, sanitize-thread, sanitize-undefined

// RUN: not %weftexec -n 2 ./stuck tags 2>&1 | FileCheck %s --check-prefix=TAGS
// RUN: not %weftexec -processes -n 2 ./stuck tags 2>&1 | FileCheck %s --check-prefix=TAGS
// RUN: %if hosts %{ not %on_hosts -n 2 weftexec -hosts h1,h2 -n 2 ./stuck tags 2>&1 | FileCheck %s --check-prefix=TAGS %}
// TAGS:      weft: deadlock: no rank can go on, and no message is under way
// TAGS-NEXT:   rank 0: MPI_Recv at stuck.c:[[#]] on MPI_COMM_WORLD, for a receive from rank 1 with tag 7
// TAGS-NEXT:     rank 0 has not received 4 bytes from rank 1 with tag 8
// TAGS-NEXT:   rank 1: MPI_Ssend at stuck.c:[[#]] on MPI_COMM_WORLD, for a send of 4 bytes to rank 0 with tag 8
// TAGS-NEXT:   each of these ranks waits for the next: 0 -> 1 -> 0

// RUN: not %weftrun --ranks-as-threads -n 2 -t 10 ./stuck odd-one 2>&1 | FileCheck %s --check-prefix=ODD
// ODD:      weft: deadlock
// ODD-NEXT:   rank 13: MPI_Wait at stuck.c:[[#]] on "mine", for a receive from rank 2 with tag 5
// ODD-NEXT:   ranks 0-12, 14-19: MPI_Allreduce at stuck.c:[[#]] on a communicator from MPI_Cart_create at stuck.c:[[#]]{{$}}
// ODD-NEXT:   each of these ranks waits for the next: 13 -> 2 -> 13

// Neither idle OpenMP workers nor MPI_Finalize's own barrier hide it.
// RUN: not env WEFT_TRACE=trace.json %weftrun --ranks-as-threads -n 3 -t 1 ./stuck finalize 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FINALIZE
// FINALIZE:      weft: deadlock
// FINALIZE-NEXT:   rank 2: MPI_Finalize at stuck.c:[[#]]
// FINALIZE-NEXT:   ranks 0-1: MPI_Barrier at stuck.c:[[#]] on MPI_COMM_WORLD
// RUN: %python -c 'import json; print(*sorted((e["pid"], e["name"]) for e in json.load(open("trace.json"))["traceEvents"]))' \
// RUN:   | grep "(0, 'wait in MPI_Barrier').*(2, 'wait in MPI_Finalize')"

// RUN: slow() { for plot in sleeps reads thread signal usr1 child tests stopped; do "$@" ./stuck $plot & done; wait; }
// RUN: { slow %weftexec -n 2 & slow %weftexec -processes -n 2 & wait; } | grep -o survived | count 32
// RUN: %if hosts %{ %on_hosts -n 2 weftexec -hosts h1,h2 -n 2 ./stuck thread | grep -o survived | count 2 %}

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { SLOW = 6 }; // seconds

static const char *plot;
static int rank, value;
static sem_t *go;

static int is(const char *name) { return strcmp(plot, name) == 0; }

static void leave_one_out(int size) {
  MPI_Comm grid, mine;
  MPI_Request request;
  MPI_Cart_create(WORLD, 1, &size, &(int){0}, 0, &grid);
  MPI_Comm_dup(WORLD, &mine);
  MPI_Comm_set_name(mine, "mine");
  if (rank == 13) {
    MPI_Irecv(&value, 1, MPI_INT, 2, 5, mine, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, grid);
}

static void post(int signal) { sem_post(go); }

static void *send_late(void *unused) {
  if (is("thread"))
    sleep(SLOW);
  else
    while (sem_wait(go) != 0) {
    }
  MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  return unused;
}

// Rank 1 waits in MPI too, but another of its threads will send.
static void wait_for_own_thread(void) {
  pthread_t thread;
  go = mmap(NULL, sizeof *go, PROT_READ | PROT_WRITE,
            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(go, is("child"), 0);
  if (is("signal")) {
    signal(SIGALRM, post);
    alarm(SLOW);
  } else if (is("usr1")) {
    signal(SIGUSR1, post);
    if (fork() == 0)
      sleep(SLOW), _exit(kill(getppid(), SIGUSR1));
  } else if (is("child") && fork() == 0) {
    sleep(SLOW);
    _exit(sem_post(go));
  }
  pthread_create(&thread, NULL, send_late, NULL);
  MPI_Barrier(WORLD);
  pthread_join(thread, NULL);
}

static void be_slow(void) {
  char command[100];
  int found;
  if (is("sleeps")) {
    sleep(SLOW);
  } else if (is("reads")) {
    snprintf(command, sizeof command, "sleep %d", SLOW);
    fgetc(popen(command, "r"));
  } else if (is("tests")) {
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + SLOW;
         usleep(100))
      MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
  } else {
    // It is stopped while it waits, and its message arrives meanwhile.
    snprintf(command, sizeof command,
             "(sleep 2; kill -STOP %d; sleep %d; kill -CONT %d) &", getpid(),
             SLOW, getpid());
    system(command);
    MPI_Recv(&value, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
  int size, level;
  plot = argv[1];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (is("tags")) {
    if (rank == 0)
      MPI_Recv(&value, 1, MPI_INT, 1, 7, WORLD, MPI_STATUS_IGNORE);
    MPI_Ssend(&value, 1, MPI_INT, 0, 8, WORLD);
  } else if (is("odd-one")) {
    leave_one_out(size);
  } else if (is("finalize")) {
#pragma omp parallel num_threads(3) reduction(+ : value)
    ++value;
    if (rank != 2)
      MPI_Barrier(WORLD);
  } else if (rank == 0) {
    if (is("stopped")) {
      sleep(3);
      MPI_Send(&value, 1, MPI_INT, 1, 1, WORLD);
    }
    MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  } else if (is("thread") || is("signal") || is("usr1") || is("child")) {
    wait_for_own_thread();
  } else {
    be_slow();
  }
  MPI_Finalize();
  puts("survived");
}
