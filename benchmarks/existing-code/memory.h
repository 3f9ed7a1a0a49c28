/* The memory of a whole job, whether its ranks are processes or threads. */

#ifndef EXISTING_CODE_MEMORY_H
#define EXISTING_CODE_MEMORY_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The number after `field` in a process's file in /proc, or -1 if no line has
   that text. */
static inline double field_of(pid_t process, const char *name,
                              const char *field) {
  char line[4096];
  double value = -1;
  snprintf(line, sizeof line, "/proc/%d/%s", process, name);
  FILE *file = fopen(line, "r");
  while (file && value < 0 && fgets(line, sizeof line, file))
    if (strstr(line, field))
      value = strtod(strstr(line, field) + strlen(field), NULL);
  if (file)
    fclose(file);
  return value;
}

/* Whether no lower rank of the node has the same parent. Collective. */
static inline int is_first_child(void) {
  MPI_Comm node, siblings;
  int place;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &node);
  MPI_Comm_split(node, getppid(), 0, &siblings);
  MPI_Comm_rank(siblings, &place);
  MPI_Comm_free(&siblings);
  MPI_Comm_free(&node);
  return place == 0;
}

/* Collective. Sums a field of a file in /proc over the address spaces of the
   ranks and of Weft's supervisors, in MiB. */
static inline double job_memory(const char *name, const char *field) {
  double kibibytes = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  if (syscall(SYS_gettid) == getpid() &&
      field_of(getpid(), "maps", "libweft-hub") < 0)
    kibibytes = field_of(getpid(), name, field);
  const double parent =
      field_of(getppid(), "maps", "libweft-ranks") >= 0 ||
              field_of(getppid(), "maps", "weft-processes") >= 0
          ? field_of(getppid(), name, field)
          : 0;
  /* Only now, since it makes MPI touch more memory. */
  MPI_Barrier(MPI_COMM_WORLD);
  kibibytes += is_first_child() ? parent : 0;
  MPI_Allreduce(MPI_IN_PLACE, &kibibytes, 1, MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  return kibibytes / 1024;
}

/* Each process's share of the pages that it uses, so shared ones count once. */
static inline double job_pss(void) {
  return job_memory("smaps_rollup", "Pss:");
}

#endif
