// What a process has to itself, a rank has too. Plain processes pass the same
// checks.
// RUN: rm -rf %t && mkdir %t && cd %t && ulimit -S -s 8192
// RUN: %mpicc -fopenmp %s -o plain && %weftcc --ranks-as-threads %s -o recompiled
// RUN: %mpiexec -n 2 ./plain | grep -c passed | grep -x 2
// RUN: %weftrun --ranks-as-threads -t 3 ./plain | grep -c passed | grep -x 3
// RUN: %weftrun -n 2 -t 2 ./recompiled | grep -c passed | grep -x 4
// RUN: %weftexec -n 3 sh -c ./plain | grep -c passed | grep -x 3

#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int rank, size;
static char name[20];
static sigset_t blocked;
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
  raise(SIGUSR1); // which MPICH handles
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

static void check_identity(const char *program) {
  pid_t all[8], own = getpid();
  MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
  for (int other = 0; other < size; ++other)
    assert((all[other] == own) == (other == rank));
  assert(gettid() == own);
  assert(strcmp(program_invocation_short_name, basename(program)) == 0);
  char path[4096] = "";
  assert(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
  assert(strcmp(basename(path), basename(program)) == 0);

  // A signal for one rank's process stays pending there alone.
  meet();
  assert(rank != 0 || kill(all[1], SIGUSR2) == 0);
  meet();
  const int taken = sigtimedwait(&blocked, NULL, &(struct timespec){0, 0});
  assert(taken == (rank == 1 ? SIGUSR2 : -1));
}

static void check_descriptors_and_limits(void) {
  const int wanted = 500;
  assert(dup2(1, wanted + rank) == wanted + rank);
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 600 + rank;
  setrlimit(RLIMIT_NOFILE, &limit);
  umask(rank);
  meet();
  for (int other = 0; other < size; ++other)
    assert((fcntl(wanted + other, F_GETFD) >= 0) == (other == rank));
  assert(sysconf(_SC_OPEN_MAX) == 600 + rank && (int)umask(022) == rank);
}

// A filter ends only when no other process holds its pipe.
static void check_children(void) {
  FILE *filter = popen("cat > /dev/null; exit 3", "w");
  meet();
  assert(WEXITSTATUS(pclose(filter)) == 3);
  assert(wait(NULL) == -1 && errno == ECHILD);
  assert(system("env | grep -q 'LD_PRELOAD\\|WEFT_RANKS'") != 0);
}

static void check_program_break(void) {
  char *const start = sbrk(1 << 20);
  assert(start != (char *)-1 && sbrk(0) == start + (1 << 20));
  memset(start, rank, 1 << 20);
  meet();
  assert(start[0] == rank && start[(1 << 20) - 1] == rank);
  // malloc has it too, or a block that grows would leave its old places behind.
  static char *blocks[100];
  for (int each = 0; each < 100; ++each)
    blocks[each] = malloc(100000);
  assert(blocks[99] > start && blocks[99] < (char *)sbrk(0));
}

static void *block(void *unused) {
  pause();
  return unused;
}

// The C library sends signals of its own to the threads for both.
static void check_cancel_and_setgid(void) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, block, NULL);
  meet();
  assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
  assert(result == PTHREAD_CANCELED);
  pthread_create(&thread, NULL, block, NULL);
  assert(setgid(getgid()) == 0);
  pthread_cancel(thread);
  pthread_join(thread, NULL);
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

static void leave_with_seed(void) {
  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  ++threads;
  _exit(threads == 2 ? rand() % 100 : 100);
}

int main(int argc, char **argv) {
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(name, sizeof name, "rank%d", rank);
  check_identity(argv[0]);
  check_descriptors_and_limits();
  check_children();
  check_program_break();
  check_cancel_and_setgid();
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
