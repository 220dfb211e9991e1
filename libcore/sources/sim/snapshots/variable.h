// How the preloaded library learns where cachegrind's files are.
#pragma once

namespace pm {

inline constexpr const char* snapshot_folder_variable = "PM_SIM_FOLDER";

}  // namespace pm
