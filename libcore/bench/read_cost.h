// What it costs a program to open, start, read and stop events, and to enter a region.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sources/source.h"

namespace pm {

inline constexpr std::uint64_t read_count_limit = 1'000'000'000;
inline constexpr std::uint64_t cost_sample_limit = 10'000'000;

struct MeanReadCost {
  // Opening the set and starting it.
  double initialise_s = 0;
  double read_s = 0;
};

// Throws Error if anything named is unavailable.
MeanReadCost mean_read_cost(const std::string& names, std::uint64_t reads);

struct OperationCost {
  std::string name;
  std::string description;
  // The system call or instruction behind it.
  std::string path;
  // Ascending, and without the cost of reading the clock.
  std::vector<double> seconds;

  [[nodiscard]] double quantile(double share) const {
    return seconds[static_cast<std::size_t>(share * static_cast<double>(seconds.size() - 1))];
  }
};

struct HistogramBin {
  double up_to_s = 0;
  std::size_t count = 0;
};
// Equal bins from the minimum to the 99th percentile, and a last one for the rest.
std::vector<HistogramBin> cost_histogram(const OperationCost& cost);

struct ReadCosts {
  std::string names;
  std::vector<OperationCost> operations;
  Notes notes;
};

// Throws Error if nothing named is available. From then on this process's regions are measured.
ReadCosts measure_read_costs(const std::string& names, std::size_t samples);

}  // namespace pm
