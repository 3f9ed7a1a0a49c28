! The least that a job does in Fortran; the driver times it from launch to exit.

program start
  use mpi
  implicit none
  integer :: ranks, error
  call MPI_Init(error)
  call MPI_Allreduce(1, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  print '(a, i0, a)', 'one of ', ranks, ' ranks'
  call MPI_Finalize(error)
end program
