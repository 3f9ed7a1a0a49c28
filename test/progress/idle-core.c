// A core with nothing to do takes a ready rank from another. No rank sees its
// affinity change, and one that is bound stays where it is.
// REQUIRES: checked, two-cpus
// RUN: %weftcc -O1 %s -o %t
// RUN: cpus=$(%python -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
// RUN: taskset -c $cpus %run weftrun -n 1 -t 8 %t | grep 'done on 8 ranks'
// RUN: taskset -c $cpus %run weftrun -n 8 -t 1 %t | grep 'done on 8 ranks'

#define _GNU_SOURCE
#include "scenarios.h"

#include <sched.h>

static _Thread_local int moves;

// The rank that is being moved gets every chance to go on too early.
void weft_pause_point(const char *name) {
  if (strcmp(name, "run_queue.narrowed") != 0)
    return;
  ++moves;
  usleep(2000);
}

static cpu_set_t own_cpus(void) {
  cpu_set_t cpus;
  EXPECT(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  return cpus;
}

static void bind_to(cpu_set_t cpus) {
  EXPECT(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

static cpu_set_t only(cpu_set_t cpus, int index) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &cpus) && index-- != 0)
      CPU_CLR(cpu, &cpus);
  return cpus;
}

// Ranks 0 and 1 are bound to a core each. The others go back to the second one
// in each step, and have all the work.
static void work_on_one_core(Place me) {
  const cpu_set_t both = own_cpus();
  EXPECT(CPU_COUNT(&both) == 2);
  const cpu_set_t start = only(both, me.rank != 0);
  const cpu_set_t allowed = me.rank < 2 ? start : both;
  for (int all_moves = 0; all_moves < 20;) {
    bind_to(start);
    bind_to(allowed);
    MPI_Allreduce(&moves, &all_moves, 1, MPI_INT, MPI_SUM, WORLD);
    const cpu_set_t found = own_cpus();
    EXPECT(CPU_EQUAL(&found, &allowed));
    EXPECT(CPU_ISSET(sched_getcpu(), &allowed));
    for (double end = MPI_Wtime() + 50e-6; me.rank != 0 && MPI_Wtime() < end;) {
    }
  }
  bind_to(both);
}

SCENARIOS(work_on_one_core)
