! Sentinels, attributes, callbacks, sections, files and C's handles on thread ranks, with each of
! the three bindings.
! RUN: %weftcc -fPIE -c %S/Inputs/from_c.c -o %t.o
! RUN: for binding in 77 90 8; do %weftfort -w -fallow-argument-mismatch -DBINDING=$binding \
! RUN:   -I%S/Inputs %s %t.o -o %t && %weftrun -n 2 -t 2 %t %t.data | FileCheck %s || exit; done
! CHECK: done on 4 ranks
#if BINDING == 8
#define USE_MPI use mpi_f08; implicit none
#define HANDLE(kind) type(kind)
#define NUMBER(handle) handle%MPI_VAL
#else
#define HANDLE(kind) integer
#define NUMBER(handle) handle
#define USE_MPI use mpi; implicit none
#endif

program bindings
  USE_MPI
  integer :: e, process
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, process, e)
  !$omp parallel mpi
  call on_each_rank()
  !$omp end parallel
  call MPI_Finalize(e)
  if (process == 0) print '(a)', 'done on 4 ranks'
end program

subroutine on_each_rank()
#if BINDING == 77
  implicit none
  include 'mpif.h'
#else
  USE_MPI
#endif
#if BINDING == 8
  procedure(MPI_Comm_copy_attr_function) :: add_state
  procedure(MPI_Comm_errhandler_function) :: note_error
#else
  external :: add_state, note_error
#endif
  interface
    integer function c_sees(comm, key, value, file) bind(c)
      integer, value :: comm, key, value, file
    end function
  end interface
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Win) :: window
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Errhandler) :: handler
  integer :: e, rank, size, key, total, grid(4, 4), noted
  integer(MPI_ADDRESS_KIND) :: value, state
  real(8) :: pair(2)
  logical :: found
  character(400) :: name
  common /errors/ noted
  !$omp threadprivate(/errors/)

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, size, e)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  call expect(size == 4 .and. total == 4, 'MPI_IN_PLACE')
  pair = [real(mod(rank, 3), 8), real(rank, 8)]
  call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, e)
  call expect(all(nint(pair) == 2), 'MPI_MAXLOC')
  grid = rank
  call MPI_Sendrecv_replace(grid(2, :), 4, MPI_INTEGER, mod(rank + 1, 4), 0, mod(rank + 3, 4), 0, &
                            MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call expect(all(grid(2, :) == mod(rank + 3, 4)) .and. all(grid(3, :) == rank), 'a section')

  state = 100
  call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN, key, state, e)
  value = rank
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, value, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
  call MPI_Comm_get_attr(copy, key, value, found, e)
  call expect(found .and. value == rank + 100, 'an attribute that a callback has copied')
  call MPI_Comm_get_attr(copy, MPI_TAG_UB, value, found, e)
  call expect(found .and. value >= 32767 .and. value <= huge(0), 'the value of MPI_TAG_UB')
  value = 64
  call MPI_Win_create(grid, value, 4, MPI_INFO_NULL, copy, window, e)
  call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, value, found, e)
  call expect(found .and. value == 4, 'the value of MPI_WIN_DISP_UNIT')
  call MPI_Win_free(window, e)

  call MPI_Comm_create_errhandler(note_error, handler, e)
  call MPI_Comm_set_errhandler(copy, handler, e)
  call MPI_Send(grid, 1, MPI_INTEGER, size, 0, copy, e)
  call expect(e /= MPI_SUCCESS .and. noted == NUMBER(copy), 'the error handler to run')

  call get_command_argument(1, name)
  call MPI_File_open(copy, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                     MPI_INFO_NULL, file, e)
  call MPI_File_write_ordered(file, rank, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call expect(c_sees(NUMBER(copy), key, rank + 100, NUMBER(file)) == 1, 'C to take the handles')
  call MPI_File_close(file, e)
  call expect(e == MPI_SUCCESS .and. NUMBER(file) == NUMBER(MPI_FILE_NULL), 'a closed file')
  call MPI_Comm_delete_attr(MPI_COMM_WORLD, key, e)
  call MPI_Comm_free(copy, e)
contains
  include 'expect.inc'
end subroutine

subroutine add_state(comm, key, state, value, copy, keep, e)
  USE_MPI
  HANDLE(MPI_Comm) :: comm
  integer :: key, e
  integer(MPI_ADDRESS_KIND) :: state, value, copy
  logical :: keep
  copy = value + state
  keep = .true.
  e = MPI_SUCCESS
end subroutine

subroutine note_error(comm, code)
  USE_MPI
  HANDLE(MPI_Comm) :: comm
  integer :: code, noted
  common /errors/ noted
  !$omp threadprivate(/errors/)
  noted = NUMBER(comm)
end subroutine
