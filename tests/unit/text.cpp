#include "base/text.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "base/escape.h"
#include "base/json_file.h"
#include "base/suggest.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/cpu_list.h"
#include "pm/error.h"
#include "report/table/live.h"
#include "report/table/text.h"
#include "report/text/layout.h"

namespace pm {

TEST_CASE("a number with decimals has the digits that fmt gives it") {
  std::mt19937_64 random{11};
  for (int round = 0; round < 4000; ++round) {
    // Small multiples of a power of two are the ties.
    const auto mantissa = static_cast<double>(random() >> (random() % 64));
    const double value = std::ldexp(mantissa, -static_cast<int>(random() % 40));
    const int decimals = round % 4;
    CHECK(with_decimals(value, decimals) == fmt::format("{:.{}f}", value, decimals));
  }
  CHECK(with_decimals(0.125, 2) == "0.12");
  CHECK(with_decimals(-1.5, 1) == "-1.5");
}

TEST_CASE("times take a unit, in any case and spacing") {
  using namespace std::chrono_literals;
  CHECK(parse_duration("-I", "250", 1ms) == 250ms);
  CHECK(parse_duration("-I", "0.5", 1s) == 500ms);
  CHECK(parse_duration("-I", " 1.5 S ", 1ms) == 1500ms);
  CHECK(parse_duration("-I", "1e3us", 1s) == 1ms);
  CHECK(parse_duration("-I", "2min", 1s) == 120s);
  for (const char* bad : {"", "ms", "-1", "1,5s", "1x", "nan", "inf", "1e400", "99999h", "1.2.3"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_duration("-I", bad, 1ms), UsageError);
  }
}

TEST_CASE("a CPU list survives being written and read") {
  std::mt19937 random{1};
  for (int round = 0; round < 300; ++round) {
    CpuList cpus(random() % 20);
    for (int& cpu : cpus) cpu = static_cast<int>(random() % 6);
    CHECK(parse_cpu_list(format_cpu_list(cpus)) == cpus);
  }
  for (const char* bad : {"1-", "3-1", "1,,2", "a", "0-70000", "1-2-3"})
    CHECK_FALSE(parse_cpu_list(bad));
}

TEST_CASE("suggestions are the nearest names") {
  const std::vector<std::string> names{"cycles", "ref-cycles", "instructions", "cs"};
  CHECK(nearest_names("cylces", names).at(0) == "cycles");
  CHECK(nearest_names("INSTR", names).at(0) == "instructions");
  CHECK(nearest_names("zebra", names).empty());
}

TEST_CASE("numbers are scaled to four digits") {
  const auto text = [](double value, const char* unit) {
    const Scaled scaled = scale_for_reading(value, unit);
    return scaled.number + " " + scaled.unit;
  };
  CHECK(text(1.2841, "s") == "1.284 s");
  CHECK(text(0.00099999, "s") == "1.000 ms");
  CHECK(text(4000, "s") == "4000 s");
  CHECK(text(432'328'000, "B") == "412.3 MiB");
  CHECK(text(1000, "B") == "1000 B");
  CHECK(text(999.99e6, "Hz") == "1.000 GHz");
  CHECK(text(2.5e9, "FLOP/s") == "2.500 GFLOP/s");
  CHECK(text(-12.5, "°C") == "-12.50 °C");
  CHECK(with_thousands(UINT64_MAX) == "18,446,744,073,709,551,615");
  CHECK(with_thousands(999) == "999");
}

TEST_CASE("users' text stays text") {
  CHECK(printable("a\x1b[2J\xc2\x9b\xff") == "a\\x1b[2J\\x9b\xef\xbf\xbd");
  CHECK(csv_text("=1+1") == "'=1+1");
  CHECK(csv_text("a,\"b\"") == "\"a,\"\"b\"\"\"");
  CHECK(shell_words({"sh", "", "it's", "a b"}) == "sh '' 'it'\\''s' 'a b'");
  CHECK(display_width("µs 日本") == 7);

  std::mt19937 random{2};
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 12, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string shown = printable(bytes);
    CHECK(valid_utf8(shown) == shown);
    CHECK(std::ranges::none_of(shown, [](unsigned char c) { return c < 0x20; }));
  }
}

TEST_CASE("a sparkline keeps its lowest bar for zero, and a gap for what is unknown") {
  CHECK(sparkline({9, 0, 0.001, std::nullopt, 7}, 4) == "▁▂ █");
}

TEST_CASE("JSON values know their lines") {
  const JsonFile file{"\xef\xbb\xbf{\r\n \"A\": 1,\r\n\r\n \"b\": [\n\"x\"],\n\"A\":\n2}", "f"};
  const Json& top = file.top();
  CHECK(file.line_of(value_at(top, "a")) == 2);
  CHECK(file.line_of(value_at(top, "B").front()) == 5);
  CHECK(file.line_of(members_at(top).back().second) == 6);
  CHECK_FALSE(has_value_at(top, "c", "d"));
  CHECK_THROWS_WITH(JsonFile("{\n\"a\" 1}", "f"), doctest::Contains("f:2: this is not JSON"));
  CHECK_THROWS_WITH(JsonFile(std::string(100000, '['), "f"), doctest::Contains("nests over 32"));
}

TEST_CASE("a count that is not whole keeps three digits") {
  for (const auto& [number, text] :
       {std::pair{0.0149, "0.0149"}, {1.49e-7, "1.49e-07"}, {123.456, "123.46"}})
    CHECK(value_text(counted(number), {.is_count = true}).number == text);
}

}  // namespace pm
