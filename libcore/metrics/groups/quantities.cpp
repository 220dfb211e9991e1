#include "metrics/groups/quantities.h"

#include <algorithm>

#include "base/shipped_files.h"
#include "base/text.h"

namespace pm {
namespace {

const JsonNode& registry() { return shipped_file("quantities.json"); }

std::string formula_of(const JsonNode& definition) {
  if (definition["unavailable"]) return unavailable_formula(definition["unavailable"].text);
  return definition["formula"] ? definition["formula"].string() : definition.string();
}

}  // namespace

std::string unavailable_formula(std::string_view reason) {
  std::string text{reason.substr(0, reason.find_last_not_of('.') + 1)};
  std::ranges::replace(text, '"', '\'');
  return fmt::format("unavailable(\"{}\")", text);
}

const JsonNode& Quantities::definition(const std::string& name) {
  if (const JsonNode& own = machine_.model().file()["quantities"][name]) return own;
  return shipped_file("cpus/generic.json")["quantities"][name];
}

// A kind of core that lacks the quantity spoils the sum only if the target ran there.
void Quantities::sum_over_core_kinds(const JsonNode& by_pmu, Quantity& quantity) {
  std::vector<const JsonNode*> kinds;
  for (const JsonNode& kind : by_pmu.children) {
    const auto pmus = machine_.pmus_named(std::string{kind.key});
    const bool measured =
        !pmus.empty() && (cpus_.empty() || pmus[0]->cpus.empty() ||
                          std::ranges::find_first_of(cpus_, pmus[0]->cpus) != cpus_.end());
    if (measured) kinds.push_back(&kind);
  }
  if (kinds.empty()) kinds = {&by_pmu["cpu_core"]};
  if (std::ranges::all_of(
          kinds, [](const JsonNode* kind) { return static_cast<bool>((*kind)["unavailable"]); }))
    kinds.resize(1);

  std::vector<std::string> terms;
  std::vector<std::string> caveats;
  for (const JsonNode* kind : kinds) {
    const std::string formula = formula_of(*kind);
    const bool guarded = (*kind)["unavailable"] || contains(formula, "/");
    terms.push_back(kinds.size() == 1 ? formula
                    : guarded ? fmt::format("({{{}/cycles/}} > 0 ? {} : 0)", kind->key, formula)
                              : "(" + formula + ")");
    const std::string note = (*kind)["note"].string();
    if (!note.empty() && std::ranges::count(caveats, note) == 0) caveats.push_back(note);
  }
  quantity.formula = join(terms, " + ");
  quantity.caveat = join(caveats, " ");
}

std::optional<Quantity> Quantities::find(std::string_view name) {
  const auto is_named = [&](const JsonNode& node) { return equal_ignoring_case(node.text, name); };
  for (const JsonNode& entry : registry()["quantities"].children) {
    if (!is_named(entry["name"]) && std::ranges::none_of(entry["presets"].children, is_named))
      continue;
    Quantity quantity{entry["name"].string(), entry["unit"].string(),
                      entry["description"].string()};
    const JsonNode& own = definition(quantity.name);
    if (own["cpu_core"]) {
      sum_over_core_kinds(own, quantity);
    } else {
      quantity.formula = formula_of(own);
      quantity.caveat = own["note"].text;
    }
    return quantity;
  }
  return std::nullopt;
}

std::optional<std::string> Quantities::event_of_preset(std::string_view name) {
  const JsonNode& event = registry()["event_presets"][name];
  return event ? std::optional{event.string()} : std::nullopt;
}

std::vector<EventInfo> Quantities::list() {
  std::vector<EventInfo> listed;
  std::vector<EventInfo> presets;
  for (const JsonNode& preset : registry()["event_presets"].children)
    presets.push_back({std::string{preset.key}, "PAPI's name for " + preset.string()});
  for (const JsonNode& entry : registry()["quantities"].children) {
    listed.push_back(
        {entry["name"].string(), entry["description"].string(), entry["unit"].string()});
    for (const JsonNode& preset : entry["presets"].children) {
      presets.push_back(
          {preset.string(), "PAPI's name for " + entry["name"].string(), entry["unit"].string()});
    }
  }
  listed.insert(listed.end(), presets.begin(), presets.end());
  return listed;
}

}  // namespace pm
