#include "counting/gpu_inventory.h"

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "sources/event_list.h"
#include "sources/gpu/names.h"

namespace pm {
namespace {

std::vector<GpuName> typed_gpu_names(const std::vector<std::string>& lists) {
  std::vector<GpuName> names;
  for (const std::string& list : lists) {
    for (const std::string_view each : split_unquoted(list, ','))
      names.push_back(parse_gpu_name(each));
  }
  return names;
}

struct GpuAvailability {
  std::optional<Problem> problem;
  // No device has the metric at all.
  bool lacking = true;
};

// Opens the metric on each device. That is cheap for pm's common metrics, but not for a vendor's.
GpuAvailability gpu_availability(Gpus& gpus, const GpuMetric& metric) {
  if (gpus.devices().empty()) return {gpus.why_no_device()};
  GpuAvailability found;
  for (std::size_t device = 0; device < gpus.devices().size(); ++device) {
    GpuTally tally{metric};
    GpuProbes probes;
    gpus.open(device, {&tally}, Target{}, probes);
    if (tally.served()) return {std::nullopt, false};
    if (found.lacking) found = {tally.refusal(), tally.lacks()};
  }
  return found;
}

// Where metrics come from: a chip's catalogue, or this machine.
class GpuLister {
 public:
  GpuLister(const GpuQuery& query, const Sysroot& root) : gpus_{root} {
    if (!query.chip) return;
    chip_ = find_nvidia_chip(cupti_.emplace(), *query.chip);
    groups_ = cupti_groups(CuptiHost{*cupti_, chip_, cupti::Profiler::range});
  }

  Gpus& gpus() { return gpus_; }
  [[nodiscard]] const Cupti& cupti() const { return cupti_.value(); }
  [[nodiscard]] const std::string& chip() const { return chip_; }
  const GpuGroups& groups() { return groups_ ? *groups_ : groups_.emplace(all_gpu_groups(gpus_)); }

  const GpuGroup& group(const std::string& name) {
    if (const GpuGroup* found = find_gpu_group(groups(), name)) return *found;
    std::vector<std::string> names;
    for (const GpuGroup& each : groups()) names.push_back(each.name);
    if (chip_.empty() && gpus_.devices().empty() && nearest_names(name, names).empty()) {
      throw Error{
          fmt::format("there is no GPU group '{}' here: {}", name, gpus_.why_no_device().cause),
          "-a lists the groups, and --chip NAME an NVIDIA chip's without a GPU"};
    }
    throw UsageError{fmt::format("unknown GPU group '{}'", name),
                     did_you_mean(name, names, "-a lists the groups")};
  }

  void add_metrics(const std::string& name, GpuInventory& inventory) {
    const auto add = [&](const GpuMetric& metric) {
      merge_gpu_groups(inventory.groups,
                       {{metric.group, group(metric.group).description, {metric}}});
    };
    if (has_wildcard(name)) {
      inventory.view = GpuInventory::View::metrics;
      std::ranges::for_each(matching(name), add);
      return;
    }
    const auto [base, suffix] = split_cupti_suffix(name);
    const GpuMetric& found = metric(base);
    add(found);
    if (found.backend != GpuBackendId::cupti) return;
    if (!cupti_) cupti_.emplace();
    inventory.details.emplace_back(found.full_name(),
                                   cupti_details(*cupti_, chip_with(found), found, suffix));
  }

 private:
  std::vector<GpuMetric> matching(const std::string& pattern) {
    std::vector<GpuMetric> found;
    for (const GpuGroup& each : groups()) {
      std::ranges::copy_if(each.metrics, std::back_inserter(found), [&](const GpuMetric& m) {
        return matches_glob(pattern, m.name) || matches_glob(pattern, m.full_name());
      });
    }
    if (found.empty())
      throw UsageError{fmt::format("no GPU metric matches '{}'", pattern), "-a lists the groups"};
    return found;
  }

  const GpuMetric& metric(const std::string& name) {
    if (const GpuMetric* found = find_gpu_metric(groups(), name)) return *found;
    if (chip_.empty()) {
      if (const auto problem = look_up_gpu_metric(gpus_, name).problem)
        throw Error{fmt::format("cannot look up {}: {}", name, problem->cause), problem->remedy};
    }
    throw UsageError{
        fmt::format("unknown GPU metric '{}'", name),
        did_you_mean(name, gpu_metric_names(groups(), name), "-g GROUP lists a group's metrics")};
  }

