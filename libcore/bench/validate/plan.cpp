#include "bench/validate/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "bench/kernels/memory.h"

namespace pm {
namespace {

using KnownAnswers = std::vector<KnownAnswer>;

// Retired counts err only by interrupts and by the start-up's variation.
constexpr Tolerance retired_tolerance{0.005, 0.005};
// AMD and Arm count some events on mispredicted paths too.
constexpr Tolerance speculative_tolerance{0.02, 0.02};
// A prefetcher can fetch each line's neighbour, and page walks fetch lines too.
constexpr Tolerance miss_tolerance{0.25, 2};

KnownAnswer known_answer(const std::string& name, const std::string& event,
                         const KnownWorkload& workload, double per_turn, Tolerance tolerance,
                         const std::string& unit = "") {
  const double expected = per_turn * static_cast<double>(workload.turns);
  return {name, {event}, workload, unit == "s" ? expected : std::round(expected), tolerance, unit};
}

void plan_instruction_checks(KnownAnswers& plan) {
  constexpr std::uint64_t turns = 4'000'000;
  plan.insert(
      plan.end(),
      {known_answer("instructions", "instructions:u", {"instructions", turns},
                    instructions_per_turn, retired_tolerance),
       known_answer("branches", "branch.instructions:u", {"branches", turns}, branches_per_turn,
                    retired_tolerance),
       known_answer("branch-misses", "branch.misses:u", {"coin", turns}, 0.5, {0.1, 0.1}),
       known_answer("loads", "loads:u", {"loads", turns}, accesses_per_turn, speculative_tolerance),
       known_answer("stores", "stores:u", {"stores", turns}, accesses_per_turn,
                    speculative_tolerance)});
}

void plan_flop_checks(KnownAnswers& plan, const Kernels& kernels) {
  for (const FlopKernel& kernel : kernels.flops) {
    KnownAnswer& check = plan.emplace_back(
        known_answer(kernel.name(), kernel.precision == Precision::dp ? "flops.dp:u" : "flops.sp:u",
                     {kernel.name(), 500'000}, static_cast<double>(kernel.flops_per_turn),
                     speculative_tolerance));
    check.events.emplace_back("flops:u");
    if (!kernel.missing.empty()) check.problem = {"this CPU has no " + kernel.missing};
  }
  // A mix shows whether a quantity leaves out what it should.
  const auto add_mixed = [&](const std::string& quantity, std::optional<Precision> precision,
                             bool vector_only) {
    std::uint64_t flops = 0;
    for (const FlopKernel& kernel : kernels.flops) {
      if (kernel.missing.empty() && precision.value_or(kernel.precision) == kernel.precision &&
          (!vector_only || kernel.width != "scalar"))
        flops += mixed_flops_per_kernel / kernel.flops_per_turn * kernel.flops_per_turn;
    }
    plan.push_back(known_answer(quantity, quantity + ":u", {"flops.mixed", 16},
                                static_cast<double>(flops), speculative_tolerance));
  };
  add_mixed("flops", std::nullopt, false);
  add_mixed("flops.dp", Precision::dp, false);
  add_mixed("flops.sp", Precision::sp, false);
  add_mixed("flops.dp_vector", Precision::dp, true);
  add_mixed("flops.sp_vector", Precision::sp, true);
}

// What the caches up to `level` can hold between them.
std::uint64_t bytes_cached_up_to(const KernelSite& site, int cpu, int level) {
  std::uint64_t bytes = 0;
  for (; level > 0; --level) {
    if (const Cache* cache = site.data_cache(cpu, level)) bytes += *cache->size_bytes;
  }
  return bytes;
}

// At least four times the caches, or the check gets a problem.
void outgrow_caches(KnownAnswer& check, const KernelSite& site, std::uint64_t cached_bytes,
                    std::uint64_t wanted_bytes) {
  constexpr std::uint64_t step = 64 * kibibyte;
  const std::uint64_t least = std::max(4 * cached_bytes, step);
  if (site.spare_bytes < least) check.problem = too_little_memory(least, site.spare_bytes);
  check.workload.size_bytes =
      (std::max(least, std::min(wanted_bytes, site.spare_bytes)) + step - 1) / step * step;
}

// Whatever a cache keeps or prefetches, a load at random finds its line there only as often as the
// cache's share of the buffer.
KnownAnswer cache_miss_check(const KernelSite& site, int cpu, int level) {
  // AMD's L3 counters belong to no task, and so take no :u.
  constexpr std::array events{"l1d.misses:u", "l2.misses:u", "l3.misses"};
  // A hypervisor may show smaller caches than the CPU has.
  constexpr std::array floors{512 * kibibyte, 16 * mebibyte, 256 * mebibyte};
  const std::string event = events.at(level - 1);
  KnownAnswer check{.name = event.substr(0, event.find(':')),
                    .events = {event},
                    .workload = {"scatter", level == 3 ? 3'000'000U : 4'000'000U},
                    .tolerance = miss_tolerance};
  if (site.data_cache(cpu, level) == nullptr) {
    check.problem = unknown_cache(level);
    return check;
  }
  const std::uint64_t cached = bytes_cached_up_to(site, cpu, level);
  outgrow_caches(check, site, cached,
                 std::max((level == 3 ? 4 : 8) * cached, floors.at(level - 1)));
  const double hits = static_cast<double>(cached) / static_cast<double>(check.workload.size_bytes);
  check.expected = std::round(static_cast<double>(check.workload.turns) * (1 - hits));
  return check;
}

void plan_top_down_checks(KnownAnswers& plan, const KernelSite& site, int cpu) {
  const auto add = [&](const char* name, KnownWorkload workload, const char* parent,
                       const char* own, const char* sibling) {
    plan.push_back({.name = name,
                    .events = {own, parent},
                    .workload = std::move(workload),
                    .unit = "share",
                    .sibling_class = sibling});
  };
  add("topdown.memory", {"scatter", 2'000'000}, "backend_bound", "memory_bound", "core_bound");
  outgrow_caches(plan.back(), site, bytes_cached_up_to(site, cpu, 3), 256 * mebibyte);
  add("topdown.branches", {"slow-coin", 1'000'000}, "bad_speculation", "branch_mispredicts",
      "machine_clears");
  add("topdown.arithmetic", {"chain", 1'000'000}, "backend_bound", "core_bound", "memory_bound");
}

void plan_memory_checks(KnownAnswers& plan, const KernelSite& site, int cpu) {
  // The interconnect of an Arm server can have a cache that the topology does not show.
  const std::uint64_t cached = std::max(bytes_cached_up_to(site, cpu, 4), 32 * mebibyte);
  for (const std::string name : {"memory.bytes", "memory.read_bytes", "memory.write_bytes"}) {
    KnownAnswer& check =
        plan.emplace_back(KnownAnswer{.name = name,
                                      .events = {name},
                                      .workload = {contains(name, "write") ? "write" : "read"},
                                      .tolerance = {0.3, 0.3},
                                      .unit = "B"});
    outgrow_caches(check, site, cached, 512 * mebibyte);
    check.workload.turns = std::max<std::uint64_t>(2, 2048 * mebibyte / check.workload.size_bytes);
    check.expected = static_cast<double>(check.workload.turns * check.workload.size_bytes);
  }
}

void plan_system_checks(KnownAnswers& plan) {
  constexpr Tolerance clock_tolerance{0.05, 0.05};
  const KnownWorkload spin{"spin", 200'000};
  plan.push_back(known_answer("page-faults", "page-faults", {"faults", 20'000}, 1, {0.01, 0.01}));
  plan.push_back(
      known_answer("context-switches", "context-switches", {"switches", 5'000}, 2, {0.05, 0.05}));
  plan.back().excuses = {{"proc::involuntary-switches", 1}};
  plan.back().excuse_cause = "other programs preempted the kernel too often to judge this";
  plan.push_back(
      known_answer("syscalls", "raw_syscalls:sys_enter", {"syscalls", 100'000}, 1, {0.001, 0.001}));
  // The spin goes by the scheduler's clock, which leaves out two things that task-clock counts:
  // steal time, and the time from another task's wake-up to the switch, which the scheduler charges
  // to the woken task. That took up to 8 us in a virtual machine. Steal time comes in ticks of
  // 10 ms, so the tolerance above has room for one tick that does not show.
  constexpr double most_per_preemption_s = 20e-6;
  plan.push_back(known_answer("task-clock", "task-clock", spin, 1e-6, {0.05, 0.1}, "s"));
  plan.back().excuses = {{"sys::steal-time", 1},
                         {"proc::involuntary-switches", most_per_preemption_s}};
  plan.back().excuse_cause =
      "other programs or the hypervisor took the CPU away too often to judge this";
  plan.push_back(known_answer("cpu-time", "proc::cpu-time", spin, 1e-6, clock_tolerance, "s"));
}

}  // namespace

std::vector<KnownAnswer> plan_validation(const KernelSite& site, const Kernels& kernels,
                                         std::uint64_t page_bytes) {
  // Sixteen times what the largest TLBs hold.
  constexpr std::uint64_t tlb_pages = 65536;
  KnownAnswers plan;
  for (const int cpu : site.one_of_each_kind()) {
    const std::size_t first = plan.size();
    plan_instruction_checks(plan);
    plan_flop_checks(plan, kernels);
    for (const int level : {1, 2, 3}) plan.push_back(cache_miss_check(site, cpu, level));
    plan.push_back(known_answer("dtlb.misses", "dtlb.misses:u",
                                {"pages", 2'000'000, tlb_pages * page_bytes}, 1, {0.2, 0.5}));
    plan_top_down_checks(plan, site, cpu);
    if (first == 0) {
      plan_memory_checks(plan, site, cpu);
      plan_system_checks(plan);
    }
    for (std::size_t i = first; i < plan.size(); ++i) plan[i].cpu = cpu;
  }
  return plan;
}

}  // namespace pm
