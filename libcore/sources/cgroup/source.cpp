#include "sources/cgroup/source.h"

#include <array>
#include <filesystem>
#include <utility>

#include "base/escape.h"
#include "base/immortal.h"
#include "base/text.h"
#include "process/child.h"
#include "sources/cgroup/accounts.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

struct CgroupEvent {
  std::string_view name;
  CgroupAccount account;
  std::string_view unit;
  std::string_view description;
};

constexpr std::array cgroup_events{
    CgroupEvent{"cgroup::throttled-time", CgroupAccount::throttled_ns, "s",
                "Time that the CPU quota held the cgroup back, added up over the CPUs"},
    CgroupEvent{"cgroup::throttled-periods", CgroupAccount::throttled_periods, "",
                "Periods of the CPU quota in which the cgroup used it up"},
    CgroupEvent{"cgroup::periods", CgroupAccount::periods, "",
                "Periods of the CPU quota in which the cgroup ran"},
    CgroupEvent{"cgroup::cpu-pressure", CgroupAccount::cpu_pressure_ns, "s",
                "Time in which a thread of the cgroup waited for a CPU"},
    CgroupEvent{"cgroup::memory-pressure", CgroupAccount::memory_pressure_ns, "s",
                "Time in which a thread of the cgroup waited for memory to be freed or read back"},
    CgroupEvent{"cgroup::io-pressure", CgroupAccount::io_pressure_ns, "s",
                "Time in which a thread of the cgroup waited for storage"},
    CgroupEvent{"cgroup::memory", CgroupAccount::memory_bytes, "B",
                "Memory charged to the cgroup, with its page cache; a total is the most at a read"},
};

class CgroupMeter final : public Meter {
 public:
  struct Entry {
    std::size_t event = 0;
    CgroupAccount account{};
    bool total_only = false;
    CgroupNumber number;
    std::vector<std::uint64_t> last;
  };

  // It looks for the cgroup of `command` once that has run for a moment. If `measured` is not known
  // yet, it measures that one, so that a short command costs nothing. Else it notes a move.
  CgroupMeter(std::vector<Entry> entries, const Child* command, std::optional<Cgroup> measured,
              Sysroot root)
      : entries_{std::move(entries)},
        command_{command},
        measured_{std::move(measured)},
        root_{std::move(root)} {}

  void start() override {
    for (Entry& entry : entries_) entry.last = entry.number.read();
  }

  [[nodiscard]] Duration poll_period() const override { return command_ == nullptr ? 0ms : 20ms; }
  void poll() override {
    const Cgroup cgroup = cgroup_of(std::exchange(command_, nullptr)->pid(), root_);
    if (measured_) {
      for (const auto folder :
           {&Cgroup::memory_folder, &Cgroup::unified_folder, &Cgroup::cpu_folder}) {
        // Version 1 shows a process that has ended in the top cgroup.
        const std::filesystem::path now = cgroup.*folder;
        const auto from_there = std::filesystem::path{(*measured_).*folder}.lexically_relative(now);
        if (from_there.empty() ? !now.empty() : *from_there.begin() == "..") moved_to_ = now;
      }
      return;
    }
    for (Entry& entry : entries_) {
      const auto found = find_account(cgroup, entry.account);
      if (const auto* number = std::get_if<CgroupNumber>(&found)) entry.number = *number;
    }
    start();
  }

  void stop() override { stopped_ = true; }

  void read(Observations& observations) override {
    static const Problem& removed =
        immortal(Problem{"the cgroup was removed while it was measured, or could not be read"});
    for (Entry& entry : entries_) {
      if (entry.total_only && !stopped_) continue;
      const auto before = std::exchange(entry.last, entry.number.read());
      Observation& observation = observations.emplace_back(Observation{.event = entry.event});
      if (before.empty() || entry.last.empty()) {
        observation.problem = &removed;
        continue;
      }
      // Of several quotas, the one that held the cgroup back most counts.
      for (std::size_t i = 0; i < before.size(); ++i)
        observation.reading.count =
            std::max(observation.reading.count, excess(entry.last[i], before[i]));
      // A command's memory is gone when it ends, so a single read takes the larger end.
      observation.level =
          stopped_ && reads_ == 0 ? std::max(entry.last[0], before[0]) : entry.last[0];
    }
    ++reads_;
  }

