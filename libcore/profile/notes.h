// What a reader must know before trusting a profile, and the words for what it measured.
#pragma once

#include "profile/profile.h"

namespace pm {

// Under this many samples, a share of one half is uncertain by a tenth.
inline constexpr std::uint64_t few_samples = 100;

// The profile's remarks, and a sentence for each gap that its fields show.
std::vector<std::string> profile_notes(const Profile& profile);

// "4.271 s", or "1,200" for a count.
std::string amount_text(const SampledEvent& event, double in_unit);
// "41.2 %".
std::string share_text(double share);
// "4,266 samples of CPU time, 4.271 s".
std::string samples_text(const Profile& profile);
// The command, or else the target.
std::string profile_subject(const Profile& profile);

}  // namespace pm
