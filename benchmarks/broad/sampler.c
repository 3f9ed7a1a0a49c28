#include "sampler.h"

#include "broad.h"

#include <dlfcn.h>
#include <getopt.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MostBatches = 12, FewestBatches = 3, NameBytes = 64 };

/* Written before the ranks start. */
static struct {
  double milliseconds;
  long iterations;
  double nearest, farthest; /* times of a line that are worth a sample */
  double patience;          /* seconds */
  bool lists, creates_windows, expects_weft;
  regex_t pattern;
} chosen = {.milliseconds = 30, .farthest = 1e9};

struct Sampler {
  int rank, size;
  Line *line;
  uint64_t round;
  double waited;        /* seconds */
  char name[NameBytes]; /* of the current case */
};

static double probe(Sampler *sampler) {
  return time_line(sampler->line, &sampler->round, MPI_COMM_WORLD,
                   sampler->rank == 0);
}

/* A virtual machine's host moves its cores now and then, mostly while they
   sleep. False once the job has waited too long for the chosen distance. */
static bool await_distance(Sampler *sampler) {
  enum { Reached, NotYet, GivenUp } state = NotYet;
  while (state == NotYet) {
    const double start = now_nanoseconds();
    const double line = probe(sampler);
    if (line >= chosen.nearest && line < chosen.farthest)
      state = Reached;
    else if (sampler->waited >= chosen.patience)
      state = GivenUp;
    MPI_Bcast(&state, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (state == NotYet) {
      usleep(2000);
      sampler->waited += 1e-9 * (now_nanoseconds() - start);
    }
  }
  return state == Reached;
}

/* The slowest rank's time, which every rank gets. */
static double run_batch(Steps *run, void *state, long steps) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now_nanoseconds();
  run(state, steps);
  double elapsed = now_nanoseconds() - start;
  MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return elapsed;
}

/* Also the warm-up. Going by the fastest batch so far keeps one delayed batch
   from ending the search early. */
static long choose_steps(Steps *run, void *state, double batch_time) {
  run_batch(run, state, 2);
  double fastest = run_batch(run, state, 2) / 2;
  for (long steps = 8; fastest * (double)steps < batch_time; steps *= 4) {
    const double each = run_batch(run, state, steps) / (double)steps;
    fastest = each < fastest ? each : fastest;
  }
  /* An even number, so that a root that moves on does so in each batch. */
  return 2 + 2 * (long)(batch_time / fastest / 2);
}

static void name_case(char *name, const char *kind, int bytes) {
  if (bytes == 0)
    snprintf(name, NameBytes, "%s", kind);
  else if (bytes % M == 0)
    snprintf(name, NameBytes, "%s/%dM", kind, bytes / M);
  else if (bytes % K == 0)
    snprintf(name, NameBytes, "%s/%dK", kind, bytes / K);
  else
    snprintf(name, NameBytes, "%s/%d", kind, bytes);
}

void read_options(int argc, char **argv) {
  for (int letter = 0; (letter = getopt(argc, argv, "lceom:i:a:b:w:")) != -1;) {
    if (letter == 'l')
      chosen.lists = true;
    else if (letter == 'c')
      forbid_cma();
    else if (letter == 'e')
      chosen.expects_weft = true;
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
           "  -e          fail unless Weft has taken the place of MPICH\n"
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
  setvbuf(stdout, NULL, _IOLBF, 0);
}

bool only_lists_cases(void) { return chosen.lists; }
bool creates_windows(void) { return chosen.creates_windows; }

Sampler *start_sampler(void) {
  Sampler *sampler = allocate(sizeof *sampler);
  if (chosen.lists)
    return sampler;
  if (!chosen.expects_weft)
    check_libraries();
  else if (!dlsym(dlopen(NULL, RTLD_NOW), "ompx_mpi_comm"))
    fail("Weft has not taken the place of MPICH");
  MPI_Comm_rank(MPI_COMM_WORLD, &sampler->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &sampler->size);
  if (sampler->size % 2 != 0)
    fail("the broad experiment needs an even number of ranks, not %d",
         sampler->size);
  /* A fixed count is for ranks that may share a core, which must not spin. */
  if (!chosen.iterations)
    sampler->line = share_line(MPI_COMM_WORLD);
  if (sampler->rank == 0)
    puts("started");
  return sampler;
}

bool begin_case(Sampler *sampler, const char *kind, int bytes) {
  name_case(sampler->name, kind, bytes);
  if (regexec(&chosen.pattern, sampler->name, 0, NULL, 0) != 0)
    return false;
  if (chosen.lists)
    puts(sampler->name);
  return !chosen.lists && (chosen.patience <= 0 || await_distance(sampler));
}

void sample_case(Sampler *sampler, Steps *run, void *state, int operations) {
  const double budget = 1e6 * chosen.milliseconds;
  const long steps = chosen.iterations
                         ? chosen.iterations
                         : choose_steps(run, state, budget / MostBatches);
  double times[MostBatches];
  double lines[MostBatches + 1];
  double spent = 0;
  int batches = 0;
  lines[0] = probe(sampler);
  do {
    times[batches] = run_batch(run, state, steps);
    spent += times[batches++];
    lines[batches] = probe(sampler);
  } while (!chosen.iterations && batches < MostBatches &&
           (batches < FewestBatches || spent < budget));
  for (int i = 0; i < batches && sampler->rank == 0; i++)
    printf("sample %s %.6g %.1f %.1f\n", sampler->name,
           times[i] / (double)(steps * operations), lines[i], lines[i + 1]);
}

void end_case(Sampler *sampler) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (sampler->rank == 0)
    printf("passed %s\n", sampler->name);
}

void stop_sampler(Sampler *sampler) {
  unshare_line(sampler->line);
  if (!chosen.lists && sampler->rank == 0)
    printf("checked on %d ranks\n", sampler->size);
  free(sampler);
}
