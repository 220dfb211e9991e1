// One of PAPI's event sets: a list of events and options, which becomes a set of pm when it starts.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "library.h"
#include "pm/pm.h"

namespace pm::papi {

struct SetOptions {
  int domain = PAPI_DOM_USER;
  int granularity = PAPI_GRN_THR;
  bool is_multiplexed = false;
  bool inherits = false;
  std::optional<int> pid;
  std::optional<int> cpu;
};

// Each call throws Failure if it is out of order.
class PapiSet {
 public:
  // With the library's default domain and granularity.
  PapiSet();

  [[nodiscard]] const std::vector<int>& codes() const { return codes_; }
  [[nodiscard]] const SetOptions& options() const { return options_; }
  [[nodiscard]] bool is_running() const { return is_running_; }
  // These three fail, and change nothing, unless all events can then be counted together.
  void add(int code);
  void remove(int code);
  void set_options(const SetOptions& options);
  void clear();

  void start();
  // `values` has room for each event. A stopped set gives its last values.
  void read(long long* values);
  // `values` may be null.
  void stop(long long* values);
  void accumulate(long long* values);
  void reset();

 private:
  using Counters = std::unique_ptr<pm_event_set, decltype(&pm_event_set_close)>;
  static Counters open(std::span<const std::string> names, const SetOptions& options);
  static void try_counting(std::span<const std::string> names, const SetOptions& options);
  static std::string name_in_domain(int code, const SetOptions& options);
  void change(std::vector<int> codes, std::vector<std::string> names, const SetOptions& options);
  void give(int status, long long* values);

  std::vector<int> codes_;
  // As pm takes them, with the domain.
  std::vector<std::string> names_;
  SetOptions options_;
  // Null until the first start after a change. Only the thread that opened them can start them.
  Counters counters_{nullptr, pm_event_set_close};
  pid_t thread_ = 0;
  bool is_running_ = false;
  std::vector<pm_value> values_;
};

// Throws Failure unless there is one with that number.
PapiSet& event_set(int number);

}  // namespace pm::papi
