// Processes that cannot share memory get an error from MPI_Win_allocate_shared,
// and a window that works from MPI_Win_allocate.
// RUN: %weftcc %s -o %t
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts "2x2" %t

#include "Inputs/windows.h"

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Win win;
    void *base;
    char text[MPI_MAX_ERROR_STRING];
    int error_class, length;
    const int code = MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL,
                                             MPI_COMM_WORLD, &base, &win);
    MPI_Error_class(code, &error_class);
    MPI_Error_string(code, text, &length);
    EXPECT(error_class == MPI_ERR_RMA_SHARED);
    EXPECT(strstr(text, "not all on one node") != NULL);

    Window w = open_window(ALLOCATE, sizeof(int), MPI_COMM_WORLD);
    MPI_Win_fence(0, w.win);
    MPI_Put(&w.rank, 1, MPI_INT, w.right, 0, 1, MPI_INT, w.win);
    MPI_Win_fence(0, w.win);
    EXPECT(*(int *)w.base == w.left);
    close_window(&w);
    report_rank_done();
  }
  return finish_job();
}
