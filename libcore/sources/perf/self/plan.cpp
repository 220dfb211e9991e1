#include "sources/perf/self/plan.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "process/usage.h"
#include "sources/perf/counting/plan.h"

namespace pm {
namespace {

using Way = ThreadEntry::Way;

bool is_core_event(const Event& event) {
  return event.source->uses_perf_event && perf_detail(event).encodings[0].role() == PmuRole::core;
}

class ThreadPlanner {
 public:
  ThreadPlanner(const Events& events, PmuCatalog& pmus) : events_{events}, pmus_{pmus} {}

  // A region reads in this order as it begins and backwards as it ends, so that the cheap hardware
  // counters see none of the system calls.
  ThreadPlan plan(const std::vector<std::size_t>& own, Pinning pinning) {
    std::vector<std::size_t> software;
    std::vector<std::size_t> hardware;
    std::vector<std::size_t> accounts;
    for (const std::size_t index : own) {
      const Event& event = events_[index];
      (event.source->is_accounting ? accounts
       : is_core_event(event)      ? hardware
                                   : software)
          .push_back(index);
    }
    add_accounts(accounts, Way::waits);
    add_accounts(accounts, Way::cpu_clock);
    add_accounts(accounts, Way::usage);
    add_software(software);
    add_hardware(hardware, pinning);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] ThreadEntry next_group(Way way) const {
    return {.group = static_cast<std::uint32_t>(plan_.groups()),
            .group_word = static_cast<std::uint32_t>(plan_.words()),
            .way = way};
  }

  void add_accounts(const std::vector<std::size_t>& own, Way way) {
    ThreadEntry entry = next_group(way);
    entry.word = entry.group_word;
    for (const std::size_t index : own) {
      const auto account = std::any_cast<Account>(events_[index].detail);
      if (way != (wait_accounts.has(account)   ? Way::waits
                  : account == Account::cpu_ns ? Way::cpu_clock
                                               : Way::usage))
        continue;
      entry.event = static_cast<std::uint32_t>(index);
      entry.scale = events_[index].scale;
      entry.account = static_cast<std::uint8_t>(account);
      plan_.entries.push_back(entry);
      ++entry.word;
    }
  }

  // Software events and tracepoints share a group. A breakpoint gets its own, since it fails if
  // the debug registers are taken.
  void add_software(const std::vector<std::size_t>& own) {
    std::map<std::size_t, std::vector<PlannedCounter>> groups;
    for (const std::size_t index : own) {
      const Encoding& encoding = perf_detail(events_[index]).encodings[0];
      const bool shares =
          encoding.attr.type == PERF_TYPE_SOFTWARE || encoding.attr.type == PERF_TYPE_TRACEPOINT;
      groups[shares ? 0 : index + 1].push_back({index, encoding});
    }
    for (const auto& group : groups) add_counters(group.second, next_group(Way::software));
  }

  void add_hardware(const std::vector<std::size_t>& own, Pinning pinning) {
    Plan plan = plan_counters(events_, own, Target{}, pmus_);
    if (plan.groups.empty()) return;
    const bool hybrid = pmus_.cores().size() > 1;
    const bool fits = std::ranges::all_of(plan.groups, [&](const PlannedGroup& group) {
      return std::ranges::count(plan.groups, group.pmu, &PlannedGroup::pmu) == 1;
    });
    // Only pinning tells time on the other kind of core from time that was lost to multiplexing.
    const bool pinned = fits && (hybrid || pinning == Pinning::where_possible);
    for (PlannedGroup& group : plan.groups) {
      std::erase_if(group.counters, [&](const PlannedCounter& counter) {
        return !pinned && counter.event &&
               perf_detail(events_[*counter.event]).encodings.size() < pmus_.cores().size();
      });
      ThreadEntry shared = next_group(Way::hardware);
      shared.pinned = pinned;
      // The kernel derives top-down's events from a register that holds only shares. On a hybrid
      // CPU, a thread that moves during a read would fault on a register that its new core lacks.
      shared.user_readable =
          fits && !hybrid &&
          std::ranges::none_of(group.counters, [](const PlannedCounter& counter) {
            return has_topdown_metric_config(counter.encoding);
          });
      add_counters(group.counters, shared);
    }
  }

