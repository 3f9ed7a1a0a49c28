! Weft's functions for OpenMP threads that are MPI ranks. <ompx_mpi.h> says what each one does.
!
! A function that takes a handle takes an integer or a type of mpi_f08, and returns the same kind.
module ompx_mpi
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_intptr_t, c_loc, c_long_long, &
                                         c_null_char, c_ptr
  use mpi_f08, only: MPI_Comm, MPI_Request
  implicit none
  private
  public :: ompx_mpi_comm, ompx_mpi_comm_f08, ompx_mpi_comm_from, ompx_mpi_parent
  public :: ompx_mpi_detach, ompx_mpi_counter, ompx_mpi_push_clause, assignment(=)

  interface
    integer(c_int) function c_comm() bind(c, name="ompx_mpi_comm")
      import
    end function
    integer(c_int) function c_comm_from(parent) bind(c, name="ompx_mpi_comm_from")
      import
      integer(c_int), value :: parent
    end function
    integer(c_int) function c_parent(comm) bind(c, name="ompx_mpi_parent")
      import
      integer(c_int), value :: comm
    end function
    integer(c_int) function c_detach(n, requests, event) bind(c, name="ompx_mpi_detach")
      import
      integer(c_int), value :: n
      integer(c_int), intent(inout) :: requests(*)
      integer(c_intptr_t), value :: event
    end function
    integer(c_long_long) function c_counter(name) bind(c, name="ompx_mpi_counter")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    subroutine c_push_clause(parent, uniform, place) bind(c, name="ompx_mpi_push_clause")
      import
      integer(c_int), value :: parent, uniform
      type(c_ptr), value :: place
    end subroutine
  end interface

  ! A function's result cannot choose among kinds, so this lets `comm = ompx_mpi_comm()` serve both.
  interface assignment(=)
    module procedure assign_handle
  end interface
  interface ompx_mpi_comm_from
    module procedure comm_from_integer, comm_from_f08
  end interface
  interface ompx_mpi_parent
    module procedure parent_integer, parent_f08
  end interface
  interface ompx_mpi_detach
    module procedure detach_integers, detach_integer, detach_f08s, detach_f08
  end interface
  interface ompx_mpi_push_clause
    module procedure push_integer, push_f08
  end interface

  ! The runtime keeps a pointer to a region's place, so each thread keeps those that it has passed.
  type :: place_list
    character(len=:, kind=c_char), allocatable :: text
    type(place_list), pointer :: next => null()
  end type
  type(place_list), pointer :: places => null()
  !$omp threadprivate(places)

contains

  elemental subroutine assign_handle(comm, handle)
    type(MPI_Comm), intent(out) :: comm
    integer, intent(in) :: handle
    comm%MPI_VAL = handle
  end subroutine

  integer function ompx_mpi_comm()
    ompx_mpi_comm = c_comm()
  end function

  type(MPI_Comm) function ompx_mpi_comm_f08() result(comm)
    comm%MPI_VAL = c_comm()
  end function

  integer function comm_from_integer(parent) result(comm)
    integer, intent(in) :: parent
    comm = c_comm_from(parent)
  end function

  type(MPI_Comm) function comm_from_f08(parent) result(comm)
    type(MPI_Comm), intent(in) :: parent
    comm%MPI_VAL = c_comm_from(parent%MPI_VAL)
  end function

  integer function parent_integer(comm) result(parent)
    integer, intent(in) :: comm
    parent = c_parent(comm)
  end function

  type(MPI_Comm) function parent_f08(comm) result(parent)
    type(MPI_Comm), intent(in) :: comm
    parent%MPI_VAL = c_parent(comm%MPI_VAL)
  end function

  integer function detach_integers(n, requests, event) result(code)
    integer, intent(in) :: n
    integer, intent(inout) :: requests(*)
    integer(c_intptr_t), intent(in) :: event
    code = c_detach(n, requests, event)
  end function

  integer function detach_integer(n, requests, event) result(code)
    integer, intent(in) :: n
    integer, intent(inout) :: requests
    integer(c_intptr_t), intent(in) :: event
    integer :: handles(1)
    if (n > 1) error stop "weft: ompx_mpi_detach: the count is above 1, but the request is a scalar"
    handles = requests
    code = c_detach(n, handles, event)
    requests = handles(1)
  end function

  integer function detach_f08s(n, requests, event) result(code)
    integer, intent(in) :: n
    type(MPI_Request), intent(inout) :: requests(*)
    integer(c_intptr_t), intent(in) :: event
    integer :: handles(n)
    handles = requests(:n)%MPI_VAL
    code = c_detach(n, handles, event)
    requests(:n)%MPI_VAL = handles
  end function

  integer function detach_f08(n, requests, event) result(code)
    integer, intent(in) :: n
    type(MPI_Request), intent(inout) :: requests
    integer(c_intptr_t), intent(in) :: event
    code = detach_integer(n, requests%MPI_VAL, event)
  end function

  integer(c_long_long) function ompx_mpi_counter(name)
    character(len=*), intent(in) :: name
    ompx_mpi_counter = c_counter(trim(name)//c_null_char)
  end function

  subroutine push_integer(parent, uniform, where)
    integer, intent(in) :: parent
    logical, intent(in) :: uniform
    character(len=*), intent(in) :: where
    type(place_list), pointer :: place
    place => places
    do while (associated(place))
      if (place%text(:len(place%text) - 1) == where) exit
      place => place%next
    end do
    if (.not. associated(place)) then
      allocate (place)
      place%text = trim(where)//c_null_char
      place%next => places
      places => place
    end if
    call c_push_clause(parent, merge(1, 0, uniform), c_loc(place%text(1:1)))
  end subroutine

  subroutine push_f08(parent, uniform, where)
    type(MPI_Comm), intent(in) :: parent
    logical, intent(in) :: uniform
    character(len=*), intent(in) :: where
    call push_integer(parent%MPI_VAL, uniform, where)
  end subroutine

end module

! What the code that the mpi clause is lowered to calls.
module ompx_mpi_lowering
  use mpi_f08, only: MPI_Comm, MPI_COMM_WORLD
  use ompx_mpi, only: ompx_mpi_push => ompx_mpi_push_clause
  implicit none
  private
  public :: mpi_clause_needs_a_communicator, ompx_mpi_push, ompx_mpi_keep_region

  ! The compiler shows this name when the argument has another type.
  interface mpi_clause_needs_a_communicator
    module procedure default_parent, integer_parent, f08_parent
  end interface

contains

  integer function default_parent()
    default_parent = MPI_COMM_WORLD%MPI_VAL
  end function

  integer function integer_parent(comm)
    integer, intent(in) :: comm
    integer_parent = comm
  end function

  integer function f08_parent(comm)
    type(MPI_Comm), intent(in) :: comm
    f08_parent = comm%MPI_VAL
  end function

  ! Compilers drop a region that does nothing, but entering one with the clause is collective.
  subroutine ompx_mpi_keep_region()
  end subroutine

end module
