/* A distributed 2-D transform. FFTW keeps its planner in globals. */

#include <fftw3-mpi.h>

enum { Size = 96 };

int main(int argc, char **argv) {
  ptrdiff_t rows, first;
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  fftw_complex *data = fftw_alloc_complex(
      fftw_mpi_local_size_2d(Size, Size, MPI_COMM_WORLD, &rows, &first));
  fftw_plan plan = fftw_mpi_plan_dft_2d(Size, Size, data, data, MPI_COMM_WORLD,
                                        FFTW_FORWARD, FFTW_ESTIMATE);
  for (ptrdiff_t at = 0; at < rows * Size; ++at) {
    data[at][0] = (first * Size + at) % 17;
    data[at][1] = (first * Size + at) % 5;
  }
  fftw_execute(plan);
  printf("row %td: %.10e %.10e\n", first, data[1][0], data[1][1]);
  fftw_destroy_plan(plan);
  return MPI_Finalize();
}
