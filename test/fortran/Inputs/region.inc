!$omp parallel mpi num_threads(2)
call expect_ranks(MPI_COMM_WORLD, 2, 'a region in an INCLUDE file')
!$omp end parallel