  std::string chip_with(const GpuMetric& wanted) {
    if (!chip_.empty()) return chip_;
    for (const GpuDevice& device : gpus_.devices()) {
      if (!device.chip.empty() && !cupti_details(*cupti_, device.chip, wanted, "").suffixes.empty())
        return device.chip;
    }
    throw Error{fmt::format("no device has {}", wanted.name), "name a chip with --chip"};
  }

  Gpus gpus_;
  std::optional<Cupti> cupti_;
  std::string chip_;
  std::optional<GpuGroups> groups_;
};

void add_gpu_problems(Gpus& gpus, GpuGroups& groups) {
  for (GpuGroup& group : groups) {
    for (GpuMetric& metric : group.metrics) {
      metric.problem = !metric.backend ? gpu_availability(gpus, metric).problem
                                       : with_cupti_suffix(metric, "").problem;
    }
  }
}

std::vector<std::string> default_gpu_events(Gpus& gpus, bool has_command) {
  std::vector<std::string> names;
  for (const GpuGroup& group : common_gpu_groups()) {
    for (const GpuMetric& metric : group.metrics) {
      if (metric.scope == Scope::command && !has_command) continue;
      if (!gpu_availability(gpus, metric).lacking) names.push_back("gpu::" + metric.full_name());
    }
  }
  // Intel's kernel driver reports little, so Level Zero's basic group is added.
  if (const GpuGroup* basic =
          find_gpu_group(gpus.groups(GpuBackendId::level_zero), "ComputeBasic")) {
    for (const GpuMetric& metric : basic->metrics) names.push_back("gpu::" + metric.full_name());
  }
  if (names.empty()) names.emplace_back("gpu::device.*");
  return names;
}

}  // namespace

GpuInventory list_gpus(const GpuQuery& query, const Sysroot& root) {
  using View = GpuInventory::View;
  GpuLister lister{query, root};
  GpuInventory inventory{.view = !query.groups.empty()     ? View::metrics
                                 : !query.metrics.empty()  ? View::details
                                 : query.all || query.chip ? View::groups
                                                           : View::backends,
                         .chip = lister.chip()};
  for (const GpuName& name : typed_gpu_names(query.groups))
    merge_gpu_groups(inventory.groups, {lister.group(name.metric)});
  for (const GpuName& name : typed_gpu_names(query.metrics))
    lister.add_metrics(name.metric, inventory);
  if (inventory.view == View::groups) inventory.groups = lister.groups();
  if (query.chip) {
    inventory.notes = lister.cupti().notes();
    return inventory;
  }

  add_gpu_problems(lister.gpus(), inventory.groups);
  inventory.backends = lister.gpus().states();
  inventory.devices = lister.gpus().devices();
  if (inventory.view == View::groups && inventory.devices.empty()) {
    inventory.notes.emplace_back(
        "The vendors' own groups need their GPU. --chip H100 lists an NVIDIA chip's without one.");
  }
  return inventory;
}

std::string gpu_event_list(const GpuQuery& query, bool has_command, const Sysroot& root) {
  if (query.chip)
    throw UsageError{"--chip lists a catalogue, and measures nothing",
                     "leave it out to measure this machine's GPUs"};
  GpuLister lister{query, root};
  std::vector<std::string> names;
  const auto add = [&](const std::string& metric, const GpuName& typed) {
    const bool plain = metric.find_first_of(",: {}") == std::string::npos;
    std::string name = plain ? "gpu::" + metric : fmt::format("gpu::\"{}\"", metric);
    if (typed.device) name += fmt::format(":{}", *typed.device);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  };
  for (const GpuName& name : typed_gpu_names(query.groups)) {
    // pm's common group wins over a vendor's of the same name, such as pcie: it needs no profiler.
    const GpuGroup* common = find_gpu_group(common_gpu_groups(), name.metric);
    for (const GpuMetric& metric :
         (common != nullptr ? *common : lister.group(name.metric)).metrics)
      add(with_cupti_suffix(metric, "").full_name(), name);
  }
  for (const GpuName& name : typed_gpu_names(query.metrics)) {
    const bool is_code = parse_decimal_or_hex(lowercase(name.metric)).has_value();
    add(is_code ? look_up_gpu_metric(lister.gpus(), name.metric).full_name() : name.metric, name);
  }
  return join(names.empty() ? default_gpu_events(lister.gpus(), has_command) : names, ",");
}

}  // namespace pm
