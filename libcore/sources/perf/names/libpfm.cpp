#include "sources/perf/names/libpfm.h"

// libpfm4's copy of the kernel's header would clash with the real one.
#define __PERFMON_PERF_EVENT_H__  // NOLINT(bugprone-reserved-identifier)
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <cstdlib>

#include "base/json.h"
#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/modifiers.h"

namespace pm {
namespace {

// libpfm4 asks the CPU that it runs on, unless its environment names another.
bool start_libpfm(Machine& machine) {
  constexpr const char* variable = "LIBPFM_FORCE_PMU";
  const bool force = !machine.is_real() && std::getenv(variable) == nullptr;
  if (force) {
    const Json& names = value_at(machine.model().file(), "libpfm4");
    ::setenv(variable, names.empty() ? "none" : string_at(names.front()).c_str(), 1);
  }
  const bool ready = ::pfm_initialize() == PFM_SUCCESS;
  if (force) ::unsetenv(variable);
  return ready;
}

bool libpfm_ready(Machine& machine) {
  static const bool ready = start_libpfm(machine);
  return ready;
}

std::vector<pfm_pmu_info_t> native_core_pmus(Machine& machine) {
  std::vector<pfm_pmu_info_t> found;
  for (int id = PFM_PMU_NONE; libpfm_ready(machine) && id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t info{};
    info.size = sizeof info;
    if (::pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &info) == PFM_SUCCESS &&
        info.is_present != 0 && info.type == PFM_PMU_TYPE_CORE) {
      found.push_back(info);
    }
  }
  return found;
}

struct NativeEntry {
  pfm_event_info_t event{};
  std::vector<pfm_event_attr_info_t> unit_masks;
};

NativeEntry native_entry(int index) {
  NativeEntry entry;
  entry.event.size = sizeof entry.event;
  if (::pfm_get_event_info(index, PFM_OS_NONE, &entry.event) != PFM_SUCCESS) return {};
  for (int i = 0; i < entry.event.nattrs; ++i) {
    pfm_event_attr_info_t attribute{};
    attribute.size = sizeof attribute;
    if (::pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
        attribute.type == PFM_ATTR_UMASK) {
      entry.unit_masks.push_back(attribute);
    }
  }
  return entry;
}

struct NativeEncoding {
  int error = PFM_SUCCESS;
  perf_event_attr attr{};
  // From the attribute cpu=, by which PAPI counts all that runs on one CPU.
  int cpu = -1;
};

// It takes the attributes that PAPI does. Those for sampling change no count, and are dropped.
NativeEncoding encode_native(const std::string& name) {
  perf_event_attr attr{};
  pfm_perf_encode_arg_t argument{};
  argument.attr = &attr;
  argument.size = sizeof argument;
  const int error = ::pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3,
                                                PFM_OS_PERF_EVENT_EXT, &argument);
  attr.sample_period = 0;
  attr.freq = attr.precise_ip = 0;
  // libpfm4 leaves out the hypervisor and guests unasked, which some PMUs refuse.
  if (attr.exclude_user == 0 && attr.exclude_kernel == 0) attr.exclude_hv = 0;
  if (!matches_glob("*:m[gh]", name) && !matches_glob("*:m[gh][:=]*", name)) attr.exclude_guest = 0;
  return {error, attr, argument.cpu};
}

// The same restrictions as perf's modifiers.
std::string modifiers_of(const perf_event_attr& attr) {
  std::string letters;
  if (attr.exclude_user != 0 || attr.exclude_kernel != 0)
    letters = attr.exclude_user == 0 ? "u" : attr.exclude_kernel == 0 ? "k" : "h";
  if (attr.exclude_host != 0) letters += 'G';
  if (attr.exclude_guest != 0) letters += 'H';
  if (attr.pinned != 0) letters += 'D';
  if (attr.exclusive != 0) letters += 'e';
  return letters;
}

void refuse_chosen_cpu(int cpu, Event& event) {
  if (cpu < 0) return;
  event.canonical.clear();
  event.fallback.clear();
  event.problem = Problem{"pm chooses CPUs for a whole measurement, and not for one event",
                          fmt::format("leave cpu={0} out, and use -C {0}", cpu)};
}

// The event's index, if libpfm4 has it among the CPU's own. Its "perf" tables repeat our names,
// without the rules that keep their counts true.
std::optional<int> find_native(const std::string& event) {
  const int index = ::pfm_find_event(event.c_str());
  if (index < 0) return std::nullopt;
  const auto pmu = native_entry(index).event.pmu;
  if (pmu == PFM_PMU_PERF_EVENT || pmu == PFM_PMU_PERF_EVENT_RAW) return std::nullopt;
  return index;
}

struct NativeName {
  int index = 0;
  std::string event;
  // Unit masks and modifiers.
  std::vector<std::string> attributes;
};

