#include "bench/roofline/roofline.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "bench/roofline/kernel_threads.h"
#include "bench/roofline/plan.h"

namespace pm {
namespace {

// Short enough to fit between other programs' turns on a CPU.
constexpr Duration sample_window = std::chrono::milliseconds{2};

struct CeilingTrial {
  Ceiling ceiling;
  KernelJob job;
  // The values of `job.streams` that the samples go through.
  std::vector<std::uint64_t> stream_counts{1};
  KernelTiming best;
  Duration spent{};
  std::size_t samples = 0;
};

std::vector<CeilingTrial> plan_trials(const KernelSite& site, const CpuList& cpus,
                                      const VectorSet& set) {
  std::vector<CeilingTrial> trials;
  for (const Precision precision : {Precision::dp, Precision::sp}) {
    const FlopKernel& kernel = peak_kernel(native_kernels(), set, precision);
    trials.push_back({{precision == Precision::dp ? "flops.dp" : "flops.sp", cpus, "FLOP/s"},
                      {kernel.code, kernel.flops_per_turn}});
  }
  const auto add_reading = [&](const std::string& name, const WorkingSets& sets) {
    trials.push_back({{name, cpus, "B/s", std::nullopt, sets.problem,
                       std::reduce(sets.bytes.begin(), sets.bytes.end())},
                      {set.read, 0, sets.bytes}});
  };
  for (const int level : {1, 2, 3})
    add_reading(fmt::format("l{}", level), cache_working_sets(site, cpus, level));
  add_reading("memory", memory_working_sets(site, cpus));
  // How many streams keep the most lines on their way from memory depends on the prefetchers.
  trials.back().stream_counts = {2, 1, 4};
  return trials;
}

std::vector<std::uint64_t> largest_working_sets(const std::vector<CeilingTrial>& trials) {
  std::vector<std::uint64_t> largest(trials.front().ceiling.cpus.size());
  for (const CeilingTrial& trial : trials) {
    for (std::size_t i = 0; i < trial.job.bytes.size(); ++i)
      largest[i] = std::max(largest[i], trial.job.bytes[i]);
  }
  return largest;
}

bool ran_undisturbed(const KernelTiming& sample) { return sample.running > 0.95; }

// Tries each stream count at least once. Then samples until the trial has used `allowance` in all,
// or repeats its best so closely that more would tell nothing.
void take_samples(KernelThreads& kernel_threads, CeilingTrial& trial, Duration allowance) {
  constexpr int enough_repeats = 2;
  const auto& streams = trial.stream_counts;
  int repeats = 0;
  while (trial.samples < streams.size() || (repeats < enough_repeats && trial.spent <= allowance)) {
    trial.job.streams = streams[trial.samples++ % streams.size()];
    const Instant start = Clock::now();
    const KernelTiming sample = kernel_threads.run(trial.job, sample_window);
    trial.spent += Clock::now() - start;
    const bool same = std::abs(sample.rate - trial.best.rate) < 0.002 * sample.rate;
    if (same && ran_undisturbed(sample)) ++repeats;
    if (sample.rate > trial.best.rate) trial.best = sample;
  }
}

}  // namespace

Roofline measure_roofline(const KernelSite& site, const RooflineOptions& options,
                          const KernelProgress& progress) {
  const VectorSet& set = choose_vectors(native_kernels(), options.vectors);
  Roofline roofline{
      .cpu_name = site.cpu_name, .vectors = set.name, .fma = set.fma, .notes = site.notes};
  std::vector<CpuList> cpu_sets{{site.one_of_each_kind().front()}};
  if (site.cpus.size() > 1) cpu_sets.push_back(site.cpus);

  // The ceilings alternate, so that a burst of other work does not spoil all samples of one.
  constexpr int rounds = 8;
  int step = 0;
  for (const CpuList& cpus : cpu_sets) {
    auto trials = plan_trials(site, cpus, set);
    const auto steps = static_cast<int>(rounds * trials.size() * cpu_sets.size());
    const std::string threads =
        cpus.size() == 1 ? "1 thread" : fmt::format("{} threads", cpus.size());
    progress(static_cast<double>(step) / steps, "preparing " + threads);
    KernelThreads kernel_threads{cpus, largest_working_sets(trials)};
    for (int round = 1; round <= rounds; ++round) {
      for (CeilingTrial& trial : trials) {
        progress(static_cast<double>(step++) / steps, trial.ceiling.name + ", " + threads);
        if (!trial.ceiling.problem)
          take_samples(kernel_threads, trial, options.duration / steps * round);
      }
    }
    for (const CeilingTrial& trial : trials) {
      Ceiling& ceiling = roofline.ceilings.emplace_back(trial.ceiling);
      if (ceiling.problem) continue;
      ceiling.value = trial.best.rate;
      ceiling.disturbed = !ran_undisturbed(trial.best);
    }
  }
  if (std::ranges::any_of(roofline.ceilings, &Ceiling::disturbed)) {
    roofline.notes.emplace_back(
        "Other work had the CPUs during every sample of the disturbed ceilings, so the machine can "
        "do more. Measure again when it is idle.");
  }
  return roofline;
}

}  // namespace pm
