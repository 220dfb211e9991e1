#include "sources/proc/tasks/waits.h"

#include <doctest/doctest.h>

#include <random>

#include "base/text.h"
#include "report/text/layout.h"
#include "report/text/process_list.h"
#include "sources/proc/tasks/reaped_balance.h"

namespace pm {
namespace {

constexpr std::uint64_t one_ms = 1'000'000;

Usage with_faults(std::uint64_t faults) {
  Usage usage;
  usage[Account::faults] = faults;
  return usage;
}

}  // namespace

TEST_CASE("waits never fall, and add up to the time off a CPU, however late the kernel's totals") {
  std::mt19937 random{16};
  for (int round = 0; round < 200; ++round) {
    Waits waits;
    std::uint64_t lived = 0;
    std::uint64_t cpu = 0;
    std::uint64_t queued = 0;
    for (int look = 0; look < 30; ++look) {
      const Waits before = waits;
      const std::uint64_t ran = random() % 20 * one_ms;
      const std::uint64_t waited = random() % 20 * one_ms;
      const std::uint64_t slept = random() % 2 * (random() % 50) * one_ms;
      lived += ran + waited + slept;
      cpu += ran;
      queued += waited;
      waits.update(lived, excess(cpu, random() % 4 * one_ms), queued - random() % 2 * waited,
                   slept == 0 ? Waits::Since::always_ready : Waits::Since::may_have_slept);
      REQUIRE(waits.queued_ns() >= before.queued_ns());
      REQUIRE(waits.blocked_ns() >= before.blocked_ns());
      if (slept == 0) REQUIRE(waits.blocked_ns() == before.blocked_ns());
    }
    lived += 100 * one_ms;
    waits.update(lived, cpu, queued, Waits::Since::may_have_slept);
    CHECK(waits.queued_ns() == queued);
    CHECK(cpu + waits.queued_ns() + waits.blocked_ns() == lived);
  }
}

TEST_CASE("a thread that never gets a CPU is queued, though the kernel has yet to say so") {
  Waits waits;
  waits.update(500 * one_ms, 0, 0, Waits::Since::always_ready);
  CHECK(waits.queued_ns() == 500 * one_ms - Waits::late_cpu_ns);
  CHECK(waits.blocked_ns() == 0);
}

TEST_CASE("a child is counted once, whether its end or its parent's rise is seen first") {
  std::mt19937 random{17};
  ReapedBalance parent;
  parent.update(with_faults(0));
  Share unseen;
  std::uint64_t reaped = 0;
  std::uint64_t seen = 0;
  for (int child = 0; child < 500; ++child) {
    const std::uint64_t watched = random() % 100;
    seen += watched;
    reaped += watched + random() % 10;
    const bool rise_first = random() % 2 == 0;
    for (const bool is_rise : {rise_first, !rise_first}) {
      if (is_rise) parent.update(with_faults(reaped));
      if (!is_rise) parent.deduct({}, with_faults(watched));
      REQUIRE(parent.settle(unseen));
    }
    REQUIRE(parent.settle(unseen));
    REQUIRE(seen + unseen.amounts[Account::faults] == reaped);
  }
  CHECK_FALSE(parent.is_open());
}

TEST_CASE("a child that nobody waits for is reported, and takes nothing from later ones") {
  ReapedBalance parent;
  parent.update(with_faults(0));
  Share unseen;
  parent.deduct({}, with_faults(70));
  CHECK(parent.settle(unseen));
  CHECK_FALSE(parent.settle(unseen));
  parent.update(with_faults(30));
  while (parent.is_open()) parent.settle(unseen);
  CHECK(unseen.amounts[Account::faults] == 30);
}

TEST_CASE("a shortened command keeps its program and its input, and fits") {
  CHECK(short_command("/usr/lib/gcc/cc1plus -quiet -I /src/lib.d -MD x.d -DNDEBUG /src/main.cpp "
                      "-dumpbase main.cpp.cpp -o /tmp/cc1.s",
                      30) == "cc1plus ... main.cpp");
  CHECK(program_of("nginx: worker process") == "nginx");
  CHECK(program_of("[kworker/0:1]") == "[kworker/0:1]");
  std::mt19937 random{18};
  const std::array pieces{"/", " ", "-o", "a.c", "\x1b", "\xff", "語", "word", "\n"};
  for (int round = 0; round < 2000; ++round) {
    std::string command;
    for (std::size_t count = random() % 40; count > 0; --count)
      command += pieces.at(random() % pieces.size());
    const std::string text = short_command(command, 24);
    REQUIRE(display_width(text) <= 24);
    REQUIRE(text.find_first_of("\x1b\n\xff") == std::string::npos);
  }
}

}  // namespace pm
