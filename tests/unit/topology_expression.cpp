#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "base/text.h"
#include "pm/error.h"
#include "topology/cpu_domains.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

// Two sockets of four cores, with two caches each. Core N has the CPUs N and N + 8.
Topology two_socket_machine(const CpuList& forbidden = {}) {
  Topology topology;
  for (int cpu = 0; cpu < 16; ++cpu) {
    const int core = cpu % 8;
    topology.threads.push_back({.cpu = cpu,
                                .core = core,
                                .socket = core < 4 ? 3 : 70,
                                .node = core < 4 ? 1 : 33,
                                .allowed = std::ranges::count(forbidden, cpu) == 0,
                                .last_cache = core / 2});
  }
  return topology;
}

// Two performance cores with the CPUs 0-1 and 2-3, and the efficiency cores 4 to 7.
Topology hybrid_machine() {
  Topology topology;
  for (int cpu = 0; cpu < 8; ++cpu) {
    topology.threads.push_back({.cpu = cpu,
                                .core = cpu < 4 ? cpu / 2 : cpu - 2,
                                .kind = cpu < 4 ? CoreKind::performance : CoreKind::efficiency});
  }
  return topology;
}

// The CPUs, or the error and its remedy.
std::string selection(std::string_view expression, const Topology& topology = two_socket_machine(),
                      CpuUse use = CpuUse::run) {
  try {
    return format_cpu_list(select_cpus(expression, topology, use));
  } catch (const UsageError& error) {
    return fmt::format("{}; {}", error.what(), error.remedy());
  }
}

TEST_CASE("CPU numbers keep their order") {
  CHECK(selection("8,0-3") == "8,0-3");
  CHECK(selection("3-1") == "3,2,1");
}

TEST_CASE("positions in a domain count cores before their second threads") {
  CHECK(selection("S1:0-3") == "4-7");
  CHECK(selection("S1:3-5") == "7,12-13");
  CHECK(selection("N:7-8") == "7-8");
  CHECK(selection("L:1,9") == "1,9");
  CHECK(selection("L:S1:0") == "4");
  CHECK(selection("M1:0-1") == "4-5");
  CHECK(selection("C1:0-3") == "2-3,10-11");
  CHECK(selection("D1:0") == "4");
  CHECK(selection("S1:0-1@S0:0-1") == "4-5,0-1");
}

TEST_CASE("a stride walks a domain in compact order") {
  CHECK(selection("C1") == "2,10,3,11");
  CHECK(selection("E:N:3") == "0,8,1");
  CHECK(selection("E:N:8:1:2") == "0-7");
  CHECK(selection("E:S0:4:2:4") == "0,8,2,10");
  CHECK(selection("E:S0:4:1:2:1") == "8-11");
}

TEST_CASE("scatter and the balanced forms share threads between domains") {
  CHECK(selection("S:scatter") == "0,4,1,5,2,6,3,7-8,12,9,13,10,14,11,15");
  CHECK(selection("C:scatter:5") == "0,2,4,6,1");
  CHECK(selection("S:balanced:5") == "0,8,1,4,12");
  CHECK(selection("S:cbalanced:4") == "0-1,4-5");
  CHECK(selection("M:cbalanced:10") == "0,8,1-4,12,5-7");
}

TEST_CASE("core kinds are domains") {
  const Topology hybrid = hybrid_machine();
  CHECK(selection("P", hybrid) == "0-3");
  CHECK(selection("performance:0-1", hybrid) == "0,2");
  CHECK(selection("E", hybrid) == "4-7");
  CHECK(selection("E:1-2", hybrid) == "5-6");
  CHECK(selection("E:E:2", hybrid) == "4-5");
  CHECK(selection("E:N:2", hybrid) == "0-1");
  CHECK(selection("N:0-7", hybrid) == "0,2,4-7,1,3");
  CHECK(selection("P:0-1") == "0-1");
  CHECK(contains(selection("E"), "no efficiency cores"));
}

