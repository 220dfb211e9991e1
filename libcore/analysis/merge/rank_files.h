// The saved results of a job's ranks, read and merged into one.
#pragma once

#include "saved/result.h"

namespace pm {

struct MergedRanks {
  WholeResult whole;
  Notes faults;
};

// Throws Error if no file is of use, or if they are of different jobs.
MergedRanks merge_saved_ranks(const std::vector<std::string>& paths);
MergedRanks merge_saved_rank(const SavedResult& saved, const std::string& path);

}  // namespace pm
