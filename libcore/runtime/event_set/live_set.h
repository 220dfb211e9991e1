// An event set, behind both pm::EventSet and the C functions.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "counting/pooled_estimate.h"
#include "counting/session.h"
#include "metrics/selection.h"
#include "os/thread_identity.h"
#include "pm/pm.h"
#include "sources/app/blocks.h"

#include "model/names.h"
#include "sources/perf/self/counters.h"

namespace pm {

// What an event set counts. With neither, the calling thread.
struct SetSubject {
  // Zero is this process.
  std::optional<pid_t> process;
  std::optional<std::string> cpus;
};

// Each call throws UsageError if it is out of order. `values` have room for size().
class LiveSet {
 public:
  LiveSet(std::string_view names, const SetSubject& subject);
  LiveSet(const LiveSet&) = delete;
  LiveSet& operator=(const LiveSet&) = delete;
  ~LiveSet();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::string& name(std::size_t index) const;
  [[nodiscard]] const std::string& unit(std::size_t index) const;
  [[nodiscard]] bool user_only(std::size_t index) const;
  [[nodiscard]] std::size_t index_of(std::string_view wanted) const;

  void start();
  // Reads with rdpmc, and calls nothing. False if it cannot now; the caller then tries the next.
  [[gnu::always_inline]] bool read_registers(pm_value* values) {
    if (thread_token != register_thread_) return false;
    for (const DirectValue& direct : direct_) {
      std::uint64_t count = 0;
      std::uint64_t lost_ns = 0;
      if (direct.reason == nullptr &&
          (!read_from_page(*direct.page, count, lost_ns) || lost_ns != direct.lost_ns)) [[unlikely]]
        return false;
      *values++ = direct.value(count);
    }
    add_to(*reads_, 1);
    return true;
  }
  // Reads counts that need no formula or estimate. False if some do; the caller then calls read().
  [[gnu::always_inline]] bool read_quickly(pm_value* values) {
    if (thread_token != quick_thread_) return false;
    std::uint64_t* now = now_.data();
    for (ThreadCounters::Group& group : counters_->groups()) {
      counters_->read_quickly(group, now);
      // Time off the PMU calls for an estimate.
      if (group.error != 0 || now[group.word + 1] - now[group.word + 2] != group.known_lost_ns)
        return false;
    }
    for (const DirectValue& direct : direct_) *values++ = direct.value(now[direct.word]);
    add_to(*reads_, 1);
    return true;
  }
  void read(pm_value* values);
  // `values` may be null.
  void stop(pm_value* values);
  void accumulate(pm_value* sums);
  void reset();

  // How a running set is read, such as "rdpmc" or "read()".
  [[nodiscard]] std::string read_path();
  // Of the thread's own counters, and of those that a region would have for the same events.
  [[nodiscard]] const ThreadPlan& plan() const { return plan_; }
  ThreadPlan region_plan();

  static pm_value public_value(const Value& value, const std::string& unit);
  // Of the problem behind a value's reason, which may be null.
  static ProblemCode code_of(const char* reason);

 private:
  // A value that needs no arithmetic: one word of the thread's snapshot, or never available.
  struct DirectValue {
    std::uint32_t word = 0;
    std::uint64_t base = 0;
    double divisor = 1;
    const char* reason = nullptr;
    // If it can be read from user space: its page, and its group's known_lost_ns.
    CounterPage* page = nullptr;
    std::uint64_t lost_ns = 0;
    std::uint32_t group = 0;

    [[nodiscard, gnu::always_inline]] pm_value value(std::uint64_t now) const {
      if (reason != nullptr) [[unlikely]]
        return absent(reason);
      const auto count = static_cast<std::int64_t>(now - base);
      return {static_cast<double>(count) / divisor, count, 1, nullptr, PM_COUNTED};
    }
  };
  // A problem's text is looked up only when it changes.
  struct ReasonText {
    std::shared_ptr<const Problem> problem;
    const char* text = nullptr;
  };
  enum class State { idle, running, stopped };

  static pm_value absent(const char* reason) {
    return {std::numeric_limits<double>::quiet_NaN(), 0, 0, reason, PM_UNAVAILABLE};
  }

  static const char* lasting_text(const Problem& problem);

  void open_thread_counters();
  void find_direct_values();
  void require_own_process() const;
  void take_snapshot(bool exact_times);
  void take_time();
  void read_session();
  [[nodiscard]] std::uint64_t enabled_ns(std::size_t event) const;
  void estimate_period();

  void rebase();
  void evaluate_events();
  void evaluate_shown(pm_value* values);
  [[nodiscard]] Value event_value(std::size_t event);
  [[nodiscard]] Item item(std::size_t index) const;
  [[nodiscard]] GroupedName grouped_name(std::size_t index) const;

  // The thread that may call read_quickly(). None while the set is stopped, or if it has values
  // that are not direct.
  std::uint64_t quick_thread_ = UINT64_MAX;
  // The same, if all its counters can be read from user space.
  std::uint64_t register_thread_ = UINT64_MAX;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> now_;
  std::vector<DirectValue> direct_;
  Word* reads_ = nullptr;
  std::optional<ThreadCounters> counters_;

  std::uint64_t owner_ = this_thread_token();
  pid_t process_;
  State state_ = State::idle;
  bool reset_since_start_ = false;
  Machine machine_;
  Catalog catalog_;
  Target target_;
  Selection selection_;

  ThreadPlan plan_;
  std::vector<std::vector<std::size_t>> entries_by_event_;
  std::vector<std::uint64_t> base_;
  std::vector<std::uint64_t> increases_;

  // The events that are not the thread's own, and their session if there are any. Its counters
  // are open only while the set runs.
  std::vector<std::size_t> metered_;
  TallyTable totals_{0};
  std::unique_ptr<CountingSession> session_;

  // Of the events, and of the metrics.
  std::vector<Value> event_values_;
  std::vector<Value> metric_values_;
  std::vector<ReasonText> reason_texts_;
  std::vector<pm_value> last_values_;

  // Whether accumulate() was called since the start or reset. The next two are unused otherwise.
  bool pooling_ = false;
  // By event.
  std::vector<PooledEstimate> pools_;
  // By value: what was counted of a quantity, while another of its events waits for a turn.
  std::vector<pm_value> held_back_;
};

}  // namespace pm

struct pm_event_set final : pm::LiveSet {  // NOLINT(readability-identifier-naming)
  using LiveSet::LiveSet;
};
