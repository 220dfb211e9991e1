#include <doctest/doctest.h>
#include <linux/hw_breakpoint.h>

#include <random>

#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/names/terms.h"
#include "support/fixture_machine.h"

namespace pm {
namespace {

perf_event_attr attr_of(FixtureMachine& fixture, const std::string& name) {
  return perf_detail(fixture.select(name).events.at(0)).encodings.at(0).attr;
}

}  // namespace

TEST_CASE("a list is split at the commas that are not inside a name") {
  const auto names = parse_event_list(" a , cpu/x=1,name=\"p,/q\"/u,, mem:0x10/8:w,{b, m/t/}:k,");
  CHECK(names ==
        std::vector<ListedName>{
            {"a"}, {"cpu/x=1,name=\"p,/q\"/u"}, {"mem:0x10/8:w"}, {"b:k", 0}, {"m/t/k", 0}});
  const auto labelled = parse_event_list("g{a,b}:u,h {c}");
  REQUIRE(labelled.size() == 3);
  CHECK(labelled[1].name == "b:u");
  CHECK(labelled[2].braces == 1);
  for (const char* bad :
       {"", ",", "{a", "a}", "{}", "{a,{b}}", "{a}b", "a:u{b}", "cpu/x=1", "\"a"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_event_list(bad), UsageError);
  }
  CHECK_THROWS_WITH(parse_event_list(std::string(2000, 'x')),
                    doctest::Contains("longer than 1024"));
}

TEST_CASE("a random list gives back the names that it was made of") {
  const std::vector<std::string> forms{"cycles:u", "cpu/event=1,umask=2/", "mem:0x10/4:rw",
                                       "a:\"b,{c\"", "sys::x.y"};
  std::mt19937 random{4};
  for (int round = 0; round < 300; ++round) {
    std::vector<ListedName> expected;
    std::vector<std::string> items;
    int braces = 0;
    for (auto left = random() % 5 + 1; left > 0; --left) {
      const bool grouped = random() % 2 == 0;
      std::vector<std::string> members(grouped ? random() % 3 + 1 : 1);
      for (auto& member : members) {
        member = forms[random() % forms.size()];
        expected.push_back({member, grouped ? std::optional{braces} : std::nullopt});
      }
      items.push_back(grouped ? "{" + join(members, " ,") + "}" : members[0]);
      braces += grouped ? 1 : 0;
    }
    CHECK(parse_event_list(join(items, ", ")) == expected);
  }
}

TEST_CASE("perf's syntax gives the kernel's encodings") {
  FixtureMachine zen5{"zen5"};
  const std::map<std::string, std::pair<std::uint32_t, std::uint64_t>> cases{
      {"CPU-Cycles", {PERF_TYPE_HARDWARE, 0}},
      {"branch-misses", {PERF_TYPE_HARDWARE, 5}},
      {"cs", {PERF_TYPE_SOFTWARE, 3}},
      {"L1-dcache-load-misses", {PERF_TYPE_HW_CACHE, 0x10000}},
      {"LLC-stores", {PERF_TYPE_HW_CACHE, 0x102}},
      {"dtlb-prefetch-misses", {PERF_TYPE_HW_CACHE, 0x10203}},
      {"branch-load-misses", {PERF_TYPE_HW_CACHE, 0x10005}},
      {"r01c7", {PERF_TYPE_RAW, 0x1c7}},
      {"cpu/event=0xc0,umask=0/", {4, 0xc0}},
      {"cpu/ Event=0x1a0, umask=1, cmask=8, inv /", {4, 0x1088001a0}},
      {"cpu/config=0x1234,period=100/", {4, 0x1234}},
      {"cpu/r1a8/", {4, 0x1a8}},
      {"cpu/ex_ret_ops,cmask=1/", {4, 0x10000c1}},
      {"FP_RET_SSE_AVX_OPS:ALL", {4, 0xf03}},
      {"fp_ret_sse_avx_ops_all:u", {4, 0xf03}}};
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    const perf_event_attr attr = attr_of(zen5, entry.first);
    CHECK(std::pair<std::uint32_t, std::uint64_t>{attr.type, attr.config} == entry.second);
  }
}

TEST_CASE("modifiers, names and breakpoints") {
  FixtureMachine zen5{"zen5"};
  const auto levels = [&](const char* name) {
    const perf_event_attr attr = attr_of(zen5, name);
    return std::string{attr.exclude_user == 0 ? "u" : ""} + (attr.exclude_kernel == 0 ? "k" : "");
  };
  CHECK(levels("cycles") == "uk");
  CHECK(levels("cycles:upp") == "u");
  CHECK(levels("cpu/event=1/k") == "k");
  CHECK(levels("{cycles,instructions}:u") == "u");
  CHECK(levels("flops:u") == "u");
  CHECK(levels("mem:0x10:u") == "u");
  CHECK(zen5.select("cpu/event=1,name='a,b'/,cycles/name=c/u").events.at(0).name == "a,b");

  const perf_event_attr watch = attr_of(zen5, "mem:0x601040/8:w:u");
  CHECK(std::tuple{watch.bp_addr, watch.bp_len, watch.bp_type} ==
        std::tuple{0x601040, 8, HW_BREAKPOINT_W});
  CHECK(attr_of(zen5, "mem:4096/name=x/").bp_type == HW_BREAKPOINT_RW);

  for (const char* bad :
       {"cycles:z", "cpu/umask=0x100/", "cpu/evnt=1/", "cs/no-inherit/", "cpu/event=x/", "nopmu/a/",
        "mem:zz", "mem:1:wx", "mem:1/0", "cycles/name=time/", "cycles/name=/",
        "cs/name=a/,cycles/name=a/", "cycles/cmask=1/"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(zen5.select(bad), UsageError);
  }
}

TEST_CASE("a value is spread over the bit ranges of its format") {
  std::mt19937_64 random{5};
  for (int round = 0; round < 200; ++round) {
    const std::uint64_t value = random() % 0x1000;
    perf_event_attr attr{};
    attr.config = ~0ULL;
    REQUIRE(set_format_field(attr, "config:0-7,32-35", value));
    CHECK(attr.config == (0xfffffff0ffffff00 | (value & 0xff) | (value >> 8) << 32));
    CHECK_FALSE(set_format_field(attr, "config:0-7,32-35", value + 0x1000));
  }
}

TEST_CASE("an uncore alias has its scale in base units, and covers its sockets") {
  FixtureMachine server{"sapphirerapids"};
  const Events events =
      server.select("imc/cas_count_read/,energy-pkg,uncore_imc_3/clockticks/").events;
  CHECK(std::tuple{events[0].unit, events[0].scale, events[0].scope} ==
        std::tuple{"B", 64, Scope::socket});
  CHECK(perf_detail(events[0]).encodings.size() == 8);
  CHECK(std::pair{events[1].unit, events[1].scale} == std::pair<std::string, double>{"J", 0x1p-32});
  CHECK(perf_detail(events[2]).encodings.size() == 1);
}

TEST_CASE("an event that an Arm CPU lacks is unavailable, where the kernel would count zero") {
  FixtureMachine grace{"neoverse-v2"};
  const Events events = grace.select("r08,r3c,cpu/event=0x80c1/").events;
  CHECK_FALSE(events[0].problem);
  CHECK(events[1].problem);
  CHECK_FALSE(events[2].problem);
}

}  // namespace pm
