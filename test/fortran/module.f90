! The module ompx_mpi, and the clause, with both kinds of handle.
! RUN: %weftfort -I%S/Inputs %s -o %t && WEFT_STATS=1 %weftrun -n 2 -t 2 %t | FileCheck %s
! CHECK: done
program handles
  use mpi_f08
  use omp_lib
  use ompx_mpi
  implicit none
  type(MPI_Comm) :: comm, copy
  integer :: size, process

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, process)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  !$omp parallel private(comm, size)
  comm = ompx_mpi_comm()
  call MPI_Comm_size(comm, size)
  call expect(size == 4 .and. comm == ompx_mpi_comm_f08(), 'the team')
  call MPI_Comm_size(ompx_mpi_parent(comm), size)
  call expect(size == 2, 'its parent')
  !$omp end parallel
  !$omp parallel private(size)
  call MPI_Comm_size(ompx_mpi_comm_from(copy), size)
  call expect(size == 4, 'the team over another parent')
  !$omp end parallel
  !$omp parallel mpi(uniform: copy) private(size)
  call MPI_Comm_size(copy, size)
  call expect(size == 4, 'the clause with a type(MPI_Comm)')
  call expect(ompx_mpi_counter('items_searched  ') >= 0, 'a counter')
  call expect(ompx_mpi_counter('no such thing') == -1, 'no counter')
  call detach(copy)
  !$omp end parallel
  call with_integers()
  call MPI_Finalize()
  if (process == 0) print '(a)', 'done'

contains

  include 'expect.inc'

  subroutine detach(comm)
    type(MPI_Comm), intent(in) :: comm
    integer(omp_event_handle_kind) :: event
    type(MPI_Request) :: request
    integer, asynchronous :: received
    integer :: rank
    call MPI_Comm_rank(comm, rank)
    received = -1
    !$omp task detach(event) shared(received) private(request)
    call MPI_Irecv(received, 1, MPI_INTEGER, mod(rank + 3, 4), 0, comm, request)
    call expect(ompx_mpi_detach(1, request, event) == MPI_SUCCESS, 'a detached request')
    !$omp end task
    call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, 4), 0, comm)
    !$omp taskwait
    call expect(received == mod(rank + 3, 4), 'the task to end with its request')
  end subroutine

end program

subroutine with_integers()
  use mpi
  use ompx_mpi
  implicit none
  integer :: ranks, processes, e
  !$omp parallel private(ranks, processes, e)
  call MPI_Comm_size(ompx_mpi_comm_from(MPI_COMM_WORLD), ranks, e)
  call MPI_Comm_size(ompx_mpi_parent(ompx_mpi_comm()), processes, e)
  if (ranks /= 4 .or. processes /= 2) error stop 'integer handles'
  !$omp end parallel
end subroutine