std::optional<NativeName> split_native(std::string name) {
  const auto prefix = name.find("::");
  const std::size_t start = prefix == std::string::npos ? 0 : prefix + 2;
  std::ranges::replace(name, '.', ':');
  const std::size_t end = std::min(name.find(':', start), name.size());
  for (std::size_t at = end; at != std::string::npos && at > start; at = name.rfind('_', at - 1)) {
    const auto index = find_native(name.substr(0, at));
    if (!index) continue;
    NativeName parts{*index, name.substr(0, at)};
    if (at < name.size()) {
      for (const auto part : split(std::string_view{name}.substr(at + 1), ':')) {
        parts.attributes.emplace_back(trim(part));
      }
    }
    // After an underscore only a unit mask can follow; a shorter event name may have it.
    const auto masks = native_entry(*index).unit_masks;
    if (at == end || std::ranges::any_of(masks, [&](const pfm_event_attr_info_t& mask) {
          return equal_ignoring_case(mask.name, parts.attributes[0]);
        })) {
      return parts;
    }
  }
  return std::nullopt;
}

// PAPI's users write the kernel's portable events as libpfm4 does: perf::TASK-CLOCK:u=1, or
// PERF_COUNT_HW_CACHE_L1D:READ:MISS. Each becomes our own event, whose rules keep its count true.
std::optional<Event> resolve_portable(const std::string& name, Machine& machine) {
  const std::string lower = lowercase(name);
  const bool is_portable = lower.starts_with("perf::") || lower.starts_with("perf_raw::") ||
                           lower.starts_with("perf_count_");
  if (!is_portable || !libpfm_ready(machine)) return std::nullopt;
  const NativeEncoding native = encode_native(name);
  auto event =
      native.error == PFM_SUCCESS ? generic_event(native.attr, machine.pmus()) : std::nullopt;
  if (!event) return std::nullopt;
  apply_modifiers(modifiers_of(native.attr), *event);
  refuse_chosen_cpu(native.cpu, *event);
  return event;
}

}  // namespace

std::optional<Event> resolve_native(std::string_view name, Machine& machine) {
  if (auto event = resolve_portable(std::string{name}, machine)) return event;
  PmuCatalog& pmus = machine.pmus();
  const auto parts = libpfm_ready(machine) ? split_native(without_quotes(name)) : std::nullopt;
  if (!parts) return std::nullopt;

  std::vector<std::string> masks;
  for (const auto& mask : native_entry(parts->index).unit_masks) masks.emplace_back(mask.name);
  std::string text = parts->event;
  std::string modifiers;
  std::string unknown;
  for (const auto& attribute : parts->attributes) {
    const bool is_mask = std::ranges::any_of(
        masks, [&](const std::string& mask) { return equal_ignoring_case(mask, attribute); });
    // libpfm4's own one-letter attributes, such as e for edge, keep their meaning.
    if (!is_mask && are_modifiers(attribute) && attribute != "e") {
      modifiers += attribute;
    } else {
      text += ":" + attribute;
      if (!is_mask) unknown = attribute;
    }
  }

  const NativeEncoding native = encode_native(text);
  if (native.error != PFM_SUCCESS) {
    const std::string listing =
        masks.empty() ? "it takes no unit mask" : "its unit masks are " + join(masks, ", ");
    throw UsageError{fmt::format("libpfm4 reports: {}", ::pfm_strerror(native.error)),
                     unknown.empty() ? listing : did_you_mean(unknown, masks, listing)};
  }
  Encoding encoding{.attr = native.attr};
  encoding.pmu = pmus.with_type(encoding.attr.type);
  if (const auto cores = pmus.cores(); encoding.role() == PmuRole::core && cores.size() == 1) {
    encoding.pmu = cores[0];
  }
  Event event{.detail = PerfEvent{.encodings = {encoding},
                                  .needs_kernel = encoding.attr.exclude_user != 0}};
  apply_modifiers(modifiers, event);
  refuse_chosen_cpu(native.cpu, event);
  return event;
}

std::vector<EventInfo> list_native_events(Machine& machine) {
  std::vector<EventInfo> listed;
  auto cores = native_core_pmus(machine);
  // Intel's architectural table only repeats a few events of the model's own.
  if (cores.size() > 1) {
    std::erase_if(cores,
                  [](const pfm_pmu_info_t& pmu) { return pmu.pmu == PFM_PMU_INTEL_X86_ARCH; });
  }
  for (const pfm_pmu_info_t& pmu : cores) {
    const std::string prefix = cores.size() > 1 ? fmt::format("{}::", pmu.name) : "";
    for (int index = pmu.first_event; index >= 0; index = ::pfm_get_event_next(index)) {
      const NativeEntry entry = native_entry(index);
      if (entry.event.name == nullptr) continue;
      if (entry.unit_masks.empty()) listed.push_back({prefix + entry.event.name, entry.event.desc});
      for (const auto& mask : entry.unit_masks) {
        listed.push_back({fmt::format("{}{}:{}", prefix, entry.event.name, mask.name), mask.desc});
      }
    }
  }
  return listed;
}

std::vector<std::string> native_core_names(Machine& machine) {
  std::vector<std::string> names;
  for (const pfm_pmu_info_t& pmu : native_core_pmus(machine)) {
    if (pmu.pmu != PFM_PMU_INTEL_X86_ARCH) names.emplace_back(pmu.desc);
  }
  return names;
}

}  // namespace pm
