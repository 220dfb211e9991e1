#include "pm/event_set.h"

#include "os/library_lock.h"
#include "runtime/event_set/live_set.h"
#include "sources/perf/counting/capacity.h"

namespace pm {

EventSet::EventSet(std::unique_ptr<pm_event_set> set) : set_{std::move(set)} {}
EventSet::EventSet(std::string_view names)
    : set_{std::make_unique<pm_event_set>(names, SetSubject{})} {}

EventSet EventSet::for_process(std::string_view names, int pid) {
  return EventSet{std::make_unique<pm_event_set>(names, SetSubject{.process = pid})};
}

EventSet EventSet::for_cpus(std::string_view names, std::string_view cpus) {
  return EventSet{std::make_unique<pm_event_set>(names, SetSubject{.cpus = std::string{cpus}})};
}

EventSet::EventSet(EventSet&& other) noexcept = default;

EventSet& EventSet::operator=(EventSet&& other) noexcept {
  const NoCancellation no_cancellation;
  set_ = std::move(other.set_);
  return *this;
}

EventSet::~EventSet() {
  const NoCancellation no_cancellation;
  set_ = nullptr;
}

pm_event_set& EventSet::set() const {
  if (!set_) throw UsageError{"the event set has been moved from"};
  return *set_;
}

std::size_t EventSet::size() const { return set().size(); }
const std::string& EventSet::name(std::size_t index) const { return set().name(index); }
const std::string& EventSet::unit(std::size_t index) const { return set().unit(index); }
bool EventSet::user_only(std::size_t index) const { return set().user_only(index); }
std::size_t EventSet::index_of(std::string_view name) const { return set().index_of(name); }

void EventSet::start() { set().start(); }
void EventSet::reset() { set().reset(); }

EventValues EventSet::read() {
  EventValues values;
  pm_event_set& own = set();
  values.size_ = own.size();
  if (!own.read_registers(values.values_) && !own.read_quickly(values.values_)) [[unlikely]]
    own.read(values.values_);
  return values;
}

EventValues EventSet::stop() {
  EventValues values;
  set().stop(values.values_);
  values.size_ = set_->size();
  return values;
}

void EventSet::accumulate(EventValues& sums) {
  if (sums.size_ != 0 && sums.size_ != size())
    throw UsageError{"the sums are of another event set", "start with empty EventValues"};
  if (sums.size_ == 0) std::fill_n(sums.values_, size(), pm_value{});
  set_->accumulate(sums.values_);
  sums.size_ = size();
}

int hardware_counters() {
  const LibraryLock lock;
  Machine machine{Sysroot{}};
  return CounterCapacity{machine}.core_counters();
}

}  // namespace pm
