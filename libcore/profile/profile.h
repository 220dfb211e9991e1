// Where the samples of a run fell: named stacks, and what is needed to read them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"
#include "profile/call_tree.h"

namespace pm {

// Distinct values, each under the number that it got when it was first added.
template <typename Item>
class Numbered {
 public:
  std::uint32_t add(const Item& item) {
    const auto [entry, is_new] = numbers_.try_emplace(item, size());
    if (is_new) items_.push_back(item);
    return entry->second;
  }
  const Item& operator[](std::size_t number) const { return items_[number]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(items_.size()); }
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

 private:
  std::vector<Item> items_;
  std::map<Item, std::uint32_t> numbers_;
};

struct ProfileFunction {
  std::string name;
  std::string library;
  // Empty without debug information.
  std::string file;

  auto operator<=>(const ProfileFunction&) const = default;
};

struct ProfileFrame {
  std::uint32_t function = 0;
  // Into Profile::files. The line is zero if it is not known.
  std::uint32_t file = 0;
  std::uint32_t line = 0;

  auto operator<=>(const ProfileFrame&) const = default;
};

// A thread that calls exec becomes another one of these.
struct ProfileThread {
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::string name;
  std::string process;
  // Only in a merged profile: which of its files the thread is from, such as "rank 3".
  std::string origin;

  auto operator<=>(const ProfileThread&) const = default;
};

struct SamplePlace {
  // Into Profile::calls, threads and syscalls.
  std::uint32_t node = 0;
  std::uint32_t thread = 0;
  std::uint32_t syscall = 0;

  auto operator<=>(const SamplePlace&) const = default;
};

// A sample stands for an amount: nanoseconds, or counts of an event. Amounts can differ.
struct SampleSum {
  std::uint64_t samples = 0;
  std::uint64_t amount = 0;

  SampleSum& operator+=(const SampleSum& more) {
    samples += more.samples;
    amount += more.amount;
    return *this;
  }
};

struct SampledEvent {
  std::string name;
  // "s", or empty for a count; and how many of them an amount of 1 is.
  std::string unit;
  double scale = 1;
  // Why it was not sampled. Only an event of a group can have one.
  std::optional<Problem> problem;

  std::map<SamplePlace, SampleSum> places;
  SampleSum all;
  // The sum of the squares of the samples' amounts.
  double squares = 0;

  void add(const SamplePlace& place, const SampleSum& sum) {
    places[place] += sum;
    all += sum;
  }
  // The variance of a part's amount is that amount times this, as samples come at random.
  [[nodiscard]] double typical_amount() const {
    return all.amount == 0 ? 0 : squares / static_cast<double>(all.amount);
  }
  [[nodiscard]] double in_unit(std::uint64_t amount) const {
    return static_cast<double>(amount) * scale;
  }
  [[nodiscard]] double share_of(std::uint64_t amount) const {
    return all.amount == 0 ? 0 : static_cast<double>(amount) / static_cast<double>(all.amount);
  }
};

// Its formula names the group's events, and `time` for CPU time.
struct ProfileMetric {
  std::string name;
  std::string unit;
  std::string formula;

  bool operator==(const ProfileMetric&) const = default;
};

inline constexpr const char* cpu_time_event = "cpu-clock";
inline constexpr const char* wall_time_event = "wall-clock";
// The library of the last frame of a thread that does not run.
inline constexpr const char* wait_library = "[wait]";
// It stands outermost in a stack whose outer frames are unknown.
inline constexpr const char* cut_off_frame = "[cut off]";

enum class SamplingMethod { perf_event, ptrace };
inline constexpr std::array method_names{"perf_event", "ptrace"};

struct Profile {
  std::vector<std::string> command;
  // What was sampled if not the command, such as "process 4211".
  std::string target;
  MachineInfo machine;
  std::optional<Rank> rank;
  // How many saved profiles it is the sum of.
  std::size_t merged = 1;
  int exit_code = 0;
  double elapsed_s = 0;
  SamplingMethod method = SamplingMethod::perf_event;
  bool user_only = false;

  SampledEvent sampled;
  // The amount that the kernel counted meanwhile. Zero if it is not known.
  std::uint64_t counted = 0;
  // Samples that were taken and dropped, and those whose stack is not whole.
  std::uint64_t lost = 0;
  std::uint64_t cut_off = 0;
  // How often the kernel paused the sampling.
  std::uint64_t throttled = 0;
  // What the fields above do not show. profile_notes() adds what they do.
  std::vector<std::string> remarks;

  // With -g. A stack of these events has only its innermost frame.
  std::vector<SampledEvent> group_events;
  std::vector<ProfileMetric> metrics;

  // Its nodes index `frames`.
  CallTree calls;
  Numbered<ProfileFrame> frames;
  Numbered<ProfileFunction> functions;
  Numbered<ProfileThread> threads;
  // An empty name stands for none.
  Numbered<std::string> files;
  Numbered<std::string> syscalls;
  // The text of the hot lines and their neighbours, by file and line.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> source_lines;

  [[nodiscard]] std::uint32_t function_at(std::uint32_t node) const {
    return frames[calls[node].frame].function;
  }
};

}  // namespace pm
