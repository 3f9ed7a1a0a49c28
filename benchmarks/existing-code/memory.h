/* The memory of a whole job, whether its ranks are processes or threads. */

#ifndef EXISTING_CODE_MEMORY_H
#define EXISTING_CODE_MEMORY_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Collective. Sums a field of a file in /proc/self over processes, in MiB. */
static inline double job_memory(const char *path, const char *field) {
  double mebibytes = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  FILE *file = syscall(SYS_gettid) == getpid() ? fopen(path, "r") : NULL;
  if (file) {
    for (char line[256]; fgets(line, sizeof line, file);)
      if (strncmp(line, field, strlen(field)) == 0)
        mebibytes = strtod(line + strlen(field), NULL) / 1024;
    fclose(file);
  }
  MPI_Allreduce(MPI_IN_PLACE, &mebibytes, 1, MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  return mebibytes;
}

/* Each process's share of the pages that it uses, so shared ones count once. */
static inline double job_pss(void) {
  return job_memory("/proc/self/smaps_rollup", "Pss:");
}

#endif
