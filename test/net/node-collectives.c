// MPICH's shared-memory collectives stay on, unless a process asks for
// MPI_THREAD_MULTIPLE or the processes share CPUs. All then agree on it.
// REQUIRES: two-cpus
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 1 %t | FileCheck %s --check-prefix=ON
// RUN: %weftrun -n 2 -t 1 %t multiple | FileCheck %s --check-prefix=OFF
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 1 %t multiple \
// RUN:   | FileCheck %s --check-prefix=OFF
// RUN: %run taskset -c 0 weftrun -n 2 -t 1 %t | FileCheck %s --check-prefix=OFF
// ON: new segments: {{[1-9]}}
// OFF: new segments: 0

#include "scenarios.h"

static int count_segments(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  int count = 0;
  while (fgets(line, sizeof line, maps))
    count += strstr(line, "/dev/shm/") != NULL;
  fclose(maps);
  return count;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv,
                  argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                  &provided);
  const Place me = place_in(WORLD);
  const int before = count_segments();
  for (int round = 0; round < 50; ++round) {
    int sum = round + me.rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(sum == 2 * round + 1);
  }
  if (me.rank == 0)
    printf("new segments: %d\n", count_segments() - before);
  MPI_Finalize();
}
