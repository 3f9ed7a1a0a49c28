/* Runs the chosen cases in batches, and prints a line for each batch:
   "sample CASE NANOSECONDS LINE_BEFORE LINE_AFTER". */

#include "broad.h"

#include <getopt.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MostBatches = 12, FewestBatches = 3, NameBytes = 64 };

static const Case *const families[] = {message_cases, datatype_cases,
                                       collective_cases, one_sided_cases,
                                       communicator_cases};

/* Written before the ranks start. */
static struct {
  double milliseconds;
  long iterations;
  double nearest, farthest; /* times of a line that are worth a sample */
  double patience;          /* seconds */
  bool lists, creates_windows;
  regex_t pattern;
} chosen = {.milliseconds = 30, .farthest = 1e9};

typedef struct {
  Line *line;
  uint64_t round;
  double waited; /* seconds */
} Probe;

/* A virtual machine's host moves its cores now and then, mostly while they
   sleep. False once the job has waited too long for the chosen distance. */
static bool await_distance(Probe *probe, int rank) {
  enum { Reached, NotYet, GivenUp } state = NotYet;
  while (state == NotYet) {
    const double start = now_nanoseconds();
    const double line =
        time_line(probe->line, &probe->round, MPI_COMM_WORLD, rank == 0);
    if (line >= chosen.nearest && line < chosen.farthest)
      state = Reached;
    else if (probe->waited >= chosen.patience)
      state = GivenUp;
    MPI_Bcast(&state, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (state == NotYet) {
      usleep(2000);
      probe->waited += 1e-9 * (now_nanoseconds() - start);
    }
  }
  return state == Reached;
}

/* The slowest rank's time, which every rank gets. */
static double run_batch(const Case *test, Run *run, long steps) {
  MPI_Barrier(run->comm);
  const double start = now_nanoseconds();
  for (long i = 0; i < steps; i++) {
    run->round++;
    test->step(run);
  }
  double elapsed = now_nanoseconds() - start;
  MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, run->comm);
  return elapsed;
}

/* Also the warm-up. Going by the fastest batch so far keeps one delayed batch
   from ending the search early. */
static long choose_steps(const Case *test, Run *run, double batch_time) {
  run_batch(test, run, 2);
  double fastest = run_batch(test, run, 2) / 2;
  for (long steps = 8; fastest * (double)steps < batch_time; steps *= 4) {
    const double each = run_batch(test, run, steps) / (double)steps;
    fastest = each < fastest ? each : fastest;
  }
  /* An even number, so that a root that moves on does so in each batch. */
  return 2 + 2 * (long)(batch_time / fastest / 2);
}

static void sample(const Case *test, Run *run, const char *name, Probe *probe) {
  const double budget = 1e6 * chosen.milliseconds;
  const long steps = chosen.iterations
                         ? chosen.iterations
                         : choose_steps(test, run, budget / MostBatches);
  const int operations = test->operations ? test->operations : 1;
  double times[MostBatches];
  double lines[MostBatches + 1];
  double spent = 0;
  int batches = 0;
  lines[0] = time_line(probe->line, &probe->round, run->comm, run->rank == 0);
  do {
    times[batches] = run_batch(test, run, steps);
    spent += times[batches++];
    lines[batches] =
        time_line(probe->line, &probe->round, run->comm, run->rank == 0);
  } while (!chosen.iterations && batches < MostBatches &&
           (batches < FewestBatches || spent < budget));
  for (int i = 0; i < batches && run->rank == 0; i++)
    printf("sample %s %.6g %.1f %.1f\n", name,
           times[i] / (double)(steps * operations), lines[i], lines[i + 1]);
}

static void release(Run *run) {
  if (run->window != MPI_WIN_NULL)
    MPI_Win_free(&run->window);
  if (run->type != MPI_DATATYPE_NULL)
    MPI_Type_free(&run->type);
  if (run->group != MPI_GROUP_NULL)
    MPI_Group_free(&run->group);
  if (run->derived != MPI_COMM_NULL)
    MPI_Comm_free(&run->derived);
  free(run->own_memory);
  free(run->counts);
  free(run->offsets);
  free(run->in);
  free(run->out);
}

