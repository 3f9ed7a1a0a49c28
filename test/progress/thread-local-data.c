// Weft's own threads have a stack beside megabytes of thread-local data, which
// glibc takes out of it.
// RUN: %weftcc %s -o %t
// RUN: ulimit -s 2048 && env OMP_STACKSIZE=32M %in_layouts 2x2 %t %t.data
// RUN: ulimit -s 2048 && env OMP_STACKSIZE=32M MPIR_CVAR_NOLOCAL=1 %in_layouts 2x2 %t %t.data

#include "scenarios.h"

static _Atomic int grid[1 << 20];
#pragma omp threadprivate(grid)

static void progress_thread_serves(Place me) {
  MPI_Win win;
  MPI_Win_create((void *)grid, sizeof grid, sizeof *grid, MPI_INFO_NULL, WORLD,
                 &win);
  if (me.rank < 2) {
    MPI_Win_lock(MPI_LOCK_SHARED, me.rank + 2, 0, win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, me.rank + 2, 0, 1, MPI_INT, MPI_SUM,
                   win);
    MPI_Win_unlock(me.rank + 2, win);
  }
  while (me.rank >= 2 && grid[0] == 0)
    usleep(1000);
  MPI_Win_free(&win);
}

static void worker_writes(Place me, const char *path) {
  MPI_File file;
  MPI_Request request;
  MPI_Status status;
  MPI_File_open(WORLD, path,
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  MPI_File_iwrite_at(file, me.rank * sizeof grid, (void *)grid, sizeof grid,
                     MPI_BYTE, &request);
  MPI_Wait(&request, &status);
  EXPECT(count_in(&status, MPI_BYTE) == sizeof grid);
  MPI_File_close(&file);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  {
    progress_thread_serves(place_in(WORLD));
    worker_writes(place_in(WORLD), argv[1]);
    report_rank_done();
  }
  return finish_job();
}
