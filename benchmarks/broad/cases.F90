! The most common of the broad experiment's cases, through Fortran's bindings. See sampler.h.

module cases
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none

  character(*), parameter :: kinds(*) = [character(9) :: 'pingpong', 'exchange', 'allreduce', 'alltoall']
  integer, parameter :: sizes(*) = [8, 2**10, 2**14, 2**17, 2**20]

  type run_t
    integer :: kind, rank, ranks, peer, count
    integer(c_long) :: round = 0
    real(c_double), allocatable :: out(:, :), in(:, :)
  end type

  interface
    subroutine read_options(count, words) bind(C)
      import
      integer(c_int), value :: count
      type(c_ptr) :: words(*)
    end subroutine
    type(c_ptr) function start_sampler() bind(C)
      import
    end function
    logical(c_bool) function begin_case(sampler, kind, bytes) bind(C)
      import
      type(c_ptr), value :: sampler
      character(kind=c_char) :: kind(*)
      integer(c_int), value :: bytes
    end function
    subroutine sample_case(sampler, steps, state, operations) bind(C)
      import
      type(c_ptr), value :: sampler, state
      type(c_funptr), value :: steps
      integer(c_int), value :: operations
    end subroutine
    subroutine end_case(sampler) bind(C)
      import
      type(c_ptr), value :: sampler
    end subroutine
    subroutine stop_sampler(sampler) bind(C)
      import
      type(c_ptr), value :: sampler
    end subroutine
    subroutine write_block(block, count, first) bind(C)
      import
      real(c_double) :: block(*)
      integer(c_int), value :: count
      real(c_double), value :: first
    end subroutine
    subroutine check_sum(block, count, first, slope) bind(C)
      import
      real(c_double) :: block(*)
      integer(c_int), value :: count
      real(c_double), value :: first, slope
    end subroutine
  end interface

contains

  real(c_double) function mark(run, rank)
    type(run_t), intent(in) :: run
    integer, intent(in) :: rank
    mark = real(run%round * run%ranks + rank, c_double)
  end function

  subroutine ping_pong(run)
    type(run_t) :: run
    integer :: turn, error
    do turn = 0, 1
      if ((turn == 0) .eqv. (run%rank < run%peer)) then
        call write_block(run%out, run%count, mark(run, run%rank))
        call MPI_Send(run%out, run%count, MPI_REAL8, run%peer, 0, MPI_COMM_WORLD, error)
      else
        call MPI_Recv(run%in, run%count, MPI_REAL8, run%peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call check_sum(run%in, run%count, mark(run, run%peer), 1d0)
      end if
    end do
  end subroutine

  subroutine exchange(run)
    type(run_t), asynchronous :: run
    integer :: requests(2), error
    call MPI_Irecv(run%in, run%count, MPI_REAL8, run%peer, 0, MPI_COMM_WORLD, requests(1), error)
    call write_block(run%out, run%count, mark(run, run%rank))
    call MPI_Isend(run%out, run%count, MPI_REAL8, run%peer, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call check_sum(run%in, run%count, mark(run, run%peer), 1d0)
  end subroutine

  subroutine allreduce(run)
    type(run_t) :: run
    integer :: error
    call write_block(run%out, run%count, mark(run, run%rank))
    call MPI_Allreduce(run%out, run%in, run%count, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
    call check_sum(run%in, run%count, run%ranks * (mark(run, 0) + (run%ranks - 1) / 2d0), 1d0 * run%ranks)
  end subroutine

  subroutine alltoall(run)
    type(run_t) :: run
    integer :: other, error
    do other = 0, run%ranks - 1
      call write_block(run%out(:, other), run%count, run%ranks * mark(run, run%rank) + other)
    end do
    call MPI_Alltoall(run%out, run%count, MPI_REAL8, run%in, run%count, MPI_REAL8, MPI_COMM_WORLD, error)
    do other = 0, run%ranks - 1
      call check_sum(run%in(:, other), run%count, run%ranks * mark(run, other) + run%rank, 1d0)
    end do
  end subroutine

  subroutine run_steps(state, count) bind(C)
    type(c_ptr), value :: state
    integer(c_long), value :: count
    type(run_t), pointer :: run
    integer(c_long) :: step
    call c_f_pointer(state, run)
    do step = 1, count
      run%round = run%round + 1
      select case (run%kind)
      case (1); call ping_pong(run)
      case (2); call exchange(run)
      case (3); call allreduce(run)
      case (4); call alltoall(run)
      end select
    end do
  end subroutine

  subroutine run_case(sampler, kind, bytes)
    type(c_ptr), intent(in) :: sampler
    integer, intent(in) :: kind, bytes
    type(run_t), target :: run
    integer :: error
    run%kind = kind
    run%count = bytes / 8
    call MPI_Comm_rank(MPI_COMM_WORLD, run%rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, run%ranks, error)
    run%peer = mod(run%rank + run%ranks / 2, run%ranks)
    allocate (run%out(run%count, 0:run%ranks - 1), run%in(run%count, 0:run%ranks - 1), source=0d0)
    call sample_case(sampler, c_funloc(run_steps), c_loc(run), merge(2, 1, kind == 1))
    call end_case(sampler)
  end subroutine

  subroutine visit_cases()
    type(c_ptr) :: sampler
    integer :: kind, at
    sampler = start_sampler()
    do kind = 1, size(kinds)
      do at = 1, size(sizes)
        if (begin_case(sampler, trim(kinds(kind))//c_null_char, sizes(at))) call run_case(sampler, kind, sizes(at))
      end do
    end do
    call stop_sampler(sampler)
  end subroutine

  subroutine read_command_line()
    character(4096), target :: words(0:command_argument_count())
    type(c_ptr) :: addresses(0:size(words))
    integer :: at
    addresses = c_null_ptr
    do at = 0, ubound(words, 1)
      call get_command_argument(at, words(at))
      words(at) = trim(words(at))//c_null_char
      addresses(at) = c_loc(words(at))
    end do
    call read_options(size(words), addresses)
  end subroutine

end module

program broad
  use cases
  implicit none
  integer :: error
  call read_command_line()
  call MPI_Init(error)
#ifdef BENCH_WEFT
  !$omp parallel mpi
#endif
  call visit_cases()
#ifdef BENCH_WEFT
  !$omp end parallel
#endif
  call MPI_Finalize(error)
end program
