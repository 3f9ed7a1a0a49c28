/* The broad experiment: plain MPI, on any even number of ranks. Every step
   writes all the data that it sends, and checks all that it receives. */

#ifndef BENCH_BROAD_H
#define BENCH_BROAD_H

#include "../harness/harness.h"

enum { K = 1 << 10, M = 1 << 20, MostSizes = 16, Window = 64 };

typedef struct Run Run;
typedef void Action(Run *run);

/* One rank's state in one case at one size. */
struct Run {
  Action *step;
  MPI_Comm comm;
  int rank, size;
  int peer; /* in the other half of the ranks */
  bool leads;
  bool creates_windows; /* on its own memory, in place of allocating them */
  int count;            /* doubles in one block */
  double *out, *in;     /* Case.blocks blocks each */
  long round;           /* of the current step, from 1 */

  /* What a case's `open` makes. The runner frees all but the requests. */
  MPI_Comm derived;
  MPI_Group group;
  MPI_Datatype type;
  MPI_Win window;
  double *exposed, *own_memory;
  int run_length; /* doubles between two gaps of `type` */
  int *counts, *offsets;
  MPI_Request requests[Window];
};

typedef struct {
  const char *name;
  Action *step;
  int bytes[MostSizes]; /* up to the first 0; none for a case with no size */
  Action *open, *close;
  int operations; /* in one step, if more than 1 */
  int blocks;     /* in each buffer, if more than one for each rank */
} Case;

/* Each ends with a case that has no name. */
extern const Case message_cases[], datatype_cases[], collective_cases[],
    one_sided_cases[], communicator_cases[];

/* data.c */

/* The doubles of a block's cache line i hold first + i * slope. */
void write_block(double *block, int count, double first);
void check_sum(const double *block, int count, double first, double slope);

static inline void check_block(const double *block, int count, double first) {
  check_sum(block, count, first, 1);
}

/* What `rank` writes in this step: no other rank or step has the same. */
static inline double mark(const Run *run, int rank) {
  return (double)(run->round * run->size + rank);
}

static inline double *block_of(const Run *run, double *buffer, int index) {
  return buffer + (size_t)index * run->count;
}

/* machine.c */

/* Collective. Gives rank 0 and 1 a line that they share, if on one node. */
Line *share_line(MPI_Comm comm);
void unshare_line(Line *line);
/* Nanoseconds to hand the line over; `round` is the caller's own count. */
double time_line(Line *line, uint64_t *round, MPI_Comm comm, bool leads);
/* Makes cross-memory attach fail from now on, as many containers do. */
void forbid_cma(void);

#endif
