! Every form of the clause in free source form, also as saved with CR LF.
! RUN: %weftfort -O2 -Wall -Werror -I%S/Inputs %s -o %t && %weftrun -n 2 -t 3 %t | FileCheck %s
! RUN: sed 's/$/\r/' %s >%t.crlf.F90 && %weftfort -I%S/Inputs %t.crlf.F90 -o %t.crlf
! RUN: %weftrun -n 2 -t 3 %t.crlf | FileCheck %s
! CHECK: done
#define AS_RANKS mpi(uniform: world)
program forms
  use mpi
  use omp_lib
  implicit none
  integer :: e, i, j, process, processes, half, world, comms(2), total, calls, inside
  character(40) :: text

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, process, e)
  call MPI_Comm_size(MPI_COMM_WORLD, processes, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, world, e)
  call MPI_Comm_split(MPI_COMM_WORLD, process, 0, half, e)
  comms = [half, world]

  !$omp parallel mpi
  call expect_ranks(MPI_COMM_WORLD, 3, 'no argument')
  !$omp end parallel

  !$OMP Parallel Num_Threads(2), MPI ( World ) ! a comment with mpi in it
  call expect_ranks(world, 2, 'any letter case')
  !$OMP END PARALLEL

  !$omp mpi(uniform: comms(min(2, 3))), num_threads(2)
  call expect_ranks(world, 2, 'the short form')
  !$omp end mpi

  !$omp para&
  !$omp&llel &  ! continued
  ! a comment in between

  !$omp m&
  !$omp   &pi(uniform: &
  !$omp       world) &
  !$omp pri&
  ! a comment within a word

  !$omp&va&
  !$omp&te(i)
  call expect_ranks(world, 3, 'continuation lines')
  !$omp end parallel mpi

  !$omp parallel AS_RANKS
  call expect_ranks(world, 3, 'a macro')
  !$omp end parallel

#if 0
  !$omp parallel mpi mpi
#endif
  include 'region.inc'

  !$omp parallel mpi if(.false.)
  call expect_ranks(MPI_COMM_WORLD, 1, 'a team of one')
  !$omp end parallel

  !$omp parallel do schedule(static, 1) mpi(world)
  do i = 1, 3
    call expect_ranks(world, 3, 'parallel do')
  end do

  !$omp parallel sections mpi(world)
  call expect_ranks(world, 3, 'parallel sections')
  !$omp end parallel sections

  !$omp parallel masked mpi(world)
  call expect_ranks(world, 3, 'parallel masked')
  !$omp end parallel masked

  !$omp parallel mpi(world)
  block
    call expect_ranks(world, 3, 'a block for a body')
  end block

  ! An empty region still takes its mark, which the next one must not get.
  !$omp parallel mpi
  !$omp end parallel
  !$omp parallel mpi
  block
  end block
  !$omp parallel
  call expect_ranks(MPI_COMM_WORLD, 1, 'no clause')
  !$omp end parallel

  ! The argument is evaluated once. It and the other clauses may open regions themselves.
  calls = 0
  !$omp parallel mpi(after_region(world)) num_threads(after_region(2)) if(parallel: after_region(1) > 0)
  call expect_ranks(world, 2, 'clauses that open regions')
  !$omp parallel do
  do i = 1, 2
  end do
  !$omp end parallel
  total = 0
  !$omp parallel do mpi(world) num_threads(after_region(2)) reduction(+: total)
  rows: do i = 1, 2
    do j = 1, 2; total = total + 1; end do
    call expect_ranks(world, 2, 'a loop whose clauses open regions')
  end do rows
  !$omp end parallel do
  call expect(calls == 4 .and. total == 4, 'each expression to be evaluated once')

  ! So may the bounds and the chunk size of a loop.
  calls = 0
  total = 0
  !$omp parallel do mpi(world) collapse(2) schedule(dynamic, after_region(1)) &
  !$omp default(none) shared(world) reduction(+: total)
  columns: do i = after_region(1), &
    after_region(2)
    do j = 1, max(after_region(3), 1)
      total = total + 1
      call expect_ranks(world, 3, 'bounds that open regions')
    end do
  end do columns
  call expect(calls == 4 .and. total == 6, 'each bound to be evaluated once')

  call names_stay_free(half)
  text = '!$omp parallel mpi'
  call expect(text(16:) == 'mpi', 'a string to stay as it is')
  call MPI_Finalize(e)
  if (process == 0) print '(a)', 'done'

contains

  include 'expect.inc'

  subroutine expect_ranks(comm, threads, what)
    integer, intent(in) :: comm, threads
    character(*), intent(in) :: what
    integer :: size, e
    call MPI_Comm_size(comm, size, e)
    call expect(size == processes*threads, 'all ranks with '//what)
  end subroutine

  integer function after_region(value)
    integer, intent(in) :: value
    calls = calls + 1
    !$omp parallel num_threads(2)
    !$omp masked
    call MPI_Comm_size(world, inside, e)
    !$omp end masked
    !$omp end parallel
    call expect(inside == processes, 'a plain region')
    after_region = value
  end function

end program

subroutine names_stay_free(mpi)
  implicit none
  integer :: mpi, uniform, e
  uniform = 0
  !$omp parallel mpi(mpi) firstprivate(mpi) private(e) reduction(max: uniform)
  call MPI_Comm_size(mpi, uniform, e)
  !$omp end parallel
  if (uniform /= 3) error stop 'mpi and uniform as names'
end subroutine
