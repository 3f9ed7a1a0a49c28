// A CPU quota counts as fewer cores: a rank that waits then sleeps, although
// its core is free, because spinning would use up the time of the others.
// REQUIRES: hosts, two-cpus
// RUN: %weftcc %s -o %t
// DEFINE: %{with_quota} = unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup && \
// DEFINE:   for group in $(cut -d: -f2 /proc/self/cgroup) .; do mkdir -p /sys/fs/cgroup/$group && \
// DEFINE:   echo "$0 100000" >/sys/fs/cgroup/$group/cpu.max; done && exec "$@"'
// RUN: %{with_quota} 150000 %in_layouts "1x2 2x1" %t

#define _GNU_SOURCE
#include "scenarios.h"

#include <sys/resource.h>

static void one_rank_is_late(Place me) {
  struct rusage before, after;
  for (int round = 0; round < 8; ++round)
    MPI_Barrier(WORLD);
  getrusage(RUSAGE_THREAD, &before);
  for (int round = 0; round < 20; ++round) {
    if (me.rank == 0)
      usleep(10000);
    MPI_Barrier(WORLD);
  }
  getrusage(RUSAGE_THREAD, &after);
  EXPECT(after.ru_nvcsw - before.ru_nvcsw >= 10);
}

SCENARIOS(one_rank_is_late)
