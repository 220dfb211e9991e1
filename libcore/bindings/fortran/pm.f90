! pm for Fortran: regions, event sets and application counters. pm/pm.h says what each call does.
!
! Names lose their trailing blanks. No call stops the program: the optional stat is zero, or negative
! after a failure, and pm_last_error() then says why.
module pm
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  implicit none (type, external)
  private
  public :: pm_last_error, pm_region_begin, pm_region_begin_process, pm_region_end
  public :: pm_event_set, pm_value, pm_reason, pm_counter
  public :: PM_COUNTED, PM_ESTIMATED, PM_UNAVAILABLE
  public :: PM_COUNTER_GLOBAL, PM_COUNTER_PER_WORKER, PM_COUNTER_PER_CODELET

  enum, bind(c)
    enumerator :: PM_COUNTED, PM_ESTIMATED, PM_UNAVAILABLE
  end enum
  enum, bind(c)
    enumerator :: PM_COUNTER_GLOBAL, PM_COUNTER_PER_WORKER, PM_COUNTER_PER_CODELET
  end enum
  integer(c_int), parameter :: type_int64 = 1, type_double = 3, usage_error = -1

  ! If status is PM_UNAVAILABLE, number is NaN and pm_reason() says why.
  type, bind(c) :: pm_value
    real(c_double) :: number = 0
    integer(c_int64_t) :: count = 0
    real(c_double) :: coverage = 0
    type(c_ptr) :: reason = c_null_ptr
    integer(c_int) :: status = PM_COUNTED
  end type pm_value

  ! Its values count from 1. An array for them is allocated to their number, which is 0 after a failure.
  type :: pm_event_set
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: open => open_set, open_process, open_cpus, close => close_set
    procedure :: start => start_set, read => read_set, stop => stop_set, reset => reset_set
    procedure :: accumulate => accumulate_set, size => size_of_set, name => name_in_set, unit => unit_in_set
  end type pm_event_set

  ! It holds 64-bit integers, or with whole=.false. doubles, and takes integers and reals of either size.
  ! An index is a worker's or a codelet's number, from 0.
  type :: pm_counter
    private
    integer(c_int) :: id = -1
    logical :: whole = .true.
  contains
    procedure :: register => register_counter, add => add_to_counter, set => set_counter
    procedure :: max => raise_counter, value => counter_value
  end type pm_counter

  abstract interface
    integer(c_int) function on_name(name) bind(c)
      import :: c_int, c_char
      character(kind=c_char), intent(in) :: name(*)
    end function on_name

    integer(c_int) function on_set(set) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value, intent(in) :: set
    end function on_set

    integer(c_int) function on_values(set, values, capacity) bind(c)
      import :: c_int, c_ptr, pm_value
      type(c_ptr), value, intent(in) :: set
      type(pm_value), intent(inout) :: values(*)
      integer(c_int), value, intent(in) :: capacity
    end function on_values

    type(c_ptr) function text_in_set(set, index) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value, intent(in) :: set
      integer(c_int), value, intent(in) :: index
    end function text_in_set

    integer(c_int) function on_whole(id, amount) bind(c)
      import :: c_int, c_int64_t
      integer(c_int), value, intent(in) :: id
      integer(c_int64_t), value, intent(in) :: amount
    end function on_whole

    integer(c_int) function on_whole_at(id, index, amount) bind(c)
      import :: c_int, c_int64_t
      integer(c_int), value, intent(in) :: id, index
      integer(c_int64_t), value, intent(in) :: amount
    end function on_whole_at

    integer(c_int) function on_real(id, amount) bind(c)
      import :: c_int, c_double
      integer(c_int), value, intent(in) :: id
      real(c_double), value, intent(in) :: amount
    end function on_real

    integer(c_int) function on_real_at(id, index, amount) bind(c)
      import :: c_int, c_double
      integer(c_int), value, intent(in) :: id, index
      real(c_double), value, intent(in) :: amount
    end function on_real_at
  end interface

  procedure(on_name), bind(c, name="pm_region_begin") :: c_region_begin
  procedure(on_name), bind(c, name="pm_region_begin_process") :: c_region_begin_process
  procedure(on_name), bind(c, name="pm_region_end") :: c_region_end
  procedure(on_set), bind(c) :: pm_event_set_size, pm_event_set_start, pm_event_set_reset
  procedure(on_values), bind(c) :: pm_event_set_read, pm_event_set_stop, pm_event_set_accumulate
  procedure(text_in_set), bind(c) :: pm_event_set_name, pm_event_set_unit
  procedure(on_whole), bind(c) :: pm_counter_add_int64, pm_counter_set_int64, pm_counter_max_int64
  procedure(on_whole_at), bind(c) :: pm_counter_add_int64_at, pm_counter_set_int64_at, pm_counter_max_int64_at
  procedure(on_real), bind(c) :: pm_counter_add_double, pm_counter_set_double, pm_counter_max_double
  procedure(on_real_at), bind(c) :: pm_counter_add_double_at, pm_counter_set_double_at, pm_counter_max_double_at

  interface
    type(c_ptr) function c_last_error() bind(c, name="pm_last_error")
      import :: c_ptr
    end function c_last_error

    pure integer(c_size_t) function strlen(text) bind(c)
      import :: c_size_t, c_ptr
      type(c_ptr), value, intent(in) :: text
    end function strlen

    integer(c_int) function pm_event_set_open(set, names) bind(c)
      import :: c_int, c_ptr, c_char
      type(c_ptr), intent(inout) :: set
      character(kind=c_char), intent(in) :: names(*)
    end function pm_event_set_open

    integer(c_int) function pm_event_set_open_process(set, names, pid) bind(c)
      import :: c_int, c_ptr, c_char
      type(c_ptr), intent(inout) :: set
      character(kind=c_char), intent(in) :: names(*)
      integer(c_int), value, intent(in) :: pid
    end function pm_event_set_open_process

    integer(c_int) function pm_event_set_open_cpus(set, names, cpus) bind(c)
      import :: c_int, c_ptr, c_char
      type(c_ptr), intent(inout) :: set
      character(kind=c_char), intent(in) :: names(*), cpus(*)
    end function pm_event_set_open_cpus

    subroutine pm_event_set_close(set) bind(c)
      import :: c_ptr
      type(c_ptr), value, intent(in) :: set
    end subroutine pm_event_set_close

    integer(c_int) function pm_counter_register(scope, name, type, help) bind(c)
      import :: c_int, c_char
      integer(c_int), value, intent(in) :: scope, type
      character(kind=c_char), intent(in) :: name(*), help(*)
    end function pm_counter_register

    integer(c_int) function pm_counter_get_int64(id, value) bind(c)
      import :: c_int, c_int64_t
      integer(c_int), value, intent(in) :: id
      integer(c_int64_t), intent(out) :: value
    end function pm_counter_get_int64

    integer(c_int) function pm_counter_get_double(id, value) bind(c)
      import :: c_int, c_double
      integer(c_int), value, intent(in) :: id
      real(c_double), intent(out) :: value
    end function pm_counter_get_double
  end interface

