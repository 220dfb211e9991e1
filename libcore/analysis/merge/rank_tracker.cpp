#include "analysis/merge/rank_tracker.h"

#include <algorithm>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::size_t most_faults_listed = 10;
constexpr std::size_t most_rank_notes = 30;

std::size_t digest_of(const WholeResult& result) {
  std::size_t digest = std::hash<std::string>{}(result.header.machine.host);
  for (const Record& record : result.totals.records)
    digest = digest * 31 + std::hash<double>{}(static_cast<double>(record.value.number));
  return digest;
}

std::optional<double> end_of_rank(const Rank& rank, const WholeResult& result) {
  const Record* elapsed = result.totals.total_of(0);
  if (!rank.started_s || elapsed == nullptr || !elapsed->value.available()) return std::nullopt;
  const std::size_t runs =
      (elapsed->spread ? elapsed->spread->runs : 1) + result.outcome.warmup_runs;
  return *rank.started_s + static_cast<double>(elapsed->value.number * runs);
}

std::string distinct_ranges(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return format_cpu_list(ranks);
}

std::string job_words(const Rank& rank) {
  std::string words = rank.job.empty() ? "a job" : "job " + rank.job;
  if (!rank.step.empty()) words += ", step " + rank.step + ",";
  return rank.count ? fmt::format("{} with {} ranks", words, *rank.count) : words;
}

