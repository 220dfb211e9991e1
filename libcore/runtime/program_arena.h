// The arena of the program that the library is part of.
#pragma once

#include "sources/app/arena.h"

namespace pm {

enum class Watcher { nobody, pm_stat, own_report };

// As the environment says at the first call. A setuid program is never watched.
Watcher program_watcher();
// Null if there is no memory for one. An unwatched process's forked child gets a new one.
const Arena* program_arena();

// What stands in for PM_EVENTS and PM_OUTPUT where the user has set neither them nor PM_GROUP.
struct DefaultReport {
  std::string events;
  std::string path;
};
// Throws UsageError once program_watcher() has decided that nobody watches.
void set_default_report(DefaultReport report);
// The variable's text, or what stands in for it.
std::string report_setting(const char* variable);

}  // namespace pm
