#include "metrics/likwid/file.h"

#include <doctest/doctest.h>

#include <array>
#include <random>
#include <set>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

Group likwid_group_with(const std::string& metrics) {
  return parse_likwid_group("EVENTSET\nPMC0 A\nPMC1:EDGEDETECT B\nMETRICS\n" + metrics, "G",
                            "G.txt");
}

// With PMC0 at 6 and PMC1 at 3.
double likwid_value(const GroupMetric& metric) {
  const Value value = metric.formula.evaluate([&](std::size_t index) {
    return counted(metric.formula.operands()[index] == "PMC0" ? 6 : 3);
  });
  REQUIRE(value.available());
  return static_cast<double>(value.number);
}

TEST_CASE("a LIKWID metric is split into name, unit and formula") {
  struct Case {
    std::string line, name, unit;
    double value;
  };
  const std::vector<Case> cases{
      {"L2 bandwidth [MBytes/s]  1.E-01*PMC0*10.0", "L2 bandwidth", "MBytes/s", 6},
      {"DP [MFLOP/s] (SSE assumed) PMC0", "DP [MFLOP/s] (SSE assumed)", "", 6},
      {"Edges PMC0/PMC1:EDGEDETECT", "Edges", "", 2},
      {"Long waits (PMC0+   PMC1)*2", "Long waits", "", 18},
      {"Port 0 PMC0 * 2 - PMC1", "Port 0", "", 9},
      {"Loads - PMC0", "Loads -", "", 6},
      {"Loss L2 -PMC0", "Loss L2", "", -6},
      {"Mean # of loads AVG(PMC0,PMC1,0) # all three", "Mean # of loads", "", 3},
      {"Time [s] SUM(PMC0,1-PMC1)*2", "Time [s]", "s", 8},
  };
  for (const Case& each : cases) {
    CAPTURE(each.line);
    const GroupMetric metric = likwid_group_with(each.line).metrics.at(0);
    CHECK(metric.name == each.name);
    CHECK(metric.unit == each.unit);
    CHECK(likwid_value(metric) == doctest::Approx(each.value));
  }
}

TEST_CASE("a LIKWID group without metrics shows its events") {
  const Group group = likwid_group_with("");
  REQUIRE(group.metrics.size() == 2);
  CHECK(group.metrics[1].name == "B");
  CHECK(likwid_value(group.metrics[1]) == 3);
}

TEST_CASE("white space and line ends do not change a LIKWID group") {
  std::mt19937 random{1};
  const auto pick = [&](std::vector<std::string> choices) {
    return choices[random() % choices.size()];
  };
  for (int round = 0; round < 200; ++round) {
    const int factor = static_cast<int>(random() % 1000);
    const std::string plain = fmt::format(
        "SHORT Mine\nEVENTSET\nPMC0 A\nPMC1 B\nMETRICS\nMy rate [1/s] (PMC0~+~PMC1)~*~{}~-~PMC1\n",
        factor);
    std::string text = pick({"", "\xef\xbb\xbf"});
    for (const char c : plain) {
      text += c == ' '    ? pick({" ", "\t", "   "})
              : c == '~'  ? pick({"", " "})
              : c == '\n' ? pick({"\n", "\r\n", "\r", " \n\n", "\n# note\n"})
                          : std::string{c};
    }
    CAPTURE(text);
    const Group group = parse_likwid_group(text, "G", "G.txt");
    REQUIRE(group.metrics.size() == 1);
    CHECK(group.summary == "Mine");
    CHECK(group.metrics[0].name == "My rate");
    CHECK(likwid_value(group.metrics[0]) == 9 * factor - 3);
  }
}

TEST_CASE("any text is a LIKWID group with distinct metrics, or is refused with its line") {
  constexpr std::array pieces{"\n", "\n", " ",  " ", " ",      "PMC0", "PMC1", "time",    "A",
                              ":",  "=",  "(",  ")", "[",      "]",    "SUM(", ",",       "-",
                              "/",  "#",  "\"", "{", "1.E-06", "\xff", "LONG", "EVENTSET"};
  std::mt19937 random{2};
  int loaded = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto count = random() % 24; count > 0; --count)
      text += pieces.at(random() % pieces.size());
    CAPTURE(text);
    try {
      std::set<std::string> names;
      for (const GroupMetric& metric : likwid_group_with(text).metrics) {
        CHECK(!metric.name.empty());
        CHECK(!is_reserved_name(metric.name));
        CHECK(names.insert(lowercase(metric.name)).second);
      }
      ++loaded;
    } catch (const UsageError& error) {
      CHECK(std::string_view{error.what()}.starts_with("G.txt:"));
    }
  }
  CHECK(loaded > 500);
}

}  // namespace
}  // namespace pm
