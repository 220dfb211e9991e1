#include <doctest/doctest.h>
#include <sys/wait.h>

#include <cmath>

#include "pm/counter.h"
#include "pm/rates.h"
#include "programs/work.h"

namespace pm {
namespace {

// A sanitizer, and code that runs for the first time, add a few.
bool about_pages(const EventValue& value, long pages) {
  return value.count() >= pages && value.count() < pages + 40;
}

}  // namespace

TEST_CASE("a set counts from its start or reset, and keeps its values once stopped") {
  EventSet events{" page-faults, task-clock ,,elapsed"};
  touch_pages(500);
  events.start();
  touch_pages(1000);
  const EventValues first = events.read();
  touch_pages(2000);
  CHECK(about_pages(events.read()[0], 3000));
  CHECK(about_pages(first[0], 1000));
  CHECK(first[1].number() == doctest::Approx(static_cast<double>(first[1].count()) / 1e9));
  CHECK(events.unit(1) == "s");
  CHECK(events.index_of("TASK-clock") == 1);
  CHECK(events.index_of("elapsed") == 2);

  events.reset();
  touch_pages(300);
  CHECK(about_pages(events.stop()[0], 300));
  touch_pages(500);
  CHECK(about_pages(events.read()[0], 300));
  events.start();
  CHECK(about_pages(events.read()[0], 0));
}

TEST_CASE("metrics of one name are told apart by their groups, unless they are the same") {
  const EventSet events{"IO,MEM,OS,SCHED"};
  CHECK(events.name(events.index_of("io.read_volume")) == "IO.read_volume");
  CHECK(events.name(events.index_of("MEM.read_volume")) == "MEM.read_volume");
  CHECK_THROWS_WITH_AS((void)events.index_of("read_volume"), doctest::Contains{"several values"},
                       UsageError);
  CHECK(events.index_of("cpus_busy") == events.index_of("IO.cpus_busy"));
  CHECK(events.index_of("SCHED.cpus_busy") > events.index_of("OS.cpus_busy"));
}

TEST_CASE("accumulating adds up and resets") {
  for (const bool whole_process : {false, true}) {
    EventSet events =
        whole_process ? EventSet::for_process("page-faults") : EventSet{"page-faults"};
    EventValues sums;
    events.start();
    for (const long pages : {100, 200, 400}) {
      touch_pages(pages);
      events.accumulate(sums);
    }
    CHECK(about_pages(sums[0], 700));
    CHECK(about_pages(events.read()[0], 0));
  }
}

TEST_CASE("a stopped set is at zero after a reset, or after it was accumulated") {
  for (const bool whole_process : {false, true}) {
    EventSet events =
        whole_process ? EventSet::for_process("page-faults") : EventSet{"page-faults"};
    EventValues sums;
    for (const bool resets : {true, false}) {
      events.start();
      touch_pages(100);
      events.stop();
      if (resets) events.reset();
      events.accumulate(sums);
      events.accumulate(sums);
      CHECK(events.read()[0].count() == 0);
    }
    CHECK(about_pages(sums[0], 100));
  }
}

TEST_CASE("a set's time encloses its events, and a default metric is one value") {
  EventSet events{"cpus_busy,page-faults"};
  CHECK(events.size() == 2);
  for (int round = 0; round < 20; ++round) {
    events.start();
    if (round % 2 == 0) events.reset();
    CHECK(events.stop()[0].number() <= 1.01);
  }
}

TEST_CASE("a group gives its metrics, which do not accumulate") {
  EventSet events{"page-faults," PM_FIXTURES "/groups/faults.json,elapsed"};
  events.start();
  touch_pages(1000);
  const EventValues values = events.stop();
  CHECK(events.name(1) == "rate");
  CHECK(values[1].number() == doctest::Approx(values[0].number() / values[3].number()));
  EventValues sums;
  CHECK_THROWS_WITH(events.accumulate(sums), doctest::Contains("'rate' is a ratio"));
}

TEST_CASE("what cannot be counted is absent, with a reason that outlives its set") {
  EventValues values;
  {
    EventSet events{"app::never.registered,page-faults"};
    events.start();
    values = events.read();
  }
  CHECK_FALSE(values[0].available());
  CHECK(values[0].reason().find("not registered") != std::string_view::npos);
  CHECK_THROWS_AS(static_cast<void>(values[0].number()), Error);
  CHECK(values[1].available());
  CHECK_THROWS_AS(values[2], UsageError);
}

TEST_CASE("an unavailable value has a cause that a program can decide on") {
  EventSet events{PM_FIXTURES "/groups/causes.json"};
  events.start();
  const EventValues values = events.stop();
  CHECK(values[0].cause() == PM_CAUSE_NONE);
  CHECK(values[1].cause() == PM_CAUSE_CANNOT_COUNT);
  CHECK(values[2].cause() == PM_CAUSE_UNDEFINED);

  // A CPU's busy time advances in ticks, so pm gives no ratio of it over less than 80 ms.
  EventSet cpu = EventSet::for_cpus("cpus_busy,elapsed", "N:0");
  EventValues brief;
  while (brief.size() == 0 || brief[1].number() >= 0.08) {
    cpu.start();
    brief = cpu.stop();
  }
  CHECK(brief[0].cause() == PM_CAUSE_TOO_SHORT);

  CHECK(pm_value_cause(nullptr) == PM_CAUSE_NONE);
  const pm_value without_reason{.status = PM_UNAVAILABLE};
  CHECK(pm_value_cause(&without_reason) == PM_CAUSE_CANNOT_COUNT);
}

TEST_CASE("a caller can ask which values are of user space only") {
  pm_event_set* set = nullptr;
  REQUIRE(pm_event_set_open(&set, "page-faults:u,elapsed,PAPI_TOT_INS,PAPI_TOT_CYC:k") == PM_OK);
  CHECK(pm_event_set_user_only(set, 0) == 1);
  CHECK(pm_event_set_user_only(set, 1) == 0);
  CHECK(pm_event_set_user_only(set, 2) == 1);
  CHECK(pm_event_set_user_only(set, 3) == 0);
  CHECK(pm_event_set_user_only(set, 4) == PM_ERROR_USAGE);
  pm_event_set_close(set);
}

TEST_CASE("a set counts the program's own counters, also one that comes late") {
  EventSet events{"app::set.late,app::pm.event_sets.reads"};
  events.start();
  CHECK_FALSE(events.read()[0].available());
  AppCounter<std::int64_t>{PM_COUNTER_GLOBAL, "set.late"}.add(12);
  const EventValues values = events.read();
  CHECK(values[0].count() == 12);
  CHECK(values[1].count() == 1);
}

TEST_CASE("misuse of a set is refused") {
  CHECK_THROWS_WITH(EventSet{"page-fualts"}, doctest::Contains("unknown event"));
  CHECK_THROWS_AS(EventSet{" , "}, UsageError);
  CHECK_THROWS_AS(EventSet::for_process("page-faults", -5), UsageError);
  CHECK_THROWS_AS(EventSet::for_cpus("cpu-clock", "99999"), UsageError);
  EventSet events{"page-faults"};
  CHECK_THROWS_WITH(static_cast<void>(events.read()), doctest::Contains("not been started"));
  CHECK_THROWS_WITH(events.stop(), doctest::Contains("not running"));
  std::thread{[&] {
    CHECK_THROWS_WITH(events.start(), doctest::Contains("thread that opened it"));
  }}.join();
  events.start();
  CHECK_THROWS_WITH(events.start(), doctest::Contains("already running"));

  const pid_t child = ::fork();
  if (child == 0) {
    try {
      static_cast<void>(events.read());
    } catch (const UsageError&) {
      ::_exit(7);
    }
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(status == W_EXITCODE(7, 0));
}

TEST_CASE("the C functions give codes and messages") {
  pm_event_set* set = nullptr;
  CHECK(pm_event_set_open(&set, "page-fualts") == PM_ERROR_USAGE);
  CHECK(std::string{pm_last_error()}.find("did you mean page-faults") != std::string::npos);
  CHECK(pm_event_set_open(&set, nullptr) == PM_ERROR_USAGE);
  CHECK(pm_event_set_open(nullptr, "page-faults") == PM_ERROR_USAGE);
  CHECK(pm_event_set_start(set) == PM_ERROR_USAGE);
  CHECK(pm_event_set_name(set, 0) == nullptr);

  REQUIRE(pm_event_set_open(&set, "page-faults,app::absent") == PM_OK);
  std::array<pm_value, 2> values{};
  CHECK(pm_event_set_start(set) == PM_OK);
  touch_pages(100);
  CHECK(pm_event_set_read(set, values.data(), 1) == PM_ERROR_USAGE);
  CHECK(pm_event_set_read(set, nullptr, 2) == PM_ERROR_USAGE);
  CHECK(pm_event_set_accumulate(set, values.data(), 2) == 2);
  CHECK(values[0].count >= 100);
  CHECK((values[1].status == PM_UNAVAILABLE && std::isnan(values[1].number)));
  CHECK(pm_event_set_name(set, -1) == nullptr);
  CHECK(pm_event_set_stop(set, nullptr, 0) == 2);
  pm_event_set_close(set);
  pm_event_set_close(nullptr);
}

TEST_CASE("without hardware counters a rate fails, and with them it counts") {
  pm_rate rate{};
  if (pm_hardware_counters() == 0) {
    CHECK(pm_rate_ipc(&rate) == PM_ERROR_UNAVAILABLE);
    CHECK_THROWS_WITH(RateMeter{RateMeter::Kind::flips},
                      doctest::Contains("cannot count fp.instructions"));
    return;
  }
  RateMeter ipc{RateMeter::Kind::ipc};
  run_loop(10'000'000);
  CHECK(static_cast<double>(ipc.next().total) == doctest::Approx(2e7).epsilon(0.05));
}

}  // namespace pm
