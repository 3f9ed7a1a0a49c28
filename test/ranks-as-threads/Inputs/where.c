// Says how many ranks there are, and how many share rank 0's address space.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef EXTRA
void *extra = (void *)EXTRA;
#endif

static int has_mapped(const char *name) {
  int found = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps);)
    found |= strstr(line, name) != NULL;
  fclose(maps);
  return found;
}

int main(int argc, char **argv) {
  int rank, size;
  int status = 0;
  if (argc > 1 && strcmp(argv[1], "fork") == 0) {
    if (fork() != 0)
      return wait(&status) < 0 || status != 0;
  } else if (argc > 1) {
    execv(argv[1], argv + 1);
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0 && mmap(NULL, 1, PROT_READ, MAP_PRIVATE,
                        memfd_create("of-rank-0", 0), 0) == MAP_FAILED)
    return 1;
  MPI_Barrier(MPI_COMM_WORLD);
  int counts[] = {has_mapped("of-rank-0"), has_mapped("libweft-engine")};
  MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%d ranks, %d together, %d on Weft\n", size, counts[0], counts[1]);
  return MPI_Finalize();
}
