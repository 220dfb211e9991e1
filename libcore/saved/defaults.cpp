#include "saved/defaults.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/selector.h"
#include "model/whole_result.h"

namespace pm {
namespace {

bool begins_as_one_of(const std::string& name, std::initializer_list<const char*> starts) {
  const std::string lower = lowercase(name);
  return std::ranges::any_of(starts, [&](const char* start) { return lower.starts_with(start); });
}

// Null unless it is there, in `unit` or without one.
const Definition* saved_operand(const Header& header, const std::string& name, const char* unit) {
  const auto index = find_definition(header.definitions, name);
  if (!index) return nullptr;
  const Definition& found = header.definitions[*index];
  return found.unit.empty() || found.unit == unit ? &found : nullptr;
}

std::string saved_ratio(const Definition* part, const Definition* whole) {
  if (part == nullptr || whole == nullptr) return "";
  return as_operand(part->name) + " / " + as_operand(whole->name);
}

const Definition* saved_cpu_time(const Header& header) {
  // On a CPU, the clock events run while it idles too.
  if (header.target == TargetKind::cpus) return saved_operand(header, "sys::busy-time", "s");
  const Definition* time = saved_operand(header, "task-clock", "s");
  return time != nullptr ? time : saved_operand(header, "cpu-clock", "s");
}

}  // namespace

bool cannot_add_up(const Definition& definition) {
  const std::string unit = lowercase(definition.unit);
  return is_default_metric(definition.name) || contains(unit, "/") || contains(unit, "%") ||
         contains(unit, "per ") || unit.ends_with("hz") || unit == "share" || unit == "ratio" ||
         unit == "percent" || unit == "w";
}

std::string default_formula(const std::string& name, const Header& header) {
  if (!is_default_metric(name)) return "";
  if (equal_ignoring_case(name, "cpus_busy")) {
    const Definition* time = saved_cpu_time(header);
    return time == nullptr ? "" : as_operand(time->name) + " / time";
  }
  for (const std::string level : {"", ":u", ":k"}) {
    const auto count = [&](const char* event) { return saved_operand(header, event + level, ""); };
    const Definition* cycles = count("cycles");
    std::string formula;
    if (equal_ignoring_case(name, "ipc")) {
      formula = saved_ratio(count("instructions"), cycles);
    } else if (equal_ignoring_case(name, "branch_miss_ratio")) {
      formula = saved_ratio(count("branch-misses"), count("branches"));
    } else if (cycles != nullptr && level != ":k") {
      const bool of_user = cycles->user_only || level == ":u";
      formula = saved_ratio(
          cycles, of_user ? saved_operand(header, "proc::user-time", "s") : saved_cpu_time(header));
    }
    if (!formula.empty()) return formula;
  }
  return "";
}

bool is_task_event(const std::string& name) {
  return begins_as_one_of(name, {"cycles",      "ref-cycles",   "instructions", "branch",
                                 "cache-",      "l1",           "l2",           "flops",
                                 "fp_",         "papi_",        "cpu",          "task-clock",
                                 "page-faults", "minor-faults", "major-faults", "context-switches",
                                 "proc::",      "app::",        "elapsed",      "calls"});
}

Scope default_scope(const Definition& definition, TargetKind target, bool only_sockets) {
  const std::string& name = definition.name;
  if (begins_as_one_of(name, {"gpu::command."})) return Scope::command;
  if (begins_as_one_of(name, {"perfevent."})) return Scope::machine;
  for (const SourceTraits* source : {&definition.traits(), &source_traits::of_prefix(name)}) {
    // The kernel keeps its times for each CPU.
    const bool of_cpus =
        source->counts_in_ticks && target == TargetKind::cpus && name.ends_with("-time");
    if (source->usual_scope) return of_cpus ? Scope::target : *source->usual_scope;
  }
  const bool uncore =
      begins_as_one_of(name, {"uncore_", "unc_", "amd_df", "amd_l3", "amd_umc", "power/",
                              "cstate_pkg/", "arm_cmn", "memory.", "energy."});
  return uncore || (only_sockets && !is_task_event(name)) ? Scope::socket : Scope::target;
}

}  // namespace pm