  void finish(Observations& /*whole*/, Notes& notes) override {
    if (moved_to_.empty()) return;
    notes.emplace_back(
        fmt::format("The command moved to another cgroup, and cgroup:: events are of the one that "
                    "it left. For the quota and pressure of the new one, add -G {}.",
                    shell_words({moved_to_})));
  }

 private:
  std::vector<Entry> entries_;
  const Child* command_;
  std::optional<Cgroup> measured_;
  std::string moved_to_;
  Sysroot root_;
  std::size_t reads_ = 0;
  bool stopped_ = false;
};

class CgroupSource final : public Source {
 public:
  explicit CgroupSource(Sysroot root) : root_{std::move(root)} {}

  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::cgroup; }
  [[nodiscard]] std::string description() const override {
    return "The CPU quota, pressure and memory of the target's cgroup";
  }

  EventListing list(bool /*everything*/) override {
    EventListing result;
    for (const CgroupEvent& event : cgroup_events) {
      result.events.push_back(
          {std::string{event.name}, std::string{event.description}, std::string{event.unit}});
    }
    return result;
  }

  Events resolve(const std::string& name) override {
    if (&source_traits::of_prefix(name) != &traits()) return {};
    Events events;
    for (const CgroupEvent& each : cgroup_events) {
      const std::string canonical{each.name};
      if (!matches_glob(name, canonical)) continue;
      events.push_back({.name = has_wildcard(name) ? canonical : name,
                        .canonical = canonical,
                        .unit = std::string{each.unit},
                        .scale = each.unit == "s" ? 1e-9 : 1,
                        .aggregate = each.unit == "B" ? Aggregate::max : Aggregate::sum,
                        .scope = Scope::cgroup,
                        .detail = each.account});
    }
    return events;
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    const bool is_late = target.kind == TargetKind::command && events[own.front()].is_evidence;
    const Cgroup cgroup = is_late                             ? Cgroup{}
                          : target.kind == TargetKind::cgroup ? target.cgroup
                          : target.pid == 0                   ? probed_cgroup()
                                                              : cgroup_of(target.pid, root_);
    std::vector<CgroupMeter::Entry> entries;
    for (const std::size_t index : own) {
      Event& event = events[index];
      CgroupMeter::Entry entry{index, std::any_cast<CgroupAccount>(event.detail), event.total_only};
      if (!is_late) {
        auto found = find_account(cgroup, entry.account);
        if (const auto* problem = std::get_if<Problem>(&found)) event.problem = *problem;
        if (event.problem) continue;
        entry.number = std::get<CgroupNumber>(std::move(found));
        event.caveat = entry.number.caveat;
      }
      entries.push_back(std::move(entry));
    }
    const Child* const command = target.kind == TargetKind::command ? target.child : nullptr;
    if (entries.empty() && command == nullptr) return nullptr;
    return std::make_unique<CgroupMeter>(std::move(entries), command,
                                         is_late ? std::nullopt : std::optional{cgroup}, root_);
  }

 private:
  // A listing has no process, and tries each event on pm's own cgroup.
  const Cgroup& probed_cgroup() {
    return probed_ ? *probed_ : probed_.emplace(cgroup_of(0, root_));
  }

  Sysroot root_;
  std::optional<Cgroup> probed_;
};

}  // namespace

std::unique_ptr<Source> make_cgroup_source(const Sysroot& root) {
  return std::make_unique<CgroupSource>(root);
}

}  // namespace pm
