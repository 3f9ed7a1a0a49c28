! Under --ranks-as-threads each rank has what a process has, and ends as one does.
! UNSUPPORTED: sanitize-address, sanitize-thread
! RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
! RUN: %weftfort --ranks-as-threads -I%S/Inputs %s -o program
! RUN: %weftrun -n 1 -t 3 ./program stop | sort | FileCheck %s
! CHECK:      rank 0 stops
! CHECK-NEXT: rank 1 stops
! CHECK-NEXT: rank 2 stops
! RUN: %weftrun -n 1 -t 3 ./program error 2>errors || echo "status $?" >>errors
! RUN: FileCheck %s --check-prefix ERROR <errors
! ERROR: ERROR STOP 7
! ERROR: status 7
module state
  integer :: in_module = -1
end module

program unchanged
  use mpi
  use state
  implicit none
  integer :: e, rank, in_common, total, length, back
  integer, allocatable :: seed(:)
  real :: first, again
  character(20) :: word, name
  common /block/ in_common

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  in_module = rank
  in_common = rank
  call expect(count_calls() == 1, 'a saved variable of its own')
  write (name, '(a, i0)') 'unit-', rank
  open (10, file=name)
  call random_seed(size=length)
  seed = spread(rank, 1, length)
  call random_seed(put=seed)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  call expect(total == 3 .and. in_module == rank .and. in_common == rank, 'variables of its own')

  call random_number(first)
  write (10, *) rank
  call MPI_Barrier(MPI_COMM_WORLD, e)
  call random_seed(put=seed)
  call random_number(again)
  rewind (10)
  read (10, *) back
  call expect(abs(first - again) <= 0 .and. back == rank, 'random numbers and units of its own')
  call large_local_array(rank)
  call use_the_heap()

  call get_command_argument(1, word)
  if (word == 'error' .and. rank == 1) error stop 7
  call MPI_Finalize(e)
  if (rank /= 0) call sleep(rank - 1)
  print '(a, i0, a)', 'rank ', rank, ' stops'
  stop

contains

  include 'expect.inc'

  integer function count_calls()
    integer, save :: calls = 0
    calls = calls + 1
    count_calls = calls
  end function

  ! The Fortran bindings load UCX into each rank, whose hooks must leave the others' heaps alone.
  subroutine use_the_heap()
    type :: part
      integer, allocatable :: values(:)
    end type
    type(part) :: parts(200)
    integer :: round, i
    do round = 1, 3
      do i = 1, size(parts)
        parts(i)%values = spread(i, 1, 10000)
      end do
      call MPI_Barrier(MPI_COMM_WORLD, e)
      do i = size(parts), 1, -1
        call expect(all(parts(i)%values == i), 'an intact heap')
        deallocate (parts(i)%values)
      end do
    end do
  end subroutine

  ! It is static under mpifort, and would not fit the stack.
  subroutine large_local_array(value)
    integer, intent(in) :: value
    integer :: large(100000000)
    large(1:size(large):10000000) = value
    call expect(large(1) == value, 'a large array')
  end subroutine

end program
