// What --from names: one saved result as it is, or several merged.
#pragma once

#include "analysis/merge/rank_files.h"

namespace pm {

class SavedInput {
 public:
  // `per` is none, rank or host. With it or `strict`, even a single rank is merged. So is one rank
  // of several if it is `judged` by conditions, which are about the whole job. Throws Error.
  SavedInput(const std::vector<std::string>& paths, Dimension per, bool strict, bool judged);

  // One file, or those that match a pattern. Unless `with_runs`, only the totals are kept.
  static SavedInput as_baseline(const std::string& pattern, bool with_runs);

  [[nodiscard]] const WholeResult& whole() const { return merged_ ? *merged_ : single_->whole(); }
  // A sentence for each missing, duplicate, damaged or foreign file. The notes have them too.
  [[nodiscard]] const Notes& faults() const { return faults_; }
  void replay(Sink& sink) const;

 private:
  SavedInput() = default;

  std::optional<SavedResult> single_;
  std::optional<WholeResult> merged_;
  Notes faults_;
};

// A pattern that no file is named stands for its matches, as a command line holds only so many.
std::vector<std::string> with_patterns_expanded(const std::vector<std::string>& paths);

}  // namespace pm
