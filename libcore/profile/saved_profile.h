// Reads profiles that pm-profile saved as JSON, and merges several into one.
#pragma once

#include "base/json_stream.h"
#include "profile/profile.h"

namespace pm {

inline constexpr const char* profile_schema = "pm.profile/1";
// The frames of one stack with those that are inlined, and of all stacks of a file together.
inline constexpr std::uint64_t saved_depth_limit = 100'000;
inline constexpr std::uint64_t saved_frame_limit = 2'000'000'000;

// Both throw Error, naming the file. The path "-" is standard input.
Profile read_profile(const ByteSource& source, const std::string& name);
Profile read_profiles(const std::vector<std::string>& paths);

}  // namespace pm
