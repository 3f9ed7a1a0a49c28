/* Weft's counters around a kernel. Other MPIs report none. */

#include "harness.h"

#include <stdlib.h>

#ifdef BENCH_WEFT
#include <ompx_mpi.h>
#else
/* A build for MPICH finds it under weftexec. */
__attribute__((weak)) long long ompx_mpi_counter(const char *name);
#endif

static const char *const names[] = {
    "inline_messages",      "eager_messages",
    "direct_messages",      "vci_eager_messages",
    "vci_direct_messages",  "matched_messages",
    "unexpected_messages",  "out_of_sequence_messages",
    "items_searched",       "match_nanoseconds",
    "failed_try_locks",     "locks_taken",
    "shared_lines_written", "polls",
    "lines_polled",         "layout_exchanges",
    "searches.0",           "searches.1",
    "searches.2",           "searches.3",
    "searches.4",           "searches.5",
    "searches.6",           "searches.7",
    "searches.8",           "searches.9",
    "searches.10",          "searches.11",
    "searches.12",          "searches.13"};

enum { CounterCount = sizeof names / sizeof names[0] };
_Static_assert((int)CounterCount <= (int)MaxCounters, "raise MaxCounters");

static bool counting(void) {
#ifdef BENCH_WEFT
  const bool has_ranks =
      options.mode & (ModeClause | ModeThreadcomm | ModeShared);
#else
  const bool has_ranks = ompx_mpi_counter != NULL;
#endif
  return has_ranks && getenv("WEFT_STATS");
}

void counters_add(const Rank *self, double *totals, int sign) {
  if (!counting())
    return;
  if (threads_share_rank()) {
    /* One thread reads for all, once all have done their part. */
#pragma omp barrier
    if (self->thread != 0)
      return;
  }
  for (int i = 0; i < CounterCount; i++)
    totals[i] += (double)(sign * ompx_mpi_counter(names[i]));
}

void counters_report(const Rank *self, long size, double *totals,
                     double operations) {
  if (!counting())
    return;
  combine(self, totals, CounterCount, MPI_SUM);
  for (int i = 0; i < CounterCount && self->rank == 0; i++)
    if (ompx_mpi_counter(names[i]) >= 0)
      report(size, names[i], totals[i] / operations);
}
