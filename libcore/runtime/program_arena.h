// The arena of the program that the library is part of.
#pragma once

#include "sources/app/arena.h"

namespace pm {

enum class Watcher { nobody, pm_stat, own_report };

// As the environment says at the first call. A setuid program is never watched.
Watcher program_watcher();
// Null if there is no memory for one. An unwatched process's forked child gets a new one.
const Arena* program_arena();

}  // namespace pm
