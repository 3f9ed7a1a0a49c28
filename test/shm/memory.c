// The memory that neighbours share has no name and is closed to other users. It
// needs nothing of /proc, so processes may become undumpable at any time. Those
// that cannot share memory at all do not count as one node.
// It polls a window, which is a race to ThreadSanitizer.
// UNSUPPORTED: sanitize-thread
// RUN: %weftcc %s -o %t
// DEFINE: %{no_tracing} = setpriv --bounding-set -sys_ptrace
// RUN: %if hosts %{ %{no_tracing} %} %in_layouts 2x2 %t
// RUN: %if hosts %{ %{no_tracing} %in_layouts 2x2 %t early %}
// RUN: %if hosts %{ env UCX_TLS=tcp,self MPIR_CVAR_CH4_CMA_ENABLE=0 %weftrun -n 2 -t 2 \
// RUN:   unshare --ipc %t apart 2>&1 | FileCheck %s %}
// CHECK: warning: {{.*}} cannot map each other's shared memory
// CHECK: done on 4 ranks

#include "scenarios.h"

#include <sys/prctl.h>
#include <sys/shm.h>

static int count_own_segments(void) {
  int segments = 0;
  char line[512];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {
    struct shmid_ds state;
    int id;
    if (strstr(line, "/SYSV") && sscanf(line, "%*s %*s %*s %*s %d", &id) == 1 &&
        shmctl(id, IPC_STAT, &state) == 0 && state.shm_segsz == 16 << 20) {
      EXPECT((state.shm_perm.mode & (SHM_DEST | 077)) == SHM_DEST);
      ++segments;
    }
  }
  fclose(maps);
  return segments;
}

static void share_window(MPI_Aint size, int ranks_on_node) {
  MPI_Comm node;
  MPI_Win win;
  int *mine, *theirs, unit;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const Place me = place_in(node);
  EXPECT(me.size == ranks_on_node);
  MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, node, &mine, &win);
  *mine = me.rank;
  MPI_Win_fence(0, win);
  MPI_Win_shared_query(win, me.next, &size, &unit, &theirs);
  EXPECT(*theirs == me.next);
  MPI_Win_free(&win);
  MPI_Comm_free(&node);
}

// Only an alarm gets the target's progress thread to answer.
static void reach_sleeping_process(Place me) {
  _Atomic int cell = 0;
  MPI_Win win;
  MPI_Win_create((void *)&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &win);
  if (me.rank < 2) {
    usleep(100000);
    MPI_Win_lock(MPI_LOCK_SHARED, me.rank + 2, 0, win);
    MPI_Put(&(int){1}, 1, MPI_INT, me.rank + 2, 0, 1, MPI_INT, win);
    MPI_Win_unlock(me.rank + 2, win);
  }
  while (me.rank >= 2 && cell == 0)
    usleep(1000);
  MPI_Win_free(&win);
}

int main(int argc, char **argv) {
  const int are_apart = argc > 1 && strcmp(argv[1], "apart") == 0;
  prctl(PR_SET_DUMPABLE, argc == 1 || are_apart);
  MPI_Init(&argc, &argv);
  EXPECT(count_own_segments() == (are_apart ? 1 : 2));
  prctl(PR_SET_DUMPABLE, 0);
#pragma omp parallel mpi
  {
    share_window(64, are_apart ? 2 : 4);
    share_window(1 << 20, are_apart ? 2 : 4);
    reach_sleeping_process(place_in(WORLD));
    report_rank_done();
  }
  return finish_job();
}
