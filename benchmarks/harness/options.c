/* The NAME=VALUE arguments. */

#include "harness.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Options options;

static const struct {
  const char *name;
  long *value;
  long initial, least;
  const char *meaning;
} table[] = {
    {"milliseconds", &options.milliseconds, 40, 1, "time to measure each size"},
    {"iterations", &options.iterations, 0, 0,
     "run one batch of this many instead, for counts"},
    {"warmup", &options.warmup, 1, 1, "iterations before that batch"},
    {"crowded", &options.crowded, 0, 0,
     "more ranks than cores: the harness yields while it waits"},
    {"probe", &options.probe, 0, 0,
     "report the distance between the first two cores, as 'line'"},
    {"weftexec", &options.weftexec, 0, 0, "this build for MPICH runs on Weft"},
    {"window", &options.window, 128, 1, "rate, put: operations in flight"},
    {"prepost", &options.prepost, 0, 0,
     "rate: post the receives before the sender may start"},
    {"blocking", &options.blocking, 0, 0, "rate: MPI_Send, not MPI_Isend"},
    {"null", &options.null, 0, 0, "rate: the peer is MPI_PROC_NULL"},
    {"itself", &options.itself, 0, 0, "rate: each sends to its own rank"},
    {"created", &options.created, 0, 0,
     "put: MPI_Win_create, so that no MPI shares the memory"},
    {"overtaking", &options.overtaking, 0, 0,
     "rate: assert mpi_assert_allow_overtaking"},
    {"common", &options.common, 0, 0,
     "pairs of threads that share ranks also share a communicator"},
    {"reverse", &options.reverse, 0, 0,
     "matching: send in reverse order, not shuffled"},
    {"uniform", &options.uniform, 0, 0, "region: use mpi(uniform: ...)"},
    {"stencil", &options.stencil, 27, 5, "halo: 5, 9, 7 or 27 points"},
    {"linear", &options.linear, 0, 0, "halo: decompose as 1 x 1 x threads"},
    {"real", &options.real, 0, 0, "halo: 9 or 27 processes, not 2"},
    {"bytes", &options.bytes, 8, 0, "halo: size of a message"},
    {"trials", &options.trials, 1, 1, "halo: exchanges after the first"},
};

enum { OptionCount = sizeof table / sizeof table[0] };

long take_number(const char **list) {
  char *end = NULL;
  long value = strtol(*list, &end, 10);
  if (end == *list || (*end && *end != ',') || value < 0 || value > INT_MAX)
    fail("'%s' is not a number from 0 to %d", *list, INT_MAX);
  *list = *end ? end + 1 : end;
  return value;
}

static void assign(const char *assignment) {
  size_t length = strcspn(assignment, "=");
  for (int i = 0; i < OptionCount && assignment[length]; i++) {
    if (strlen(table[i].name) != length ||
        strncmp(table[i].name, assignment, length) != 0)
      continue;
    const char *text = assignment + length + 1;
    *table[i].value = take_number(&text);
    if (*text || *table[i].value < table[i].least)
      fail("%s: expected one number, at least %ld", assignment, table[i].least);
    return;
  }
  options_describe();
  fail("unknown option '%s'", assignment);
}

void options_parse(int count, char **assignments) {
  for (int i = 0; i < OptionCount; i++)
    *table[i].value = table[i].initial;
  for (int i = 0; i < count; i++)
    assign(assignments[i]);
}

void options_describe(void) {
  fprintf(stderr, "options:\n");
  for (int i = 0; i < OptionCount; i++)
    fprintf(stderr, "  %-13s %s (%ld)\n", table[i].name, table[i].meaning,
            table[i].initial);
}
