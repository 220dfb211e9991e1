// Counts events from inside a program.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "pm/error.h"
#include "pm/pm.h"

#pragma GCC visibility push(default)
namespace pm {

// A number that is counted, estimated or absent.
class EventValue {
 public:
  explicit EventValue(const pm_value& value) : value_{value} {}

  [[nodiscard]] bool available() const { return value_.status != PM_UNAVAILABLE; }
  [[nodiscard]] bool estimated() const { return value_.status == PM_ESTIMATED; }
  // The share of the time that was counted.
  [[nodiscard]] double coverage() const { return value_.coverage; }
  // Empty if it is available.
  [[nodiscard]] std::string_view reason() const { return available() ? "" : value_.reason; }
  [[nodiscard]] pm_cause cause() const { return pm_value_cause(&value_); }

  // These two throw Error if it is unavailable. In the base unit, such as seconds or bytes.
  [[nodiscard]] double number() const { return checked().number; }
  // The same as a whole number, exact for events, and with times in nanoseconds.
  [[nodiscard]] std::int64_t count() const { return checked().count; }

 private:
  [[nodiscard]] const pm_value& checked() const {
    if (!available()) throw Error{std::string{"the value is unavailable: "} + value_.reason};
    return value_;
  }

  pm_value value_;
};

// A copy of a set's values, in the order of its names. It allocates nothing.
class EventValues {
 public:
  // Only the values in use are ever written or copied.
  EventValues() {}  // NOLINT(modernize-use-equals-default)
  EventValues(const EventValues& other) { *this = other; }
  EventValues& operator=(const EventValues& other) {
    if (this != &other) std::copy_n(other.values_, size_ = other.size_, values_);
    return *this;
  }
  ~EventValues() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  // Throws UsageError past the end.
  EventValue operator[](std::size_t index) const {
    if (index >= size_) throw UsageError{"the event set has no value " + std::to_string(index)};
    return EventValue{values_[index]};
  }

 private:
  friend class EventSet;

  std::size_t size_ = 0;
  pm_value values_[PM_MAX_VALUES];  // NOLINT(modernize-avoid-c-arrays)
};

// One thread at a time may use it. A call out of order throws UsageError.
class EventSet {
 public:
  // `names` are events, quantities and groups between commas. An unknown name throws UsageError;
  // one that cannot be counted here gives values that are unavailable. This counts the calling
  // thread.
  explicit EventSet(std::string_view names);
  // All threads of a process, and those that it goes on to start. Pid 0 is this process.
  static EventSet for_process(std::string_view names, int pid = 0);
  // All that runs on some CPUs, such as "0-3" or "S1".
  static EventSet for_cpus(std::string_view names, std::string_view cpus);

  EventSet(EventSet&& other) noexcept;
  EventSet& operator=(EventSet&& other) noexcept;
  ~EventSet();

  // There is a value for each event and quantity, and for each metric of a group, in order.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::string& name(std::size_t index) const;
  [[nodiscard]] const std::string& unit(std::size_t index) const;
  // Whether the value leaves out the kernel's part of any of its events. That is so for PAPI's
  // presets, for events with :u, and where this user may not count in the kernel.
  [[nodiscard]] bool user_only(std::size_t index) const;
  // A metric can also be given as GROUP.NAME. Throws UsageError if there is no such value.
  [[nodiscard]] std::size_t index_of(std::string_view name) const;

  // Counts from zero.
  void start();
  // What was counted since the start or the last reset, up to now or to the stop.
  [[nodiscard]] EventValues read();
  EventValues stop();
  // Adds a read to `sums`, which may be empty, and resets. Ratios and levels do not add up, so a
  // set that has one throws UsageError.
  void accumulate(EventValues& sums);
  void reset();

 private:
  explicit EventSet(std::unique_ptr<pm_event_set> set);
  [[nodiscard]] pm_event_set& set() const;

  std::unique_ptr<pm_event_set> set_;
};

// A core's general and fixed counters; zero where none can be used.
int hardware_counters();

}  // namespace pm
#pragma GCC visibility pop
