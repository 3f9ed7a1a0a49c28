// What a process has to itself, a rank has too. Plain processes pass the same
// checks.
// RUN: rm -rf %t && mkdir %t && cd %t && ulimit -S -s 8192
// RUN: %mpicc %s -o plain && %weftcc --ranks-as-threads %s -o recompiled
// RUN: %mpiexec -n 2 ./plain | grep -c passed | grep -x 2
// RUN: %weftrun --ranks-as-threads -t 3 ./plain | grep -c passed | grep -x 3
// RUN: %weftrun -n 2 -t 2 ./recompiled | grep -c passed | grep -x 4

#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <mpi.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, size;
static char name[20];
static volatile sig_atomic_t signals;

static void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }

static void check_file_locks(void) {
  const int file = open("counter", O_RDWR | O_CREAT, 0600);
  for (int turn = 0; turn < size; ++turn) {
    assert(rank != turn || lockf(file, F_LOCK, 0) == 0);
    meet();
    struct flock lock = {.l_type = F_WRLCK};
    assert((fcntl(file, F_SETLK, &lock) == 0) == (rank == turn));
    meet();
    lockf(file, F_ULOCK, 0);
  }
}

static void check_library_state(void) {
  mkdir(name, 0700);
  assert(chdir(name) == 0);
  setenv("WHO", name, 1);
  hcreate(4);
  hsearch((ENTRY){"rank", &rank}, ENTER);
  meet();
  char directory[4096];
  assert(strcmp(basename(getcwd(directory, sizeof directory)), name) == 0);
  assert(strcmp(getenv("WHO"), name) == 0 && !getenv("LD_PRELOAD"));
  assert(hsearch((ENTRY){"rank", NULL}, FIND)->data == &rank);
}

static void check_redirection(void) {
  const int terminal = dup(1);
  assert(freopen("log", "w", stdout));
  meet();
  printf("%s a\n", name);
  assert(fflush(stdout) == 0 && ftell(stdout) == (long)strlen(name) + 3);
  assert(write(1, "b\n", 2) == 2 && system("echo c") == 0);
  dup2(terminal, fileno(stdout));
  char text[40] = "", expected[40];
  snprintf(expected, sizeof expected, "%s a\nb\nc\n", name);
  assert(read(open("log", O_RDONLY), text, sizeof text - 1) > 0);
  assert(strcmp(text, expected) == 0);
}

static void count_signal(int number) { signals += number; }

static void check_signals(void) {
  signal(SIGUSR1, count_signal);
  signal(SIGALRM, count_signal);
  meet();
  raise(SIGUSR1);
  if (rank == 1) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    while (signals == SIGUSR1)
      usleep(1000);
  }
  meet();
  assert(signals == SIGUSR1 + (rank == 1 ? SIGALRM : 0));
}

static int use_stack(long bytes) {
  volatile char room[bytes];
  for (long at = bytes - 1; at >= 0; at -= 4096)
    room[at] = 1;
  return room[bytes - 1];
}

static void check_raised_stack_limit(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = 32 << 20;
  assert(setrlimit(RLIMIT_STACK, &limit) != 0 || use_stack(20 << 20));
}

static void leave_with_seed(void) { _exit(rand() % 100); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(name, sizeof name, "rank%d", rank);
  check_file_locks();
  check_library_state();
  check_redirection();
  check_signals();
  check_raised_stack_limit();
  MPI_Finalize();

  // A child is a copy of its rank, and may return from main.
  srand(rank);
  const pid_t child = fork();
  if (child == 0)
    return atexit(leave_with_seed);
  int status;
  assert(wait(&status) == child && WIFEXITED(status));
  assert(WEXITSTATUS(status) == rand() % 100);
  puts("passed");
}
