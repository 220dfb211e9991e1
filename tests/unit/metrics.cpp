#include <doctest/doctest.h>

#include "counting/records.h"
#include "support/fixture_machine.h"

namespace pm {
namespace {

// The results of a run of two seconds with these counts; any other event counts zero.
class GivenCounts {
 public:
  GivenCounts(const std::string& machine, const std::string& events, const std::string& groups,
              const std::map<std::string, std::uint64_t>& counts, const std::string& more = {}) {
    FixtureMachine fixture{machine, more};
    const Selection selection = fixture.select(events, groups);
    Observations observations;
    for (std::size_t i = 0; i < selection.events.size(); ++i) {
      const std::string& name = selection.events[i].name;
      const auto given = counts.find(name.substr(0, name.find('#')));
      observations.push_back({i, {}, {given == counts.end() ? 0 : given->second}});
    }
    TallyTable table{selection.events.size()};
    table.add(observations, selection.events, partition_by(Dimension::none));
    Header header;
    define(selection, header);
    const std::vector elapsed{counted(2)};
    for (const Record& record : make_record_set(selection, table, elapsed, std::nullopt).records) {
      records_[header.definitions[record.definition].name] = record;
    }
    verdicts_ = find_verdicts(selection, table, elapsed);
  }

  [[nodiscard]] bool has(const std::string& name) const { return records_.contains(name); }
  [[nodiscard]] const Record& record(const std::string& name) const { return records_.at(name); }
  double operator[](const std::string& name) const {
    REQUIRE(record(name).value.available());
    return static_cast<double>(record(name).value.number);
  }
  [[nodiscard]] const std::string& verdict() const { return verdicts_.at(0).text; }

