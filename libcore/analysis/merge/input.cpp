#include "analysis/merge/input.h"

#include <glob.h>

#include "base/text.h"
#include "counting/top_down.h"
#include "model/job.h"
#include "model/wording.h"
#include "os/files.h"

namespace pm {

SavedInput::SavedInput(const std::vector<std::string>& paths, Dimension per, bool strict,
                       bool judged) {
  if (paths.size() == 1) single_ = SavedResult::read(paths[0]);
  const auto rank = single_ ? single_->whole().header.rank : std::nullopt;
  const bool one_of_several = rank && (rank->number > 0 || rank->count > 1);
  if (single_ && single_->whole().outcome.job) {
    merged_ = single_->whole();
    const Job& job = *merged_->outcome.job;
    if (!job.rank_coverage.warning.empty())
      faults_.emplace_back(fmt::format("The totals are {}.", job.rank_coverage.warning));
    if (per != Dimension::none && job.entries(per).empty()) {
      throw UsageError{fmt::format("'{}' has no values per {}", paths[0], name_of(per)),
                       "merge the ranks' own files again"};
    }
  } else if (!single_ || per != Dimension::none || strict || (judged && one_of_several)) {
    MergedRanks merged = single_ ? merge_saved_rank(*single_, paths[0]) : merge_saved_ranks(paths);
    merged_ = std::move(merged.whole);
    name_bottlenecks(merged_->header, merged_->totals, merged_->outcome.verdicts);
    faults_ = std::move(merged.faults);
  } else if (one_of_several) {
    single_->add_note({fmt::format("{}{} of {}; give --from all ranks' files to merge them.",
                                   wording::single_rank_note, rank->number,
                                   rank->count ? std::to_string(*rank->count) : "a job"),
                       Note::Topic::single_rank});
  }
  if (per != Dimension::none) merged_->header.split = per;
}

SavedInput SavedInput::as_baseline(const std::string& pattern, bool with_runs) {
  const auto paths = with_patterns_expanded({pattern});
  if (paths.size() > 1) return {paths, Dimension::none, false, false};
  SavedInput input;
  input.single_ = SavedResult::read(
      paths[0], with_runs ? SavedResult::Keep::everything : SavedResult::Keep::totals);
  return input;
}

void SavedInput::replay(Sink& sink) const {
  if (!merged_) return single_->replay(sink);
  sink.begin(merged_->header);
  sink.end(merged_->totals, merged_->outcome);
}

std::vector<std::string> with_patterns_expanded(const std::vector<std::string>& paths) {
  std::vector<std::string> expanded;
  for (const std::string& path : paths) {
    glob_t found{};
    if (has_wildcard(path) && !path_exists(path) && ::glob(path.c_str(), 0, nullptr, &found) == 0) {
      expanded.insert(expanded.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    } else {
      expanded.push_back(path);
    }
    ::globfree(&found);
  }
  return expanded;
}

}  // namespace pm
