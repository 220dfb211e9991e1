// What grew and shrank since a baseline profile, and whether sampling noise explains that.
#pragma once

#include "profile/summary.h"

namespace pm {

enum class Trend { noise, grew, shrank };
inline constexpr std::array trend_names{"noise", "grew", "shrank"};

// Of a row's own samples, in the event's unit.
struct ProfileChange {
  std::string name;
  double before = 0;
  double after = 0;
  double share_before = 0;
  double share_after = 0;
  // Two profiles of one program stay within this in all their rows, 19 times in 20.
  double noise = 0;
  Trend trend = Trend::noise;
};

struct ProfileComparison {
  ProfileChange whole;
  // Those that grew or shrank come first, and the largest first among them.
  std::vector<ProfileChange> rows;
  // What else than the program can explain the changes.
  std::vector<std::string> notes;
};

// Throws UsageError unless a profile of this event can be compared with the baseline.
void require_comparable(const Profile& baseline, const std::string& event);
// Rows go by name, since paths and ids differ between runs.
ProfileComparison compare_profiles(const Profile& baseline, const Profile& profile,
                                   ProfileView view);

}  // namespace pm
