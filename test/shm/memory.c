// The memory that neighbours share has no name, is closed to other users, and
// is refused with the cause if the system allows too little.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts 2x2 %t
// RUN: not %weftrun -n 2 -t 2 %t limit 2>&1 | FileCheck %s
// CHECK: weft: {{.*}}bytes of shared memory are needed, but `ulimit -f` allows 4096

#include "scenarios.h"

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>

static int count_private_segments(void) {
  int segments = 0;
  glob_t descriptors;
  glob("/proc/self/fd/*", 0, NULL, &descriptors);
  for (size_t i = 0; i < descriptors.gl_pathc; ++i) {
    char target[32] = "";
    struct stat file;
    if (readlink(descriptors.gl_pathv[i], target, sizeof target - 1) < 0 ||
        strncmp(target, "/memfd:weft ", 12) != 0)
      continue;
    EXPECT(stat(descriptors.gl_pathv[i], &file) == 0);
    EXPECT(file.st_nlink == 0 && (file.st_mode & 077) == 0);
    ++segments;
  }
  globfree(&descriptors);
  return segments;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1)
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
#pragma omp parallel mpi
  MPI_Barrier(WORLD);
  EXPECT(count_private_segments() == 1);
  const int speaks = place_in(WORLD).rank == 0;
  MPI_Finalize();
  if (speaks)
    puts("done on 4 ranks");
}
