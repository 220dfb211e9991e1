// pm/per_cpu_set.h, over CpuGroup.
#include "pm/per_cpu_set.h"

#include "os/library_lock.h"
#include "pm/topology.h"
#include "runtime/event_set/cpu_group.h"
#include "runtime/event_set/live_set.h"

namespace pm {

struct PerCpuSet::State {
  State(std::string_view names, const CpuList& cpus)
      : group{std::string{names}, cpus}, contents{cpus} {}

  void require_running(bool wanted) const {
    if (group.is_running() == wanted) return;
    throw wanted ? UsageError{"the set is not running", "start it first"}
                 : UsageError{"the set is already running", "stop it first"};
  }

  [[nodiscard]] EventValue value(const std::vector<Item>& items, std::size_t index, std::size_t cpu,
                                 Periods periods) const {
    if (index >= items.size()) throw UsageError{"the set has no value " + std::to_string(index)};
    const Value value = group.value(items[index], cpu, periods == Periods::last);
    return EventValue{LiveSet::public_value(value, group.selection().unit_of(items[index]))};
  }

  CpuGroup group;
  Contents contents;
};

PerCpuSet::PerCpuSet(std::string_view names, std::string_view cpus) {
  const LibraryLock lock;
  state_ = std::make_unique<State>(names, select_cpus(cpus));
  const Selection& selection = state_->group.selection();
  Contents& own = state_->contents;
  for (const Item item : state_->group.events()) own.events.push_back(selection.name_of(item));
  for (const Item item : state_->group.metrics()) {
    const auto& metric = selection.metrics.at(item.index);
    own.metrics.push_back({metric.name, metric.unit, metric.formula.text()});
  }
  if (const auto& group = state_->group.group()) {
    own.group = group->name;
    own.summary = group->summary;
    own.description = group->description;
  }
}

PerCpuSet::PerCpuSet(PerCpuSet&& other) noexcept = default;

PerCpuSet& PerCpuSet::operator=(PerCpuSet&& other) noexcept {
  const NoCancellation no_cancellation;
  state_ = std::move(other.state_);
  return *this;
}

PerCpuSet::~PerCpuSet() {
  const NoCancellation no_cancellation;
  state_.reset();
}

PerCpuSet::State& PerCpuSet::state() const {
  if (!state_) throw UsageError{"the set has been moved from"};
  return *state_;
}

const PerCpuSet::Contents& PerCpuSet::contents() const { return state().contents; }

void PerCpuSet::probe() {
  const LibraryLock lock;
  state().require_running(false);
  state_->group.probe();
}

void PerCpuSet::start() {
  const LibraryLock lock;
  state().require_running(false);
  state_->group.start();
}

void PerCpuSet::read() {
  const LibraryLock lock;
  state().require_running(true);
  state_->group.read();
}

void PerCpuSet::stop() {
  const LibraryLock lock;
  state().require_running(true);
  state_->group.stop();
}

EventValue PerCpuSet::event(std::size_t index, std::size_t cpu, Periods periods) const {
  return state().value(state().group.events(), index, cpu, periods);
}

EventValue PerCpuSet::metric(std::size_t index, std::size_t cpu, Periods periods) const {
  return state().value(state().group.metrics(), index, cpu, periods);
}

double PerCpuSet::seconds(Periods periods) const {
  return state().group.seconds(periods == Periods::last);
}

}  // namespace pm