contains

  ! Its length is known beforehand, since gfortran keeps a deferred one where threads share it.
  pure function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1) :: to_c
    to_c = text
    to_c(len(to_c):) = c_null_char
  end function to_c

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function from_c

  subroutine give(result, stat)
    integer(c_int), intent(in) :: result
    integer, intent(out), optional :: stat
    if (present(stat)) stat = min(result, 0)
  end subroutine give

  function pm_last_error() result(text)
    character(:), allocatable :: text
    text = from_c(c_last_error())
  end function pm_last_error

  function pm_reason(value) result(text)
    type(pm_value), intent(in) :: value
    character(:), allocatable :: text
    text = from_c(value%reason)
  end function pm_reason

  subroutine pm_region_begin(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    call give(c_region_begin(to_c(name)), stat)
  end subroutine pm_region_begin

  subroutine pm_region_begin_process(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    call give(c_region_begin_process(to_c(name)), stat)
  end subroutine pm_region_begin_process

  subroutine pm_region_end(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    call give(c_region_end(to_c(name)), stat)
  end subroutine pm_region_end

  ! It counts the calling thread.
  subroutine open_set(set, names, stat)
    class(pm_event_set), intent(inout) :: set
    character(*), intent(in) :: names
    integer, intent(out), optional :: stat
    call set%close()
    call give(pm_event_set_open(set%handle, to_c(names)), stat)
  end subroutine open_set

  ! It counts all threads of a process; pid 0 is this one.
  subroutine open_process(set, names, pid, stat)
    class(pm_event_set), intent(inout) :: set
    character(*), intent(in) :: names
    integer, intent(in) :: pid
    integer, intent(out), optional :: stat
    call set%close()
    call give(pm_event_set_open_process(set%handle, to_c(names), pid), stat)
  end subroutine open_process

  subroutine open_cpus(set, names, cpus, stat)
    class(pm_event_set), intent(inout) :: set
    character(*), intent(in) :: names, cpus
    integer, intent(out), optional :: stat
    call set%close()
    call give(pm_event_set_open_cpus(set%handle, to_c(names), to_c(cpus)), stat)
  end subroutine open_cpus

  subroutine close_set(set)
    class(pm_event_set), intent(inout) :: set
    call pm_event_set_close(set%handle)
    set%handle = c_null_ptr
  end subroutine close_set

  integer function size_of_set(set)
    class(pm_event_set), intent(in) :: set
    size_of_set = 0
    if (c_associated(set%handle)) size_of_set = pm_event_set_size(set%handle)
  end function size_of_set

  function name_in_set(set, index) result(text)
    class(pm_event_set), intent(in) :: set
    integer, intent(in) :: index
    character(:), allocatable :: text
    text = from_c(pm_event_set_name(set%handle, index - 1))
  end function name_in_set

  function unit_in_set(set, index) result(text)
    class(pm_event_set), intent(in) :: set
    integer, intent(in) :: index
    character(:), allocatable :: text
    text = from_c(pm_event_set_unit(set%handle, index - 1))
  end function unit_in_set

  subroutine start_set(set, stat)
    class(pm_event_set), intent(in) :: set
    integer, intent(out), optional :: stat
    call give(pm_event_set_start(set%handle), stat)
  end subroutine start_set

  subroutine reset_set(set, stat)
    class(pm_event_set), intent(in) :: set
    integer, intent(out), optional :: stat
    call give(pm_event_set_reset(set%handle), stat)
  end subroutine reset_set

  subroutine take_values(take, set, values, stat)
    procedure(on_values) :: take
    class(pm_event_set), intent(in) :: set
    type(pm_value), allocatable, intent(inout) :: values(:)
    integer, intent(out), optional :: stat
    integer(c_int) :: result
    if (allocated(values)) then
      if (size(values) /= set%size()) deallocate(values)
    end if
    if (.not. allocated(values)) allocate(values(set%size()))
    result = take(set%handle, values, size(values))
    if (result < 0) values = [pm_value ::]
    call give(result, stat)
  end subroutine take_values

  subroutine read_set(set, values, stat)
    class(pm_event_set), intent(in) :: set
    type(pm_value), allocatable, intent(inout) :: values(:)
    integer, intent(out), optional :: stat
    call take_values(pm_event_set_read, set, values, stat)
  end subroutine read_set

  subroutine stop_set(set, values, stat)
    class(pm_event_set), intent(in) :: set
    type(pm_value), allocatable, intent(inout) :: values(:)
    integer, intent(out), optional :: stat
    call take_values(pm_event_set_stop, set, values, stat)
  end subroutine stop_set

  ! It adds to sums, which start at zero if they are not yet allocated.
  subroutine accumulate_set(set, sums, stat)
    class(pm_event_set), intent(in) :: set
    type(pm_value), allocatable, intent(inout) :: sums(:)
    integer, intent(out), optional :: stat
    call take_values(pm_event_set_accumulate, set, sums, stat)
  end subroutine accumulate_set

  subroutine register_counter(counter, name, help, whole, scope, stat)
    class(pm_counter), intent(out) :: counter
    character(*), intent(in) :: name
    character(*), intent(in), optional :: help
    logical, intent(in), optional :: whole
    integer, intent(in), optional :: scope
    integer, intent(out), optional :: stat
    character(:), allocatable :: own_help
    integer(c_int) :: own_scope
    own_help = ""
    own_scope = PM_COUNTER_GLOBAL
    if (present(help)) own_help = help
    if (present(scope)) own_scope = scope
    if (present(whole)) counter%whole = whole
    counter%id = pm_counter_register(own_scope, to_c(name), merge(type_int64, type_double, counter%whole), &
                                     to_c(own_help))
    call give(counter%id, stat)
  end subroutine register_counter

  ! A real for a counter of whole numbers fails as it does in C, and is not rounded.
  integer(c_int) function change(counter, amount, index, whole, whole_at, double, double_at)
    class(pm_counter), intent(in) :: counter
    class(*), intent(in) :: amount
    integer, intent(in), optional :: index
    procedure(on_whole) :: whole
    procedure(on_whole_at) :: whole_at
    procedure(on_real) :: double
    procedure(on_real_at) :: double_at
    change = usage_error
    select type (amount)
    type is (integer(int32))
      change = by_whole(int(amount, int64))
    type is (integer(int64))
      change = by_whole(amount)
    type is (real(real32))
      change = by_real(real(amount, real64))
    type is (real(real64))
      change = by_real(amount)
    end select
  contains
    integer(c_int) function by_whole(number)
      integer(int64), intent(in) :: number
      if (.not. counter%whole) then
        by_whole = by_real(real(number, real64))
      else if (present(index)) then
        by_whole = whole_at(counter%id, index, number)
      else
        by_whole = whole(counter%id, number)
      end if
    end function by_whole

    integer(c_int) function by_real(number)
      real(real64), intent(in) :: number
      if (present(index)) then
        by_real = double_at(counter%id, index, number)
      else
        by_real = double(counter%id, number)
      end if
    end function by_real
  end function change

  subroutine add_to_counter(counter, amount, index, stat)
    class(pm_counter), intent(in) :: counter
    class(*), intent(in) :: amount
    integer, intent(in), optional :: index
    integer, intent(out), optional :: stat
    call give(change(counter, amount, index, pm_counter_add_int64, pm_counter_add_int64_at, &
                     pm_counter_add_double, pm_counter_add_double_at), stat)
  end subroutine add_to_counter

  subroutine set_counter(counter, amount, index, stat)
    class(pm_counter), intent(in) :: counter
    class(*), intent(in) :: amount
    integer, intent(in), optional :: index
    integer, intent(out), optional :: stat
    call give(change(counter, amount, index, pm_counter_set_int64, pm_counter_set_int64_at, &
                     pm_counter_set_double, pm_counter_set_double_at), stat)
  end subroutine set_counter

  subroutine raise_counter(counter, amount, index, stat)
    class(pm_counter), intent(in) :: counter
    class(*), intent(in) :: amount
    integer, intent(in), optional :: index
    integer, intent(out), optional :: stat
    call give(change(counter, amount, index, pm_counter_max_int64, pm_counter_max_int64_at, &
                     pm_counter_max_double, pm_counter_max_double_at), stat)
  end subroutine raise_counter

  ! Of all workers or codelets together; NaN if it is not registered.
  real(real64) function counter_value(counter)
    use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
    class(pm_counter), intent(in) :: counter
    integer(int64) :: count
    integer(c_int) :: result
    if (counter%whole) then
      result = pm_counter_get_int64(counter%id, count)
      if (result == 0) counter_value = real(count, real64)
    else
      result = pm_counter_get_double(counter%id, counter_value)
    end if
    if (result < 0) counter_value = ieee_value(0.0_real64, ieee_quiet_nan)
  end function counter_value
end module pm
