#include "sources/proc/source.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sources/perf/names/modifiers.h"
#include "sources/proc/meter.h"

namespace pm {
namespace {

struct ProcEvent {
  std::string_view name;
  Account account;
  std::string_view unit;
  std::string_view description;
  // Further names: the one that the table shows, and perf's.
  std::array<std::string_view, 2> aliases;
};

constexpr std::array proc_events{
    ProcEvent{
        "user-time", Account::user_ns, "s", "CPU time in user space", {"user-time", "user_time"}},
    ProcEvent{"system-time",
              Account::system_ns,
              "s",
              "CPU time in the kernel",
              {"system-time", "system_time"}},
    ProcEvent{"cpu-time", Account::cpu_ns, "s", "User and system time together"},
    ProcEvent{"max-rss",
              Account::max_rss_bytes,
              "B",
              "Peak resident memory of the largest single process, since it started",
              {"max-rss"}},
    ProcEvent{"rss", Account::rss_bytes, "B",
              "Resident memory of all processes together; a total is the most that was seen"},
    ProcEvent{"run-queue-time", Account::queued_ns, "s",
              "Time that threads were ready to run, but had no CPU"},
    ProcEvent{"blocked-time", Account::blocked_ns, "s",
              "Time that threads slept, or waited for a lock, a device or another process"},
    ProcEvent{"page-faults", Account::faults, "", "Page faults, minor and major"},
    ProcEvent{"minor-faults", Account::minor_faults, "", "Page faults served from memory"},
    ProcEvent{"major-faults", Account::major_faults, "", "Page faults that waited for storage"},
    ProcEvent{"context-switches", Account::switches, "", "Times that a thread left its CPU"},
    ProcEvent{"voluntary-switches", Account::voluntary_switches, "",
              "Times that a thread left its CPU to wait"},
    ProcEvent{"involuntary-switches", Account::involuntary_switches, "",
              "Times that a thread was preempted"},
    ProcEvent{"read-bytes", Account::read_bytes, "B",
              "Bytes fetched from storage; reads from the page cache are not among them"},
    ProcEvent{"write-bytes", Account::write_bytes, "B", "Bytes dirtied for writing to storage"},
};

class ProcSource final : public Source {
 public:
  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::proc; }
  [[nodiscard]] std::string description() const override {
    return "The kernel's process accounting, which needs no permission";
  }

  EventListing list(bool /*everything*/) override {
    EventListing result;
    for (const ProcEvent& event : proc_events) {
      EventInfo info{fmt::format("proc::{}", event.name), std::string{event.description},
                     std::string{event.unit}};
      for (const auto alias : event.aliases) {
        if (!alias.empty()) info.aliases.emplace_back(alias);
      }
      result.events.push_back(std::move(info));
    }
    return result;
  }

  Events resolve(const std::string& name) override {
    std::string typed = lowercase(name);
    for (const char* of_perf : {"user_time", "system_time"}) {
      if (names_tool_event(name, of_perf)) typed = of_perf;
    }
    const bool prefixed = typed.starts_with("proc::");
    const bool wildcard = prefixed && has_wildcard(typed);
    Events events;
    for (const ProcEvent& each : proc_events) {
      const bool named = wildcard   ? matches_glob(typed.substr(6), std::string{each.name})
                         : prefixed ? typed.substr(6) == each.name
                                    : std::ranges::count(each.aliases, typed) > 0;
      if (!named) continue;
      const std::string canonical = fmt::format("proc::{}", each.name);
      events.push_back(
          {.name = wildcard ? canonical : name,
           .canonical = canonical,
           .unit = std::string{each.unit},
           .scale = each.unit == "s" ? 1e-9 : 1,
           .aggregate = memory_accounts.has(each.account) ? Aggregate::max : Aggregate::sum,
           .needs_thread_exits = wait_accounts.has(each.account) && !wildcard,
           .detail = each.account});
    }
    return events;
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    return open_accounting(events, own, target);
  }
};

}  // namespace

std::unique_ptr<Source> make_proc_source() { return std::make_unique<ProcSource>(); }

Event process_lifetime_event() {
  return {.name = process_lifetime_name,
          .canonical = process_lifetime_name,
          .source = &source_traits::proc,
          .unit = "s",
          .scale = 1e-9,
          .detail = Account::lifetime_ns};
}

}  // namespace pm
