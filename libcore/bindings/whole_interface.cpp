// Names a function from each file of the public interface. The library's link flags ask for this
// table, so a shared object exports all of the interface or none, and a process that links the
// library twice uses one copy for everything, with one set of regions and counters.
#include <tuple>

#include "likwid-marker.h"
#include "pm/listing.h"
#include "pm/per_cpu_set.h"
#include "pm/pm.h"
#include "pm/result.h"
#include "pm/topology.h"

extern "C" [[gnu::visibility("default")]] constinit const auto pm_whole_interface = std::tuple{
    &pm_version,           &pm_region_begin,   &pm_event_set_open,   &pm_counter_register,
    &pm_counter_add_int64, &likwid_markerInit, &pm::list_events,     &pm::pin_thread,
    &pm::core_kind_name,   &pm::Result::load,  &pm::PerCpuSet::start};
