#include "metrics/likwid/group.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "metrics/likwid/events.h"
#include "pm/error.h"
#include "sources/perf/names/tables.h"

namespace pm {
namespace {

// What a name in a LIKWID formula stands for.
struct LikwidVariable {
  // In our syntax. Empty if `problem` says why there is none.
  std::string text;
  std::string problem;
  // The event of its counter, if it is one.
  std::string event;
  // The same as the selection names it, if it is counted.
  std::string selected_event;
  bool box_is_absent = false;
  std::vector<const Pmu*> units;
  std::size_t units_of_kind = 0;
};

// Whether the operand is only ever added to others, as in (A+B+C)*64.
bool is_only_summed(const Formula& formula, std::size_t operand) {
  std::vector<std::string> marks(formula.operands().size(), "x");
  marks[operand] = "@";
  std::string text = "(" + formula.with_operands(marks) + ")";
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  for (auto at = text.find('@'); at != std::string::npos; at = text.find('@', at + 1)) {
    const std::string around{text[at - 1], text[at + 1]};
    if (around != "++" && around != "(+" && around != "+)") return false;
  }
  return true;
}

class LikwidTranslator {
 public:
  LikwidTranslator(const Group& group, Binder& binder)
      : group_{group},
        binder_{binder},
        machine_{binder.catalog().machine()},
        spellings_{machine_} {}

  Formula translate(const Formula& formula) {
    std::vector<const LikwidVariable*> used;
    std::set<std::string> present;
    for (const auto& name : formula.operands()) {
      used.push_back(&variable(name));
      if (!used.back()->text.empty()) present.insert(used.back()->event);
    }
    std::vector<std::string> replacements;
    for (const LikwidVariable* each : used) {
      // Files list as many boxes as the largest chip has. The others add nothing to a sum.
      const bool adds_nothing = each->box_is_absent && present.contains(each->event) &&
                                is_only_summed(formula, replacements.size());
      if (each->text.empty() && !adds_nothing) return refusal(each->problem);
      replacements.push_back(adds_nothing ? "0" : each->text);
    }
    try {
      return Formula{formula.with_operands(replacements)};
    } catch (const UsageError& error) {
      return refusal(error.what());
    }
  }

  // A file for a smaller chip adds up fewer boxes than there are.
  std::string partial_sum_caveat(const Formula& formula) {
    std::map<std::pair<std::string, std::size_t>, std::set<const Pmu*>> covered;
    std::map<std::string, int> boxes;
    for (const auto& name : formula.operands()) {
      const LikwidVariable& each = variable(name);
      covered[{each.event, each.units_of_kind}].insert(each.units.begin(), each.units.end());
      ++boxes[each.event];
    }
    for (const auto& [kind, units] : covered) {
      if (boxes[kind.first] > 1 && !units.empty() && units.size() < kind.second) {
        return fmt::format("The file's boxes cover only {} of this machine's {} {} units.",
                           units.size(), kind.second, pmu_base_name(**units.begin()));
      }
    }
    return "";
  }

  // Selects it even if no metric uses it, as a program can ask for it. Empty if it is unknown here.
  std::string event_of(const GroupCounter& counter) {
    return variable(counter.name).selected_event;
  }

 private:
  static Formula refusal(std::string_view why) {
    return Formula{unavailable_formula(fmt::format("{:.1000}", why))};
  }

  const LikwidVariable& variable(const std::string& name) {
    const auto [entry, added] = variables_.try_emplace(lowercase(name));
    if (!added) return entry->second;
    const auto counter = std::ranges::find_if(group_.counters, [&](const GroupCounter& each) {
      return equal_ignoring_case(each.name, name);
    });
    return entry->second = counter == group_.counters.end() ? built_in(name) : counted(*counter);
  }

  LikwidVariable built_in(const std::string& name) {
    const std::string key = lowercase(name);
    if (key == "time") return {"time"};
    if (key == "true" || key == "false") return {key == "true" ? "1" : "0"};
    // As numbers, since a metric may be named Sockets.
    if (key == "num_numadomains" || key == "num_sockets")
      return {fmt::format(
          "{}", machine_.constant(key == "num_sockets" ? "sockets" : "numa_nodes").value_or(1))};
    if (key != "inverseclock")
      return {.problem = fmt::format(
                  "its formula uses {}, which the file's EVENTSET does not define", name)};
    if (machine_.constant("nominal_hz")) return {"(1/nominal_hz)"};
    return {.problem =
                "inverseClock needs the CPU's nominal clock, and this machine has no cpufreq to "
                "tell it"};
  }

  std::string select(Event event) {
    return binder_.selection().name_of(binder_.add_operand_event(std::move(event)));
  }

  std::optional<LikwidEvent> resolve(const GroupCounter& counter) {
    return resolve_likwid_counter(counter, spellings_, binder_.catalog());
  }

  LikwidVariable counted(const GroupCounter& counter) {
    if (group_.needs_smt_off && !machine_.has_pretended_cpu() &&
        machine_.constant("smt_active") == 1)
      return {.problem =
                  "the group says REQUIRE_NOHT, and this machine runs several threads per core"};
    try {
      auto found = resolve(counter);
      if (!found) {
        return {.problem =
                    fmt::format("{} is not known on this CPU; {}", counter.event,
                                with_table_problem("take the group from this CPU's folder, or set "
                                                   "PM_EVENTS_PATH to the vendor's tables",
                                                   machine_))};
      }
      LikwidVariable result{.event = lowercase(counter.event),
                            .box_is_absent = found->box_is_absent,
                            .units = found->units,
                            .units_of_kind = found->units_of_kind};
      if (found->box_is_absent) {
        result.problem = found->event.problem->text();
        return result;
      }
      result.selected_event = select(std::move(found->event));
      result.text = as_operand(result.selected_event);
      if (!found->share_of.empty()) {
        auto whole = resolve({"FIXC3", found->share_of, counter.options}).value();
        result.text =
            fmt::format("({}/{})", result.text, as_operand(select(std::move(whole.event))));
      }
      return result;
    } catch (const UsageError& error) {
      return {.problem = Problem{fmt::format("{}: {}", likwid_event_name(counter), error.what()),
                                 error.remedy()}
                             .text()};
    }
  }

  const Group& group_;
  Binder& binder_;
  Machine& machine_;
  LikwidSpellings spellings_;
  std::map<std::string, LikwidVariable> variables_;
};

}  // namespace

Group translate_likwid_group(const Group& group, Binder& binder) {
  LikwidTranslator translator{group, binder};
  Group ours = group;
  ours.counters.clear();
  for (GroupMetric& metric : ours.metrics) {
    metric.caveat = translator.partial_sum_caveat(metric.formula);
    metric.formula = translator.translate(metric.formula);
  }
  if (auto& listed = binder.selection().likwid_events; listed.empty()) {
    for (const GroupCounter& counter : group.counters)
      listed.push_back(translator.event_of(counter));
  }
  return ours;
}

}  // namespace pm
