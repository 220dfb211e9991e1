#include "stat/agreement.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace pm {
namespace {

// By the events' canonical names.
struct KnownSum {
  std::string_view whole;
  std::array<std::string_view, 2> parts;
  // A difference needs no word if it is within either of these.
  Number tolerance = 0;
  Number relative_tolerance = 0;
  std::string_view cause;
  // False for a time that hardware counts are divided by, which must cover what they cover.
  bool parts_may_replace_whole = false;
};

constexpr std::array known_sums{
    KnownSum{.whole = "context-switches",
             .parts = {"proc::voluntary-switches", "proc::involuntary-switches"},
             .cause = "only those two include the switches of a thread that is exiting, and they "
                      "leave out processes that still run or that nobody waited for",
             .parts_may_replace_whole = true},
    KnownSum{.whole = "task-clock",
             .parts = {"proc::user-time", "proc::system-time"},
             .tolerance = 0.01,
             .relative_tolerance = 0.05,
             .cause = "only those two include the end of each process's exit, and only task-clock "
                      "includes time that a hypervisor or an interrupt took"},
    KnownSum{.whole = "page-faults",
             .parts = {"minor-faults", "major-faults"},
             .cause = "a fault that ends in a signal, such as SIGSEGV, is neither minor nor major"},
    KnownSum{.whole = "page-faults",
             .parts = {"proc::minor-faults", "proc::major-faults"},
             .cause = "only those two include pages that the kernel maps unasked, as for exec and "
                      "MAP_POPULATE"}};

struct CountedTotal {
  std::size_t event = 0;
  Number number = 0;
};

std::optional<CountedTotal> counted_total(std::string_view canonical, const Events& events,
                                          const TallyTable& totals) {
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].canonical != canonical || events[i].problem) continue;
    const Value value = totals.tally(i).value(events[i]);
    if (value.status == Status::counted) return CountedTotal{i, value.number};
  }
  return std::nullopt;
}

}  // namespace

void reconcile_totals(const Events& events, const Target& target, bool left_processes,
                      TallyTable& totals, Notes& notes) {
  if (target.kind != TargetKind::command) return;
  // Intervals, threads and CPUs must go on adding up to their total.
  const bool may_replace =
      !target.has_intervals && target.split == Dimension::none && !left_processes;
  for (const KnownSum& sum : known_sums) {
    const auto whole = counted_total(sum.whole, events, totals);
    const auto first = counted_total(sum.parts[0], events, totals);
    const auto second = counted_total(sum.parts[1], events, totals);
    if (!whole || !first || !second) continue;
    const Number added = first->number + second->number;
    if (std::abs(whole->number - added) <= std::max(sum.tolerance, sum.relative_tolerance * added))
      continue;
    // Parts that fall short have missed something, such as children that nobody waited for.
    if (may_replace && sum.parts_may_replace_whole && added > whole->number) {
      Observations corrected;
      for (std::size_t i = whole->event; i < events.size(); ++i) {
        if (events[i].canonical == sum.whole)
          corrected.push_back({.event = i, .reading = {static_cast<std::uint64_t>(added)}});
      }
      TallyTable table{events.size()};
      table.add(corrected, events, totals_only);
      totals.replace(table);
    } else {
      notes.emplace_back(fmt::format("{} differs from the sum of {} and {}: {}.", sum.whole,
                                     sum.parts[0], sum.parts[1], sum.cause));
    }
  }
}

}  // namespace pm