static void run_case(const Case *test, int bytes, const char *name,
                     Probe *probe) {
  Run run = {.comm = MPI_COMM_WORLD,
             .creates_windows = chosen.creates_windows,
             .count = bytes / (int)sizeof(double),
             .derived = MPI_COMM_NULL,
             .group = MPI_GROUP_NULL,
             .type = MPI_DATATYPE_NULL,
             .window = MPI_WIN_NULL};
  MPI_Comm_rank(run.comm, &run.rank);
  MPI_Comm_size(run.comm, &run.size);
  if (chosen.patience > 0 && !await_distance(probe, run.rank))
    return;
  run.peer = (run.rank + run.size / 2) % run.size;
  run.leads = run.rank < run.peer;
  const size_t blocks = test->blocks ? test->blocks : run.size;
  run.out = allocate(blocks * bytes);
  run.in = allocate(blocks * bytes);
  if (test->open)
    test->open(&run);
  sample(test, &run, name, probe);
  if (test->close)
    test->close(&run);
  release(&run);
  MPI_Barrier(run.comm);
  if (run.rank == 0)
    printf("passed %s\n", name);
}

static void name_case(char *name, const Case *test, int bytes) {
  if (bytes == 0)
    snprintf(name, NameBytes, "%s", test->name);
  else if (bytes % M == 0)
    snprintf(name, NameBytes, "%s/%dM", test->name, bytes / M);
  else if (bytes % K == 0)
    snprintf(name, NameBytes, "%s/%dK", test->name, bytes / K);
  else
    snprintf(name, NameBytes, "%s/%d", test->name, bytes);
}

static void visit_cases(Probe *probe) {
  for (size_t family = 0; family < sizeof families / sizeof *families; family++)
    for (const Case *test = families[family]; test->name; test++)
      for (int i = 0; i == 0 || test->bytes[i]; i++) {
        char name[NameBytes];
        name_case(name, test, test->bytes[i]);
        if (regexec(&chosen.pattern, name, 0, NULL, 0) != 0)
          continue;
        if (chosen.lists)
          puts(name);
        else
          run_case(test, test->bytes[i], name, probe);
      }
}

static void run_rank(void) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size % 2 != 0)
    fail("the broad experiment needs an even number of ranks, not %d", size);
  /* A fixed count is for ranks that may share a core, which must not spin. */
  Probe probe = {.line = chosen.iterations ? NULL : share_line(MPI_COMM_WORLD)};
  if (rank == 0)
    puts("started");
  visit_cases(&probe);
  unshare_line(probe.line);
  if (rank == 0)
    printf("checked on %d ranks\n", size);
}

static void parse_arguments(int argc, char **argv) {
  for (int letter = 0; (letter = getopt(argc, argv, "lcom:i:a:b:w:")) != -1;) {
    if (letter == 'l')
      chosen.lists = true;
    else if (letter == 'c')
      forbid_cma();
    else if (letter == 'o')
      chosen.creates_windows = true;
    else if (letter == 'm')
      chosen.milliseconds = strtod(optarg, NULL);
    else if (letter == 'i')
      chosen.iterations = strtol(optarg, NULL, 10);
    else if (letter == 'a')
      chosen.nearest = strtod(optarg, NULL);
    else if (letter == 'b')
      chosen.farthest = strtod(optarg, NULL);
    else if (letter == 'w')
      chosen.patience = strtod(optarg, NULL);
    else
      fail("usage: broad [OPTION...] [PATTERN]\n"
           "  -l          list the cases\n"
           "  -c          run without cross-memory attach\n"
           "  -o          make windows on own memory, which no MPI shares\n"
           "  -m MS       the time for each case\n"
           "  -i STEPS    run one batch of so many steps instead\n"
           "  -w SECONDS  wait so long in all for a cache line's time to be\n"
           "  -a NS       above this\n"
           "  -b NS       and below this, and skip a case where it is not");
  }
  const char *pattern = optind < argc ? argv[optind] : "";
  if (regcomp(&chosen.pattern, pattern, REG_EXTENDED | REG_NOSUB) != 0)
    fail("'%s' is not a regular expression", pattern);
}

int main(int argc, char **argv) {
  parse_arguments(argc, argv);
  if (chosen.lists) {
    visit_cases(NULL);
    return EXIT_SUCCESS;
  }
  check_libraries();
  setvbuf(stdout, NULL, _IOLBF, 0);
  MPI_Init(NULL, NULL);
#ifdef BENCH_WEFT
#pragma omp parallel mpi
#endif
  run_rank();
  MPI_Finalize();
  return EXIT_SUCCESS;
}