  // A group is read as its size, its two times and its counts; one counter as its count and times.
  void add_counters(const std::vector<PlannedCounter>& counters, ThreadEntry entry) {
    const auto user_only = [this](const PlannedCounter& counter) {
      return counter.event && events_[*counter.event].user_only;
    };
    entry.word = entry.group_word + (counters.size() == 1 ? 0 : 3);
    for (const PlannedCounter& counter : counters) {
      perf_event_attr attr = counter.encoding.attr;
      attr.exclusive = 0;
      if (counter.event ? user_only(counter) : std::ranges::any_of(counters, user_only))
        attr = in_user_space(attr);
      std::memcpy(entry.attr.data(), &attr, std::min(sizeof attr, sizeof entry.attr));
      const Event* event = counter.event ? &events_[*counter.event] : nullptr;
      entry.event = event == nullptr ? no_event : static_cast<std::uint32_t>(*counter.event);
      entry.scale = event == nullptr ? 1 : event->scale;
      entry.may_narrow =
          event == nullptr || perf_detail(*event).without_kernel == WithoutKernel::unchanged;
      plan_.entries.push_back(entry);
      ++entry.word;
    }
  }

  const Events& events_;
  PmuCatalog& pmus_;
  ThreadPlan plan_;
};

}  // namespace

perf_event_attr ThreadEntry::attributes() const {
  perf_event_attr whole{};
  std::memcpy(&whole, attr.data(), std::min(sizeof whole, sizeof attr));
  return whole;
}

EventSpec thread_counter_spec(const ThreadEntry& entry, int leader, std::size_t members) {
  perf_event_attr attr = entry.attributes();
  // A member that joins a running group may not count until the thread's next context switch.
  attr.disabled = 1;
  // pm-stat keeps a pinned counter open, which after an exec would leave the new program no room.
  attr.pinned = attr.remove_on_exec = entry.pinned ? 1 : 0;
  attr.read_format = leader < 0 && members > 1 ? PERF_FORMAT_GROUP : 0;
#if defined(__aarch64__)
  // Arm's driver lets user space read only the counters that ask for it.
  if (entry.user_readable) attr.config1 |= 2U;
#endif
  return {
      .attr = attr, .leader = leader, .may_narrow = entry.may_narrow, .skips_seccomp_test = true};
}

std::size_t ThreadPlan::words() const {
  if (entries.empty()) return 1;
  const ThreadEntry& last = entries.back();
  const bool has_times = last.way == Way::software || last.way == Way::hardware;
  return std::max(last.word + 1, has_times ? last.group_word + 3 : 0);
}

std::vector<std::vector<std::size_t>> ThreadPlan::entries_by_event(std::size_t events) const {
  std::vector<std::vector<std::size_t>> found(events);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].event < events) found[entries[i].event].push_back(i);
  }
  return found;
}

bool counts_per_thread(const Event& event) {
  if (event.source->is_accounting) return event.aggregate == Aggregate::sum;
  const auto* detail = std::any_cast<PerfEvent>(&event.detail);
  return detail != nullptr && event.aggregate == Aggregate::sum &&
         std::ranges::none_of(detail->encodings, [](const Encoding& encoding) {
           return encoding.role() == PmuRole::uncore;
         });
}

ThreadPlan plan_thread(const Events& events, const std::vector<std::size_t>& own, Pinning pinning,
                       PmuCatalog& pmus) {
  return ThreadPlanner{events, pmus}.plan(own, pinning);
}

Reading thread_reading(const ThreadPlan& plan, std::span<const std::size_t> entries,
                       std::span<const std::uint64_t> increases) {
  Reading reading;
  for (const std::size_t index : entries) {
    const ThreadEntry& entry = plan.entries[index];
    reading.count += increases[entry.word];
    if (entry.way != Way::hardware || entry.pinned) continue;
    // Each kind of core's counter is enabled all the time, and runs while the thread is there.
    const std::uint64_t enabled_ns = increases[entry.group_word + 1];
    reading.enabled_ns =
        index == entries[0] ? enabled_ns : std::min(reading.enabled_ns, enabled_ns);
    reading.running_ns += increases[entry.group_word + 2];
  }
  // After a read from user space, only the difference of the two times means anything.
  return reading.running_ns < reading.enabled_ns ? reading : Reading{reading.count};
}

}  // namespace pm