 private:
  std::map<std::string, Record> records_;
  std::vector<Verdict> verdicts_;
};

}  // namespace

TEST_CASE("Intel weighs vectors by their lanes, and memory traffic by its lines") {
  std::map<std::string, std::uint64_t> counts{{"UNC_M_CAS_COUNT.RD", 30},
                                              {"UNC_M_CAS_COUNT.WR", 20}};
  for (const std::string precision : {"SINGLE", "DOUBLE"}) {
    counts["FP_ARITH_INST_RETIRED.SCALAR_" + precision] = 1;
    counts["FP_ARITH_INST_RETIRED.128B_PACKED_" + precision] = 100;
    counts["FP_ARITH_INST_RETIRED.256B_PACKED_" + precision] = 10'000;
    counts["FP_ARITH_INST_RETIRED.512B_PACKED_" + precision] = 1'000'000;
  }
  counts["FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE:u"] = 1'000;
  const GivenCounts result{"sapphirerapids", "PAPI_DP_OPS,flops.dp", "FLOPS_SP,MEM_DP", counts};
  CHECK(result["PAPI_DP_OPS"] == 8'000);
  CHECK(result["flops.dp"] == 8'040'201);
  CHECK(result["sp_rate"] == 16'080'401 / 2.0);
  CHECK(result["memory_bandwidth"] == 1600);
  CHECK(result["arithmetic_intensity"] == 8'040'201 / 3200.0);
  CHECK_FALSE(result.has("any_precision_rate"));
}

TEST_CASE("top-down on Sapphire Rapids names the bottleneck") {
  const GivenCounts result{"sapphirerapids",
                           "",
                           "TMA",
                           {{"PERF_METRICS.RETIRING", 200},
                            {"PERF_METRICS.BAD_SPECULATION", 50},
                            {"PERF_METRICS.FRONTEND_BOUND", 150},
                            {"PERF_METRICS.BACKEND_BOUND", 600},
                            {"PERF_METRICS.MEMORY_BOUND", 450}}};
  CHECK(result["retiring"] == 0.2);
  CHECK(result["frontend_bound"] == 0.15);
  CHECK(result["memory_bound"] == 0.45);
  CHECK(result["core_bound"] == 0.15);
  CHECK(contains(result.verdict(), "bottleneck is memory"));
}

TEST_CASE("top-down on Zen 5 has eight slots a cycle, and an impossible share is flagged") {
  const GivenCounts result{"zen5",
                           "",
                           "TMA",
                           {{"cycles", 1000},
                            {"ex_ret_ops", 2000},
                            {"de_src_op_disp.all", 1900},
                            {"de_no_dispatch_per_slot.no_ops_from_frontend", 4000},
                            {"de_no_dispatch_per_slot.no_ops_from_frontend_cycles", 400}}};
  CHECK(result["retiring"] == 0.25);
  CHECK(result["fetch_latency"] == 0.4);
  CHECK(result.record("retiring").warning == nullptr);
  CHECK(result.record("bad_speculation").warning != nullptr);
  CHECK(contains(result.record("memory_bound").value.problem->cause, "divides by zero"));
  CHECK(contains(result.verdict(), "fetch latency"));
}

TEST_CASE("Neoverse scales SVE operations by vector length, and shows FLOPs of any precision") {
  const GivenCounts result{"neoverse-v2",
                           "",
                           "FLOPS_DP",
                           {{"FP_FIXED_OPS_SPEC", 10}, {"FP_SCALE_OPS_SPEC", 1000}},
                           "/proc/sys/abi/sve_default_vector_length 32"};
  CHECK(result["any_precision_rate"] == 1005);
  CHECK_FALSE(result.record("dp_rate").value.available());
}

TEST_CASE("on Alder Lake, FLOPs are known only if the program stayed off the efficiency cores") {
  std::map<std::string, std::uint64_t> counts{
      {"cpu_core.FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", 25}};
  CHECK(GivenCounts{"alderlake", "flops.dp", "", counts}["flops.dp"] == 100);
  counts["cpu_atom.CPU_CLK_UNHALTED.CORE_P"] = 1;
  CHECK(contains(
      GivenCounts{"alderlake", "flops.dp", "", counts}.record("flops.dp").value.problem->cause,
      "efficiency cores"));
}

TEST_CASE(
    "a CPU that no file knows has the kernel's portable events, and no lookalike for the rest") {
  const GivenCounts result{"zen5",
                           "flops",
                           "BRANCH",
                           {{"branches", 200}, {"branch-misses", 5}},
                           "/proc/cpuinfo vendor_id : AuthenticAMD\\ncpu family : 99\\nmodel : 1"};
  CHECK(result["branch_miss_ratio"] == 0.025);
  CHECK_FALSE(result.record("flops").value.available());
}

TEST_CASE("an unknown CPU has top-down from the kernel's older events, unless SMT is on") {
  const std::string ivy_bridge =
      "/proc/cpuinfo vendor_id : GenuineIntel\\ncpu family : 6\\nmodel : 58\n"
      "cpu/events/topdown-total-slots event=0x3c\n"
      "cpu/events/topdown-slots-issued event=0xe,umask=0x1\n"
      "cpu/events/topdown-slots-retired event=0xc2,umask=0x2\n"
      "cpu/events/topdown-fetch-bubbles event=0x9c,umask=0x1\n"
      "cpu/events/topdown-recovery-bubbles event=0xd,umask=0x3\n"
      "/sys/devices/system/cpu/smt/active ";
  const std::map<std::string, std::uint64_t> counts{{"cpu/topdown-total-slots/", 1000},
                                                    {"cpu/topdown-slots-issued/", 400},
                                                    {"cpu/topdown-slots-retired/", 300},
                                                    {"cpu/topdown-fetch-bubbles/", 100},
                                                    {"cpu/topdown-recovery-bubbles/", 50}};
  const GivenCounts result{"zen5", "", "TMA", counts, ivy_bridge + "0"};
  CHECK(result["retiring"] == 0.3);
  CHECK(result["bad_speculation"] == 0.15);
  CHECK(result["frontend_bound"] == 0.1);
  CHECK(result["backend_bound"] == 0.45);
  const GivenCounts shared{"zen5", "slots.retiring", "", counts, ivy_bridge + "1"};
  CHECK_FALSE(shared.record("slots.retiring").value.available());
}

TEST_CASE("Neoverse N2 has a slot too many in each cycle's stalls before revision r0p3") {
  const auto front_end_slots = [](const std::string& variant, const std::string& revision) {
    const std::string cpuinfo = "/proc/cpuinfo CPU implementer : 0x41\\nCPU variant : " + variant +
                                "\\nCPU part : 0xd49\\nCPU revision : " + revision;
    return GivenCounts{"neoverse-v2",
                       "slots.frontend_bound",
                       "",
                       {{"cycles", 100}, {"STALL_SLOT_FRONTEND", 250}},
                       cpuinfo}["slots.frontend_bound"];
  };
  CHECK(front_end_slots("0x0", "2") == 150);
  CHECK(front_end_slots("0x0", "3") == 250);
  CHECK(front_end_slots("0x1", "0") == 250);
}

TEST_CASE("Arrow Lake adds its low-power cores where it has them") {
  const std::string desktop =
      "/proc/cpuinfo vendor_id : GenuineIntel\\ncpu family : 6\\nmodel : 197\n";
  const std::string laptop = desktop + "cpu_lowpower/type 11\ncpu_lowpower/cpus 24-25";
  std::map<std::string, std::uint64_t> counts{{"cpu_core.MEM_INST_RETIRED.ALL_LOADS", 100},
                                              {"cpu_atom.MEM_UOPS_RETIRED.ALL_LOADS", 20},
                                              {"cpu_lowpower.MEM_UOPS_RETIRED.ALL_LOADS", 3},
                                              {"cpu_core.LONGEST_LAT_CACHE.MISS", 7}};
  CHECK(GivenCounts{"alderlake", "loads", "", counts, desktop}["loads"] == 120);
  CHECK(GivenCounts{"alderlake", "loads", "", counts, laptop}["loads"] == 123);
  // They have no L3, which matters only if the program ran there.
  CHECK(GivenCounts{"alderlake", "l3.misses", "", counts, laptop}["l3.misses"] == 7);
  counts["cpu_lowpower.CPU_CLK_UNHALTED.CORE_P"] = 1;
  const GivenCounts ran_there{"alderlake", "l3.misses", "", counts, laptop};
  CHECK_FALSE(ran_there.record("l3.misses").value.available());
}

TEST_CASE("a kernel that is older than a hybrid CPU gets no event of one kind of core") {
  const std::string lunar_lake =
      "/proc/cpuinfo vendor_id : GenuineIntel\\ncpu family : 6\\nmodel : 189\ncpu/caps/pmu_name ";
  FixtureMachine known{"sapphirerapids", lunar_lake + "lunarlake_hybrid"};
  CHECK_FALSE(known.select("flops.dp").events.at(0).problem);
  FixtureMachine unknown{"sapphirerapids", lunar_lake + "generic_arch_v5+"};
  const Selection selection = unknown.select("flops.dp");
  REQUIRE(selection.events.at(0).problem);
  CHECK(contains(selection.events[0].problem->text(), "a kernel that knows its model"));
  CHECK(unknown.select("branch.misses").events.at(0).name == "branch-misses");
}

}  // namespace pm