TEST_CASE("logical forms stay inside the cpuset, and domains keep their numbers") {
  const Topology topology = two_socket_machine({0, 1, 2, 3, 8, 9, 10, 11, 4});
  for (const CpuUse use : {CpuUse::run, CpuUse::observe}) {
    CHECK(selection("N:0-1", topology, use) == "12,5");
    CHECK(selection("S1:0", topology, use) == "12");
    CHECK(selection("S:scatter", topology, use) == "12,5-7,13-15");
    CHECK(contains(selection("S0:0", topology, use), "all of S0 is outside"));
  }
  CHECK(contains(selection("5,4", topology), "CPU 4 is outside"));
  CHECK(selection("5,4", topology, CpuUse::observe) == "5,4");
}

TEST_CASE("a CPU named twice runs two threads, but is observed once") {
  CHECK(selection("1,0@N:1") == "1,0-1");
  CHECK(selection("1,0@N:1", two_socket_machine(), CpuUse::observe) == "1,0");
}

TEST_CASE("nothing wraps around, and the error gives the range") {
  CHECK(contains(selection("15-16"),
                 "CPU 16 is offline or does not exist; the online CPUs are 0-15"));
  CHECK(contains(selection("S0:8"), "use positions 0-7"));
  CHECK(contains(selection("S2:0"), "S0 to S1"));
  CHECK(contains(selection("E:N:9:1:2"), "use a count of 1-8"));
  CHECK(contains(selection("S:scatter:17"), "use a count of 1-16"));
}

TEST_CASE("a malformed expression is refused") {
  for (const char* text : {"",
                           " ",
                           "@",
                           "0@",
                           "0,",
                           "0 1",
                           "-1",
                           "1-",
                           "1-2-3",
                           "0x1",
                           "S",
                           "S:0",
                           "S0:",
                           "N0:0",
                           "X0:0",
                           "S0:0,S1:0",
                           "S0:scatter",
                           "E:N:0",
                           "E:N:4:1",
                           "E:N:4:0:1",
                           "E:N:4:2:1",
                           "E:N:1:1:1:99",
                           "L",
                           "L:S0",
                           "L:S0:0:1",
                           "99999999999999999999",
                           "0-65535,0-65535"}) {
    CAPTURE(text);
    CHECK(selection(text).starts_with("cannot select CPUs"));
  }
}

TEST_CASE("any run of tokens is refused or gives allowed CPUs, whatever its case and spaces") {
  constexpr std::array heads{"", "N", "S0", "S1", "S", "C2", "M", "P", "E", "E:N", "E:S1", "L"};
  constexpr std::array signs{":", ":", ":", ":", "-", ",", "@"};
  constexpr std::array values{"0", "1", "2", "3", "4", "7", "16", "S1", "scatter", "balanced", ""};
  std::mt19937 random{1};
  const auto pick = [&](const auto& from) { return std::string{from.at(random() % from.size())}; };
  const auto outcome = [](const std::string& text, const Topology& topology, CpuUse use) {
    try {
      CpuList cpus = select_cpus(text, topology, use);
      CHECK(!cpus.empty());
      return cpus;
    } catch (const UsageError& error) {
      CHECK(!error.remedy().empty());
      return CpuList{};
    }
  };

  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    const Topology topology = two_socket_machine({static_cast<int>(random() % 16)});
    const CpuList allowed = cpus_of(only_allowed(topology.threads));
    std::vector tokens{pick(heads)};
    if (tokens[0].empty()) tokens[0] = pick(values);
    for (auto pairs = random() % 4; pairs > 0; --pairs) {
      tokens.insert(tokens.end(), {pick(signs), pick(values)});
    }
    const std::string text = join(tokens, "");
    CAPTURE(text);
    const CpuList cpus = outcome(text, topology, CpuUse::run);
    CHECK(outcome(lowercase(join(tokens, " ")) + "\t", topology, CpuUse::run) == cpus);
    if (cpus.empty()) continue;

    ++accepted;
    const std::set distinct(cpus.begin(), cpus.end());
    CHECK(std::ranges::includes(allowed, distinct));
    CHECK(outcome(format_cpu_list(cpus), topology, CpuUse::run) == cpus);
    CHECK(outcome(text, topology, CpuUse::observe).size() == distinct.size());
  }
  CHECK(accepted > 500);
}

}  // namespace
}  // namespace pm
