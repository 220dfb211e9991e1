// Uses every class and function of the C++ headers, as C++17.
#include <pm/counter.h>
#include <pm/error.h>
#include <pm/event_set.h>
#include <pm/rates.h>
#include <pm/region.h>
#include <pm/version.h>

#include "check.h"

namespace {

// The check in check.h is C, and takes an int.
void expect(bool holds, int line = __builtin_LINE()) {
  check(holds ? 1 : 0, "the condition", line);
}

template <typename Exception, typename Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

void use_errors() {
  static_assert(std::is_base_of_v<std::runtime_error, pm::Error>);
  static_assert(std::is_base_of_v<pm::Error, pm::UsageError>);
  const pm::UsageError error{"cause", "remedy"};
  expect(error.what() == std::string{"cause"} && error.remedy() == "remedy");
  expect(pm::Error{"cause"}.remedy().empty());
}

void use_regions() {
  const pm::Region outer{"outer"};
  for (int i = 0; i < 3; ++i) const pm::Region inner{std::string_view{"inner and more", 5}};
}

template <typename T>
void use_counters(const std::string& name) {
  const pm::AppCounter<T> whole{PM_COUNTER_GLOBAL, name, "Its help"};
  whole.set(5);
  whole.add(2);
  expect(whole.value() == 7 && whole.id() == pm_counter_name_to_id(name.c_str()));
  expect(throws<pm::UsageError>([&] { whole.add_at(0, 1); }));

  const auto parts = pm::AppCounter<T>::level(PM_COUNTER_PER_WORKER, name + ".each", "Its help");
  parts.set_at(0, 10);
  parts.add_at(3, 20);
  expect(parts.value_at(3) == 20 && parts.value() == 30);

  const pm::AppCounter<T> peak{PM_COUNTER_GLOBAL, name + ".peak"};
  peak.max(9);
  peak.max(4);
  const pm::AppCounter<T> peaks{PM_COUNTER_PER_WORKER, name + ".peaks"};
  peaks.max_at(0, 6);
  peaks.max_at(1, 8);
  expect(peak.value() == 9 && peaks.value() == 8);
}

void use_values() {
  const pm::EventValue value{pm_value{2.5, 2500000000, 0.5, nullptr, PM_ESTIMATED}};
  expect(value.available() && value.estimated() && value.coverage() == 0.5);
  expect(value.number() == 2.5 && value.count() == 2500000000 && value.reason().empty());
}

void use_thread_set(const pm::AppCounter<std::int64_t>& steps) {
  expect(throws<pm::UsageError>([] { return pm::EventSet{"no-such-event"}; }));
  pm::EventSet set{"page-faults,app::steps,elapsed,app::absent"};
  expect(set.size() == 4 && set.name(1) == "app::steps" && set.unit(2) == "s");
  expect(set.index_of("elapsed") == 2);
  expect(throws<pm::UsageError>([&] { return set.read(); }));

  set.start();
  touch_1000_pages();
  steps.add(3);
  const pm::EventValues values = set.read();
  expect(values.size() == 4 && is_1000_faults(values[0].number()) == 1);
  expect(values[1].count() == 3 && !values[1].estimated() && values[1].coverage() == 1);
  expect(!values[3].available() && !values[3].reason().empty());
  expect(throws<pm::Error>([&] { return values[3].number(); }));
  expect(throws<pm::UsageError>([&] { return values[4]; }));

  pm::EventValues sums;
  set.accumulate(sums);
  pm::EventValues copy{sums};
  steps.add(4);
  set.accumulate(sums);
  expect(copy[1].count() == 3 && sums[1].count() == 7);
  steps.add(5);
  set.reset();
  steps.add(6);
  pm::EventSet moved{std::move(set)};
  copy = moved.stop();
  expect(copy[1].count() == 6);
}

void use_wider_sets() {
  pm::EventSet set = pm::EventSet::for_process("page-faults");
  set.start();
  touch_1000_pages();
  expect(is_1000_faults(set.stop()[0].number()) == 1);
  expect(pm::EventSet::for_process("page-faults", ::getpid()).size() == 1);

  set = pm::EventSet::for_cpus("cpu-clock,elapsed", "N:0");
  set.start();
  const pm::EventValues values = set.stop();
  expect(values[1].number() > 0);
  // Not every user may count a CPU.
  expect(values[0].available() ? values[0].number() > 0 : !values[0].reason().empty());
}

void use_rate(pm::RateMeter::Kind kind, pm::RateMeter::Coverage coverage) {
  const bool refused = throws<pm::Error>([&] {
    pm::RateMeter meter{kind, coverage};
    const pm_rate rate = meter.next();
    expect(meter.kind() == kind && rate.total >= 0);
  });
  expect(refused == throws<pm::Error>([&] { return pm::RateMeter{kind}.next(); }));
  if (pm::hardware_counters() == 0) expect(refused);
}

}  // namespace

int main() try {
  expect(pm::version() == std::string{pm_version()});
  expect(pm::hardware_counters() == pm_hardware_counters());
  use_errors();
  use_regions();
  use_counters<std::int32_t>("int32");
  use_counters<std::int64_t>("int64");
  use_counters<float>("float");
  use_counters<double>("double");
  use_values();
  const pm::AppCounter<std::int64_t> steps{PM_COUNTER_GLOBAL, "steps"};
  use_thread_set(steps);
  use_wider_sets();
  use_rate(pm::RateMeter::Kind::ipc, pm::RateMeter::Coverage::process);
  use_rate(pm::RateMeter::Kind::flips, pm::RateMeter::Coverage::thread);
  use_rate(pm::RateMeter::Kind::flops, pm::RateMeter::Coverage::thread);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
