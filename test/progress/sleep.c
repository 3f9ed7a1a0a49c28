// While nothing happens, the progress thread stays asleep, and so does a rank
// that shares its core.
// RUN: %weftcc -O1 %s -o %t
// RUN: taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" %in_layouts "1x2 2x2" %t

#define _GNU_SOURCE
#include "scenarios.h"

#include <glob.h>
#include <sys/resource.h>

// Zero if there is none.
static long sleeps_of_progress_thread(void) {
  long sleeps = 0;
  glob_t threads;
  glob("/proc/self/task/*/status", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; ++i) {
    char text[4096] = "";
    FILE *file = fopen(threads.gl_pathv[i], "r");
    EXPECT(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    if (strstr(text, "weft-progress") != NULL)
      sleeps = atol(strchr(strstr(text, "\nvoluntary_ctxt_switches"), '\t'));
  }
  globfree(&threads);
  return sleeps;
}

static void one_rank_is_late(Place me) {
  struct rusage before, after;
  usleep(100000);
  const long progress_sleeps = sleeps_of_progress_thread();
  EXPECT(me.size == omp_get_num_threads() || progress_sleeps > 0);
  getrusage(RUSAGE_THREAD, &before);
  if (me.rank == 0)
    usleep(1000000);
  else
    MPI_Recv(NULL, 0, MPI_INT, me.previous, 0, WORLD, NO_STATUS);
  getrusage(RUSAGE_THREAD, &after);
  // Naps of 2 ms would be 500.
  const long sleeps = after.ru_nvcsw - before.ru_nvcsw;
  EXPECT(sleeps > 0 && sleeps < 60);
  EXPECT(sleeps_of_progress_thread() - progress_sleeps < 30);
  if (me.next != 0)
    MPI_Send(NULL, 0, MPI_INT, me.next, 0, WORLD);
}

SCENARIOS(one_rank_is_late)
