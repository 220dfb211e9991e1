#include "sources/sim/source.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "process/process.h"
#include "sources/sim/cachegrind.h"

namespace pm {
namespace {

struct SimulatedEvent {
  std::string_view name;
  // Cachegrind's events that add up to it.
  std::string_view columns;
  bool needs_caches;
  std::string_view description;
};

constexpr std::array simulated_events{
    SimulatedEvent{"sim::instructions", "Ir", false,
                   "Instructions in user space, simulated by Valgrind"},
    SimulatedEvent{"sim::branches", "Bc Bi", false, "Conditional and indirect branches, simulated"},
    SimulatedEvent{"sim::branch-misses", "Bcm Bim", false,
                   "Branches that a simple simulated predictor got wrong"},
    SimulatedEvent{"sim::loads", "Dr", true,
                   "Reads of memory, simulated; an update in place counts only here"},
    SimulatedEvent{"sim::stores", "Dw", true, "Writes to memory, simulated"},
    SimulatedEvent{"sim::l1d.misses", "D1mr D1mw", true,
                   "Misses in a simulated data cache of 32 KiB"},
    SimulatedEvent{"sim::ll.misses", "ILmr DLmr DLmw", true,
                   "Misses in a simulated last-level cache of 8 MiB"}};

// Cachegrind writes its counts as each process ends, so there is nothing to read before.
class SimulationMeter final : public Meter {
 public:
  SimulationMeter(const Events& events, std::vector<std::size_t> own, const Cachegrind& cachegrind)
      : events_{events}, own_{std::move(own)}, cachegrind_{cachegrind} {}

  void start() override {}
  void read(Observations& /*observations*/) override {}

  void finish(Observations& whole, Notes& /*notes*/) override {
    try {
      const CachegrindCounts counts = cachegrind_.counts();
      Observations found;
      for (const std::size_t index : own_) {
        Observation& observation = found.emplace_back(Observation{.event = index});
        for (const auto column :
             words(std::any_cast<SimulatedEvent>(events_[index].detail).columns))
          observation.reading.count += counts.of(column);
      }
      whole.insert(whole.end(), found.begin(), found.end());
    } catch (const Error& error) {
      problem_ = problem_from(error);
      for (const std::size_t index : own_) whole.push_back({.event = index, .problem = &problem_});
    }
  }

 private:
  const Events& events_;
  std::vector<std::size_t> own_;
  const Cachegrind& cachegrind_;
  Problem problem_;
};

class SimulationSource final : public Source {
 public:
  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::sim; }
  [[nodiscard]] std::string description() const override {
    return "Steady counts without a PMU, simulated by Valgrind's cachegrind";
  }

  EventListing list(bool /*everything*/) override {
    EventListing result;
    for (const SimulatedEvent& event : simulated_events)
      result.events.push_back({std::string{event.name}, std::string{event.description}});
    return result;
  }

  Events resolve(const std::string& name) override {
    if (&source_traits::of_prefix(name) != &traits()) return {};
    Events events;
    for (const SimulatedEvent& each : simulated_events) {
      const std::string canonical{each.name};
      if (!matches_glob(name, canonical)) continue;
      events.push_back(
          {.name = has_wildcard(name) ? canonical : name, .canonical = canonical, .detail = each});
    }
    return events;
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    if (target.cachegrind != nullptr)
      return std::make_unique<SimulationMeter>(events, own, *target.cachegrind);
    for (const std::size_t index : own) events[index].problem = simulation_problem(target);
    return nullptr;
  }
};

}  // namespace

std::unique_ptr<Source> make_sim_source() { return std::make_unique<SimulationSource>(); }

std::optional<Problem> simulation_problem(const Target& target) {
  if (target.kind != TargetKind::command) {
    return Problem{"only a command that pm starts can be simulated",
                   "give the command to pm-stat, without -a, -C, -p or -G"};
  }
  if (target.has_intervals || target.delayed || target.split != Dimension::none) {
    return Problem{"Valgrind gives only the totals of a whole command",
                   "leave out -I, -D and --per"};
  }
  if (find_executable("valgrind")) return std::nullopt;
  return Problem{"simulated events need Valgrind, which is not on PATH",
                 "install the package valgrind, as with: sudo apt install valgrind"};
}

bool needs_simulated_caches(std::span<const Event> events) {
  return std::ranges::any_of(events, [](const Event& event) {
    const auto* detail = std::any_cast<SimulatedEvent>(&event.detail);
    return detail != nullptr && detail->needs_caches;
  });
}

}  // namespace pm
