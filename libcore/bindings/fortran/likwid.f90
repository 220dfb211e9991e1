! LIKWID's markers for Fortran, as regions of pm. Link with -llikwid from pm's folder.
module likwid
  implicit none (type, external)
  private
  public :: likwid_markerInit, likwid_markerThreadInit, likwid_markerNextGroup, likwid_markerClose
  public :: likwid_markerRegisterRegion, likwid_markerStartRegion, likwid_markerStopRegion
  public :: likwid_markerResetRegion, likwid_markerGetRegion, likwid_getProcessorId, likwid_pinThread

  abstract interface
    subroutine without_arguments()
    end subroutine without_arguments

    subroutine with_tag(regionTag)
      character(*), intent(in) :: regionTag
    end subroutine with_tag
  end interface

  procedure(without_arguments) :: likwid_markerInit, likwid_markerThreadInit
  procedure(without_arguments) :: likwid_markerNextGroup, likwid_markerClose
  procedure(with_tag) :: likwid_markerRegisterRegion, likwid_markerResetRegion
  procedure(with_tag) :: likwid_markerStartRegion, likwid_markerStopRegion

  interface
    ! nr_events is the room in events, and becomes their number.
    subroutine likwid_markerGetRegion(regionTag, nr_events, events, time, count)
      character(*), intent(in) :: regionTag
      integer, intent(inout) :: nr_events
      double precision, intent(out) :: events(*), time
      integer, intent(out) :: count
    end subroutine likwid_markerGetRegion

    integer function likwid_getProcessorId()
    end function likwid_getProcessorId

    ! Gives 1 on success.
    integer function likwid_pinThread(cpu)
      integer, intent(in) :: cpu
    end function likwid_pinThread
  end interface
end module likwid
