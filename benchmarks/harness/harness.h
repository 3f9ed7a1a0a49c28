/* What every case is written against: options, teams, timing and results.
   The same source is built against Weft (BENCH_WEFT) and against other MPIs. */

#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the participants of a case are. */
typedef enum {
  ModeClause = 1,     /* threads of a region with the mpi clause */
  ModeThreadcomm = 2, /* threads between MPIX_Threadcomm_start and _finish */
  ModeProcesses = 4,  /* processes, with no region */
  ModeMultiple = 8,   /* threads that share their process's rank */
  ModeShared = 16,    /* threads of an inner team that share one Weft rank */
  ModeOpenmp = 32,    /* threads of a plain region, which call no MPI */
} Mode;

/* The command line; options.c describes each field. */
typedef struct {
  Mode mode;
  long milliseconds, iterations, warmup, crowded, probe, weftexec;
  long window, prepost, blocking, null, itself, overtaking, common, created;
  long reverse, uniform;
  long stencil, linear, real, bytes, trials;
} Options;

extern Options options;

/* This process, and a process-level communicator for the harness's own use. */
typedef struct {
  MPI_Comm comm;
  int index, count;
  int threads; /* the team size that the layout gives it */
} Process;

extern Process process;

/* One participant. Where threads share an MPI rank, `rank` and `size` still
   count threads, and mpi_rank_of gives the address. */
typedef struct {
  MPI_Comm comm;
  int rank, size;
  int thread, threads;
  const int *first_rank; /* of each process, and then the total */
  bool alone;            /* synchronizes with nobody */
} Rank;

/* team.c */

typedef void RankBody(const Rank *self, long size);

/* Collective over the processes: runs body on `threads` participants here. */
void run_team(int threads, RankBody *body, long size);
bool threads_share_rank(void);
int mpi_rank_of(const Rank *self, int rank);

/* For cases that open regions themselves; null in the other modes. */
MPI_Comm threadcomm_create(int threads);
void threadcomm_start(MPI_Comm comm);
void threadcomm_finish(MPI_Comm comm);
void threadcomm_free(MPI_Comm comm);

/* These use OpenMP and the process-level communicator, so that the harness
   adds nothing to the traffic under test. Values must not be negative. */
void synchronize(const Rank *self);
void combine(const Rank *self, double *values, int count, MPI_Op sum_or_max);

/* pair.c */

/* Rank i of the lower half leads, and talks to rank i of the upper half. With
   the option `itself`, each is its own peer. */
typedef struct {
  MPI_Comm comm;
  int peer, send_tag, receive_tag;
  bool leads;
} Pair;

Pair pair_open(const Rank *self);
void pair_close(const Rank *self, Pair *pair);

/* measure.c */

typedef void Kernel(void *state, long iterations);

/* Collective. Reports the median batch's nanoseconds per operation as "time",
   and the counters per operation. One iteration, taken over all ranks, is
   `operations` operations, of which `concurrent` run side by side. */
void measure(const Rank *self, long size, Kernel *kernel, void *state,
             double operations, double concurrent);
double now_nanoseconds(void);
void report(long size, const char *metric, double value);

/* line.c */

/* Two lines wide, because the prefetcher fetches lines in pairs. */
typedef struct {
  _Alignas(128) _Atomic uint64_t round;
} Line;

/* Two threads count up in turn from `round`, by two for each trip. */
void hand_line_over(Line *shared, uint64_t round, bool leads, long trips);

/* distance.c */

void distance_open(void);
void distance_close(void);
/* Collective, and to be followed by a synchronization. Gives the first thread
   nanoseconds, or 0 if there is no probe. */
double distance_probe(const Rank *self);

/* counters.c */

enum { MaxCounters = 64 };

/* Adds sign times the calling rank's counters, if WEFT_STATS keeps any. */
void counters_add(const Rank *self, double *totals, int sign);
/* Collective: reports the sums over all ranks, divided by `operations`. */
void counters_report(const Rank *self, long size, double *totals,
                     double operations);

/* data.c */

_Noreturn void fail(const char *format, ...)
    __attribute__((format(printf, 1, 2)));
/* Zeroed by the caller's thread, and on pages of its own. */
void *allocate(size_t bytes);
void fill_pattern(void *buffer, size_t bytes, uint64_t seed);
void check_pattern(const void *buffer, size_t bytes, uint64_t seed);

static inline void check_value(const char *what, double got, double expected) {
  if (got != expected)
    fail("wrong data: %s is %.17g, expected %.17g", what, got, expected);
}

/* A stamp in each cache line of a message, and in its last word, makes all of
   the data change cores, and is cheap enough for the timed loop. Messages
   shorter than a word carry none. */
enum { WordsInLine = 8 };

static inline void stamp(void *buffer, size_t bytes, uint64_t value) {
  uint64_t *words = buffer;
  const size_t count = bytes / sizeof value;
  for (size_t i = 0; i < count; i += WordsInLine)
    words[i] = value;
  if (count > 0)
    words[count - 1] = value;
}

static inline void check_word(const uint64_t *words, size_t index,
                              uint64_t value) {
  if (words[index] != value)
    fail("wrong data: the stamp at byte %zu is %lu, expected %lu",
         index * sizeof value, words[index], value);
}

static inline void check_stamp(const void *buffer, size_t bytes,
                               uint64_t value) {
  const size_t count = bytes / sizeof value;
  for (size_t i = 0; i < count; i += WordsInLine)
    check_word(buffer, i, value);
  if (count > 0)
    check_word(buffer, count - 1, value);
}

/* libraries.c */

/* A library path could slip Weft under a baseline, or take the fork away. */
void check_libraries(void);

/* options.c */

void options_parse(int count, char **assignments);
void options_describe(void);
/* Reads a number from a comma-separated list, and steps past it. */
long take_number(const char **list);

#endif
