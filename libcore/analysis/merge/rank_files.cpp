#include "analysis/merge/rank_files.h"

#include <sys/stat.h>

#include <deque>
#include <future>
#include <span>
#include <variant>

#include "analysis/merge/merger.h"
#include "analysis/merge/rank_tracker.h"
#include "base/text.h"

namespace pm {
namespace {

using ReadFile = std::variant<SavedResult, Error>;

std::vector<ReadFile> read_rank_totals(std::span<const std::string> paths) {
  std::vector<ReadFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    try {
      files.emplace_back(SavedResult::read(path, SavedResult::Keep::totals));
    } catch (const Error& error) {
      files.emplace_back(error);
    }
  }
  return files;
}

// Files that name their rank are one job. Those that do not are another, numbered in order, which
// counts only if there are none of the former.
class RankFiles {
 public:
  explicit RankFiles(std::size_t count) : count_{static_cast<int>(count)} {}

  void take(const ReadFile& file, const std::string& path) {
    if (const Error* error = std::get_if<Error>(&file)) return add_damaged(path, *error);
    take(std::get<SavedResult>(file).whole(), path);
  }

  void take(const WholeResult& result, const std::string& path) {
    if (result.outcome.job) return add_unrelated(path, "is a merged result itself");
    if (result.outcome.cut_off || result.totals.records.empty()) {
      return add_damaged(path, Error{fmt::format("'{}' ends before its totals", path),
                                     "pm-stat --from shows such a file alone"});
    }
    check_size(result);
    if (const auto& rank = result.header.rank) return ranked_.add(*rank, result, path);
    ranked_.tracker.add_unrelated(path, "has no rank");
    if (!ranked_.tracker.empty()) return;
    if (is_repeated(path)) return skip_unranked(path, "is given twice");
    unranked_.add({next_++}, result, path);
  }

  MergedRanks finish() {
    Group& group = ranked_.tracker.empty() ? unranked_ : ranked_;
    if (group.tracker.empty()) throw Error{"no file can be merged: " + first_cause_, first_remedy_};
    if (&group == &unranked_) group.tracker.set_count(count_);
    MergedRanks merged{group.merger.finish(group.tracker.rank_coverage(), group.tracker.share()),
                       group.tracker.faults()};
    group.tracker.fill_outcome(merged.whole.outcome);
    if (&group == &unranked_) {
      merged.whole.outcome.notes.emplace_back(
          "The files have no ranks. They are numbered from 0 in the order given, and taken to have "
          "run at the same time.");
    }
    return merged;
  }

 private:
  struct Group {
    RankTracker tracker;
    JobMerger merger;

    void add(const Rank& rank, const WholeResult& result, const std::string& path) {
      if (tracker.accept(rank, result, path)) merger.add(rank.number, result);
    }
  };

  void keep_first(const Error& error) {
    if (!first_cause_.empty()) return;
    first_cause_ = error.what();
    first_remedy_ = error.remedy();
  }

  void add_damaged(const std::string& path, const Error& error) {
    keep_first(error);
    for (Group* group : {&ranked_, &unranked_}) group->tracker.add_damaged(path, error.what());
    ++next_;
  }

  void skip_unranked(const std::string& path, const std::string& why) {
    unranked_.tracker.add_unrelated(path, why);
    --count_;
  }

  void add_unrelated(const std::string& path, const std::string& why) {
    keep_first(Error{fmt::format("'{}' {}", path, why), "give the ranks' own files"});
    ranked_.tracker.add_unrelated(path, why);
    skip_unranked(path, why);
  }

  bool is_repeated(const std::string& path) {
    struct stat file {};
    return ::stat(path.c_str(), &file) == 0 && !files_.emplace(file.st_dev, file.st_ino).second;
  }

  void check_size(const WholeResult& result) {
    records_ += result.totals.records.size();
    if (records_ <= saved_record_limit) return;
    throw Error{fmt::format("the files have over {} totals together", saved_record_limit),
                "measure fewer events or regions, or leave out --per"};
  }

  Group ranked_;
  Group unranked_;
  // Of the files without a rank.
  int count_;
  int next_ = 0;
  std::set<std::pair<dev_t, ino_t>> files_;
  std::size_t records_ = 0;
  std::string first_cause_;
  std::string first_remedy_;
};

}  // namespace

MergedRanks merge_saved_ranks(const std::vector<std::string>& paths) {
  // Threads read ahead, which also hides a cluster file system's latency. The merge stays in order.
  constexpr std::size_t batches_ahead = 4;
  const std::size_t batch = std::clamp<std::size_t>(paths.size() / 64, 1, 32);
  RankFiles files{paths.size()};
  std::deque<std::future<std::vector<ReadFile>>> ahead;
  for (std::size_t started = 0, taken = 0; taken < paths.size(); ahead.pop_front()) {
    while (started < paths.size() && ahead.size() < batches_ahead) {
      const auto some = std::span{paths}.subspan(started, std::min(batch, paths.size() - started));
      ahead.push_back(
          std::async(std::launch::async | std::launch::deferred, read_rank_totals, some));
      started += some.size();
    }
    for (const ReadFile& file : ahead.front().get()) files.take(file, paths[taken++]);
  }
  return files.finish();
}

MergedRanks merge_saved_rank(const SavedResult& saved, const std::string& path) {
  RankFiles files{1};
  files.take(saved.whole(), path);
  return files.finish();
}

}  // namespace pm
