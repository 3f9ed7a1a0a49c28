// Ranks load and store the memory of the others in a shared window.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2 4x1" %t

#include "Inputs/windows.h"

#include <stdint.h>
#include <unistd.h>

static int *query(MPI_Win win, int rank, MPI_Aint *size) {
  int unit, *base;
  MPI_Win_shared_query(win, rank, size, &unit, &base);
  EXPECT(unit == sizeof(int));
  return base;
}

/* Rank r has r ints. */
static void shared(int rank, const char *noncontiguous) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "alloc_shared_noncontig", noncontiguous);
  MPI_Win win;
  MPI_Aint size;
  int *mine;
  MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), info, MPI_COMM_WORLD,
                          &mine, &win);
  MPI_Info_free(&info);
  for (int i = 0; i < rank; i++)
    mine[i] = rank;
  MPI_Win_fence(0, win);
  EXPECT(query(win, rank, &size) == mine);
  EXPECT(query(win, 0, &size) == NULL && size == 0);
  const int *first = query(win, MPI_PROC_NULL, &size);
  EXPECT(size == sizeof(int) && *first == 1);
  for (int other = 1; other < RANKS; other++) {
    const int *theirs = query(win, other, &size);
    EXPECT(size == other * (MPI_Aint)sizeof(int) && theirs[other - 1] == other);
    if (strcmp(noncontiguous, "true") == 0)
      EXPECT((uintptr_t)theirs % getpagesize() == 0);
    else
      EXPECT(theirs == first + other * (other - 1) / 2);
  }
  MPI_Win_free(&win);
}

/* Other flavors show what they can: here, the memory of the same process. */
static void created(int rank, int process) {
  int processes[RANKS];
  MPI_Allgather(&process, 1, MPI_INT, processes, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Win win;
  MPI_Win_create(&rank, sizeof rank, sizeof rank, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &win);
  for (int other = 0; other < RANKS; other++) {
    MPI_Aint size;
    const int *theirs = query(win, other, &size);
    EXPECT(processes[other] == process ? *theirs == other : size == 0);
  }
  MPI_Aint size;
  const int *lowest = query(win, MPI_PROC_NULL, &size);
  EXPECT(processes[0] == process ? *lowest == 0 : size == 0);
  MPI_Win_free(&win);
}

static int lies_in_dev_shm(const void *address) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512], *rest = NULL;
  while (fgets(line, sizeof line, maps))
    if (strtoul(line, &rest, 16) <= (uintptr_t)address &&
        (uintptr_t)address < strtoul(rest + 1, NULL, 16))
      break;
  fclose(maps);
  return strstr(line, "/dev/shm") != NULL;
}

static void allocated(int rank) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  MPI_Win win;
  MPI_Aint size;
  int *mine;
  MPI_Win_allocate(sizeof(int), sizeof(int), info, MPI_COMM_WORLD, &mine, &win);
  MPI_Info_free(&info);
  EXPECT((uintptr_t)mine % 65536 == 0);
  *mine = rank;
  MPI_Win_fence(0, win);
  EXPECT(*query(win, 3 - rank, &size) == 3 - rank);
  EXPECT(!lies_in_dev_shm(mine));
  MPI_Win_free(&win);
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int process = world_rank();
#pragma omp parallel mpi
  {
    shared(world_rank(), "false");
    shared(world_rank(), "true");
    created(world_rank(), process);
    allocated(world_rank());
    report_rank_done();
  }
  return finish_job();
}
