// The ceilings that pm-bench roofline --json saved, read back for the HTML report.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pm {

struct SavedCeiling {
  std::string name;
  // In B/s if so, or else in FLOP/s.
  bool is_bandwidth = false;
  // Positive, or else `reason` says why there is none.
  std::optional<double> value;
  std::string reason;
  // Other programs had the CPUs, so it is too low.
  bool disturbed = false;
};

struct SavedCeilings {
  // By the number of threads that reached them.
  std::map<int, std::vector<SavedCeiling>> by_threads;
  std::vector<std::string> notes;
};

// Throws Error, naming the file and the line. The path "-" is standard input.
SavedCeilings read_saved_ceilings(const std::string& path);

}  // namespace pm
