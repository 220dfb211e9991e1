! Regions, an application counter and an event set in Fortran, with OpenMP.
program relax
  use pm
  implicit none
  integer, parameter :: points = 1000000
  real, allocatable :: old(:), new(:)
  type(pm_counter) :: updates
  type(pm_event_set) :: events
  type(pm_value), allocatable :: values(:)
  integer :: sweep, i, stat

  call updates%register("updates", "Points that got a new value")
  call events%open("page-faults,instructions", stat)
  if (stat < 0) error stop pm_last_error()
  call events%start()
  allocate(old(points), new(points), source=1.0)

  do sweep = 1, 10
    call pm_region_begin_process("sweep")
    !$omp parallel do
    do i = 2, points - 1
      new(i) = (old(i - 1) + old(i + 1)) / 2
    end do
    call updates%add(points - 2)
    call pm_region_end("sweep")
    old = new
  end do

  call events%stop(values)
  do i = 1, size(values)
    if (values(i)%status == PM_UNAVAILABLE) then
      print "(a, ': ', a)", events%name(i), pm_reason(values(i))
    else
      print "(a, ': ', i0)", events%name(i), values(i)%count
    end if
  end do
  call events%close()
end program relax