std::string as_sentence(std::string text) {
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

void append_first(const Notes& all, const char* kind, Notes& listed) {
  const std::size_t count = std::min(all.size(), most_faults_listed);
  listed.insert(listed.end(), all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
  if (count < all.size())
    listed.emplace_back(fmt::format("Left out as {}: {} more.", kind, all.size() - count));
}

}  // namespace

void RankTracker::require_same_job(const Rank& rank, const std::string& file) const {
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  if (differ(rank.job, job_.job) || differ(rank.step, job_.step) ||
      (rank.count && job_.count && rank.count != job_.count)) {
    throw UsageError{
        fmt::format("the files are of different jobs: '{}' of {}, and '{}' of {}", first_file_,
                    job_words(job_), file, job_words(rank)),
        "give the files of one job; an earlier job with more ranks leaves some behind"};
  }
}

bool RankTracker::accept(const Rank& rank, const WholeResult& result, const std::string& file) {
  require_same_job(rank, file);
  if (empty()) first_command_ = result.header.command;
  if (empty() || (rank.count && !job_.count)) {
    job_ = rank;
    first_file_ = file;
  }
  const std::size_t digest = digest_of(result);
  const auto [earlier, added] =
      ranks_.try_emplace(rank.number, Reported{file, digest, end_of_rank(rank, result)});
  if (added) {
    last_start_s_ = std::max(last_start_s_, rank.started_s.value_or(0));
    collect_outcome(rank.number, result);
    return true;
  }
  const bool same = earlier->second.digest == digest;
  duplicate_ranks_.push_back(rank.number);
  if (!same) ambiguous_ranks_.push_back(rank.number);
  duplicates_.emplace_back(
      fmt::format("Duplicate rank {}: '{}' is used, and '{}', with {}, left out.", rank.number,
                  earlier->second.file, file, same ? "the same values" : "other values"));
  return false;
}

void RankTracker::add_damaged(const std::string& file, std::string why) {
  damaged_files_.push_back(file);
  damage_.emplace_back("Left out as damaged: " + std::move(why) + ".");
}

void RankTracker::add_unrelated(const std::string& file, const std::string& why) {
  unrelated_.emplace_back(fmt::format("Left out: '{}' {}.", file, why));
}

void RankTracker::add_note(const std::string& note, int rank) {
  auto known = std::ranges::find(notes_, note, &decltype(notes_)::value_type::first);
  if (known == notes_.end() && notes_.size() == most_rank_notes) {
    ++unkept_notes_;
    return;
  }
  if (known == notes_.end()) known = notes_.insert(known, {note, {}});
  if (known->second.empty() || known->second.back() != rank) known->second.push_back(rank);
}

void RankTracker::collect_outcome(int rank, const WholeResult& result) {
  const Outcome& outcome = result.outcome;
  commands_differ_ |= result.header.command != first_command_;
  exit_codes_known_ &= outcome.exit_code_known;
  if (outcome.exit_code != 0) failures_[rank] = outcome.exit_code;
  if (result.header.interval) add_note("Of a timeline, only the totals are merged.", rank);
  if (std::ranges::any_of(result.totals.records, [](const Record& each) { return !!each.spread; }))
    add_note("Of repeated runs, the means are merged.", rank);
  for (const Note& note : outcome.notes) {
    // Notes on a rank's own baseline, or on its being shown alone, do not hold for the merge.
    if (note.topic != Note::Topic::baseline && note.topic != Note::Topic::single_rank)
      add_note(note.text, rank);
  }
  for (const Check& check : outcome.checks) {
    if (check.failed())
      add_note(fmt::format("--fail-if '{}' held when it was measured.", check.condition), rank);
  }
  for (const Verdict& verdict : outcome.verdicts) ++verdicts_[{verdict.group, verdict.text}];
}

// If the launcher gave no count, each damaged file may be a rank after the last one seen.
std::size_t RankTracker::expected() const {
  const auto seen = static_cast<std::size_t>(ranks_.rbegin()->first) + 1;
  return std::max(seen, job_.count ? static_cast<std::size_t>(*job_.count)
                                   : ranks_.size() + damaged_files_.size());
}

double RankTracker::share() const {
  return static_cast<double>(ranks_.size()) / static_cast<double>(expected());
}

std::string RankTracker::missing() const {
  std::vector<std::string> gaps;
  std::size_t next = 0;
  const auto skip_to = [&](std::size_t rank) {
    if (rank == next + 1) gaps.push_back(std::to_string(next));
    if (rank > next + 1) gaps.push_back(fmt::format("{}-{}", next, rank - 1));
    next = rank + 1;
  };
  for (const auto& entry : ranks_) skip_to(static_cast<std::size_t>(entry.first));
  skip_to(expected());
  return join(gaps, ",");
}

// A rank that never starts leaves its earlier file in place, and MPICH does not name its launches.
std::vector<int> RankTracker::stale_ranks() const {
  constexpr double clock_skew_s = 5;
  std::vector<int> found;
  for (const auto& [rank, reported] : ranks_) {
    if (job_.step.empty() && reported.ended_s && *reported.ended_s + clock_skew_s < last_start_s_)
      found.push_back(rank);
  }
  return found;
}

RankCoverage RankTracker::rank_coverage() const {
  RankCoverage rank_coverage{.ranks = job_.count,
                             .job = job_.job,
                             .step = job_.step,
                             .missing_ranks = missing(),
                             .duplicate_ranks = distinct_ranges(duplicate_ranks_),
                             .damaged_files = damaged_files_};
  if (!rank_coverage.missing_ranks.empty()) {
    rank_coverage.warning = "without " + rank_words(rank_coverage.missing_ranks);
  } else if (!ambiguous_ranks_.empty()) {
    rank_coverage.warning =
        "from one of several results for " + rank_words(distinct_ranges(ambiguous_ranks_));
  }
  return rank_coverage;
}

Notes RankTracker::faults() const {
  Notes faults;
  if (!empty() && ranks_.size() < expected()) {
    faults.emplace_back(
        fmt::format("Missing: {}. The totals cover only {} of {} ranks, and are not scaled up.",
                    rank_words(missing()), ranks_.size(), expected()));
  }
  if (const auto stale = stale_ranks(); !stale.empty()) {
    faults.emplace_back(
        as_sentence(rank_words(stale)) +
        " ended before another rank started, and may be left from an earlier launch.");
  }
  append_first(damage_, "damaged", faults);
  append_first(duplicates_, "duplicates", faults);
  append_first(unrelated_, "no ranks of the job", faults);
  return faults;
}

void RankTracker::fill_outcome(Outcome& outcome) const {
  Notes& notes = outcome.notes = faults();
  outcome.exit_code = failures_.empty() ? 0 : failures_.begin()->second;
  outcome.exit_code_known = !failures_.empty() || (exit_codes_known_ && share() == 1);
  std::map<int, std::vector<int>> by_code;
  for (const auto& [rank, code] : failures_) by_code[code].push_back(rank);
  for (const auto& [code, ranks] : by_code)
    notes.emplace_back(as_sentence(fmt::format("{} exited with {}.", rank_words(ranks), code)));
  if (commands_differ_) notes.emplace_back("The ranks ran different commands; the first is shown.");
  if (!job_.count) {
    notes.emplace_back(
        "The files do not say how many ranks the job had, so any after the last go unnoticed.");
  }
  for (const auto& [note, ranks] : notes_)
    notes.emplace_back(ranks.size() == ranks_.size() ? note
                                                     : "On " + rank_words(ranks) + ": " + note);
  if (unkept_notes_ > 0)
    notes.emplace_back(fmt::format("The ranks' own files have {} more notes.", unkept_notes_));
  for (const auto& [verdict, count] : verdicts_) {
    if (2 * count <= ranks_.size()) continue;
    outcome.verdicts.push_back({verdict.first, verdict.second});
    if (count < ranks_.size())
      outcome.verdicts.back().text += fmt::format(" (on {} of {} ranks)", count, ranks_.size());
  }
}

}  // namespace pm
