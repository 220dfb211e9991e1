// PAPI's high-level calls, as regions. Only a program that calls them links this file.
#include <sys/stat.h>

#include <cstdlib>

#include "library.h"
#include "pm/pm.h"

namespace pm::papi {
namespace {

std::string setting(const char* variable, const char* otherwise) {
  const char* text = ::secure_getenv(variable);
  return text == nullptr || *text == '\0' ? otherwise : text;
}

std::string output_folder() { return setting("PAPI_OUTPUT_DIRECTORY", ".") + "/papi_hl_output"; }

// As with PAPI, the program writes a report unasked. This must come before its other calls.
[[gnu::constructor]] void ask_for_report() {
  std::string events = setting("PAPI_EVENTS", "task-clock,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_OPS");
  if (events == "NONE") return;
  // pm knows by itself which events are levels.
  for (const std::string_view suffix : {"=instant", "=delta"}) {
    for (auto at = events.find(suffix); at != std::string::npos; at = events.find(suffix))
      events.erase(at, suffix.size());
  }
  std::string folder = output_folder();
  // In a file's name, % begins a placeholder.
  for (auto at = folder.find('%'); at != std::string::npos; at = folder.find('%', at + 2))
    folder.insert(at, 1, '%');
  pm_report_at_exit(events.c_str(), (folder + "/run.%p.json").c_str());
}

// Under pm-stat, or with pm's own variables, the report goes elsewhere.
bool make_output_folder() {
  for (const char* variable : {"PM_SHARED_MEMORY", "PM_EVENTS", "PM_GROUP", "PM_OUTPUT"}) {
    if (!setting(variable, "").empty()) return false;
  }
  return setting("PAPI_EVENTS", "") != "NONE" && ::mkdir(output_folder().c_str(), 0777) == 0;
}

// The calling thread's open regions.
constinit thread_local int open_regions = 0;

}  // namespace
}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_hl_region_begin(const char* name) {
  PAPI_library_init(PAPI_VER_CURRENT);
  return call([&] {
    [[maybe_unused]] static const bool made = make_output_folder();
    if (pm_region_begin(name) < 0) throw Failure{PAPI_EINVAL, pm_last_error()};
    ++open_regions;
  });
}

int PAPI_hl_region_end(const char* name) {
  if (open_regions == 0 || pm_region_end(name) < 0) return PAPI_ENOTRUN;
  --open_regions;
  return PAPI_OK;
}

// A report has no values from the middle of a call, so this only checks that it is in one.
int PAPI_hl_read(const char* /*name*/) { return open_regions > 0 ? PAPI_OK : PAPI_ENOTRUN; }

// Regions and event sets can run side by side, so nothing has to stop.
int PAPI_hl_stop() { return PAPI_OK; }
// NOLINTEND(readability-identifier-naming)
