// The arena of the program that the library is part of.
#pragma once

#include "sources/app/arena.h"

namespace pm {

enum class Watcher { nobody, pm_stat, own_report };

// As the environment says at the first call. A setuid program is never watched.
Watcher program_watcher();
// Null if there is no memory for one. An unwatched process's forked child gets a new one.
const Arena* program_arena();

// As PM_EVENTS, PM_GROUP and PM_OUTPUT.
struct ReportSettings {
  std::string events;
  std::string groups;
  std::string path;

  [[nodiscard]] bool ask_for_report() const;
};
// For a user who sets neither of the first two. Throws UsageError once program_watcher() has
// decided that nobody watches.
void set_default_report(ReportSettings report);
ReportSettings report_settings();

}  // namespace pm
