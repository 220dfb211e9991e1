// The functions behind likwid-marker.h.
#include <algorithm>

#include "bindings/c/guard.h"
#include "bindings/own_report/program_start.h"
#include "likwid-marker.h"

namespace {

using MarkerCall = pm::RegionRecorder::MarkerCall;

int call_marker(MarkerCall call, const char* tag) {
  pm::RegionRecorder* recorder = pm::own_recorder();
  if (recorder == nullptr) return PM_OK;
  return pm::guarded(
      [&] { return pm::region_status(recorder->marker(call, tag == nullptr ? "" : tag)); });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
void likwid_markerInit() {}
void likwid_markerThreadInit() {}
void likwid_markerNextGroup() {}
void likwid_markerClose() {}

int likwid_markerRegisterRegion(const char* tag) { return call_marker(MarkerCall::announce, tag); }
int likwid_markerStartRegion(const char* tag) { return call_marker(MarkerCall::start, tag); }
int likwid_markerStopRegion(const char* tag) { return call_marker(MarkerCall::stop, tag); }
int likwid_markerResetRegion(const char* tag) { return call_marker(MarkerCall::reset, tag); }

void likwid_markerGetRegion(const char* tag, int* nevents, double* events, double* time,
                            int* count) {
  pm::RegionRecorder::MarkerSums sums;
  pm::guarded([&] {
    const pm::RegionRecorder* recorder = pm::own_recorder();
    if (recorder != nullptr && tag != nullptr) sums = recorder->marker_sums(tag).value_or(sums);
    return PM_OK;
  });
  if (time != nullptr) *time = sums.seconds;
  if (count != nullptr) *count = static_cast<int>(std::min<std::uint64_t>(sums.calls, INT32_MAX));
  if (nevents == nullptr) return;
  *nevents = events == nullptr ? 0 : std::clamp(*nevents, 0, static_cast<int>(sums.events.size()));
  std::copy_n(sums.events.begin(), *nevents, events);
}
// NOLINTEND(readability-identifier-naming)
