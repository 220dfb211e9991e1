#include "analysis/merge/names.h"

#include <algorithm>

#include "base/text.h"
#include "counting/records.h"
#include "pm/error.h"

namespace pm {
namespace {

// Operands before their metrics. What depends on itself is left out.
std::vector<std::size_t> operands_first(const std::vector<Definition>& definitions) {
  std::vector<std::vector<std::size_t>> users(definitions.size());
  std::vector<std::size_t> waiting;
  std::vector<std::size_t> order;
  for (const Definition& definition : definitions) {
    for (const std::size_t operand : definition.operands) users[operand].push_back(waiting.size());
    if (definition.operands.empty()) order.push_back(waiting.size());
    waiting.push_back(definition.operands.size());
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::size_t user : users[order[done]]) {
      if (--waiting[user] == 0) order.push_back(user);
    }
  }
  return order;
}

// A region's threads count themselves, whatever the target.
Sharing sharing_of_leaf(const Definition& definition, bool target_is_own) {
  if (definition.is_elapsed() || definition.traits().is_clock) return {};
  if (definition.scope > Scope::command) return {.shared = true};
  if (!definition.formula.empty()) return {};
  const bool own = target_is_own || definition.scope == Scope::command ||
                   definition.traits().is_program_defined || definition.is_call_count();
  return {own, !own};
}

// A nominal clock is measured, and so differs a little between like hosts.
bool have_like_formulas(const Definition& a, const Definition& b) {
  return a.formula == b.formula &&
         std::ranges::equal(a.constants, b.constants, [](const auto& one, const auto& other) {
           return one.first == other.first &&
                  std::abs(one.second - other.second) <= 1e-4 * std::abs(one.second);
         });
}

bool counts_one_host(const std::string& constant) {
  return std::ranges::count(std::array{"online_cpus", "cores", "sockets", "numa_nodes"},
                            lowercase(constant)) > 0;
}

}  // namespace

SharingTable::SharingTable(const Header& header) {
  const auto order = operands_first(header.definitions);
  for (auto* table : {&outside_regions_, &in_regions_}) {
    table->resize(header.definitions.size());
    for (const std::size_t index : order) {
      const Definition& definition = header.definitions[index];
      Sharing& sharing = (*table)[index];
      if (definition.operands.empty()) {
        sharing = sharing_of_leaf(definition,
                                  table == &in_regions_ || header.target == TargetKind::command);
      }
      for (const std::size_t operand : definition.operands) {
        sharing.own |= (*table)[operand].own;
        sharing.shared |= (*table)[operand].shared;
      }
    }
  }
}

std::vector<std::size_t> JobNames::add(const Header& header, const SharingTable& sharing) {
  auto positions = names_.add(header);
  states_.resize(names_.header.definitions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Definition& own = header.definitions[i];
    if (own.never_available) continue;
    Definition& kept = names_.header.definitions[positions[i]];
    State& state = states_[positions[i]];
    // An application's counter shows only in use that it is a level.
    const bool is_counter = own.traits().is_program_defined && kept.traits().is_program_defined;
    if (!std::exchange(state.settled, true) || (is_counter && own.kind > kept.kind)) {
      kept = HeaderUnion::renumbered(own, positions);
      state.sharing = sharing.of(i, {});
    }
    state.formulas_differ |= !have_like_formulas(own, kept);
    state.meanings_differ |=
        own.unit != kept.unit || sharing.of(i, {}) != state.sharing ||
        (!is_counter && (own.kind != kept.kind || own.aggregate != kept.aggregate));
  }
  return positions;
}

void JobNames::finish() {
  std::size_t position = 0;
  for (const std::size_t index : operands_first(header().definitions)) {
    states_[index].position = ++position;
    if (header().definitions[index].formula.empty()) continue;
    try {
      states_[index].formula.emplace(header().definitions[index].formula);
    } catch (const UsageError&) {
      // Only the merged value needs the formula, and complete() says that there is none.
      continue;
    }
  }
}

bool JobNames::is_computed(std::size_t definition) const {
  const Definition& own = header().definitions[definition];
  const State& state = states_[definition];
  const bool adds_up =
      (own.is_count || own.unit == "J") && !(state.sharing.own && state.sharing.shared);
  return own.kind == Definition::Kind::metric && !(state.formulas_differ && adds_up);
}

Value JobNames::operand_value(const Definition& metric, const std::string& name,
                              const std::map<std::size_t, Record>& records,
                              bool several_hosts) const {
  if (const auto constant = metric.constants.find(name); constant != metric.constants.end()) {
    if (!several_hosts || !counts_one_host(name)) return counted(constant->second);
    return unavailable({fmt::format("its formula has {}, which is of one host", name),
                        "see each host's value, with --per host"});
  }
  const auto operand = std::ranges::find(
      metric.operands, name, [&](std::size_t index) { return header().definitions[index].name; });
  auto record = operand != metric.operands.end() ? records.find(*operand) : records.end();
  if (equal_ignoring_case(name, "time")) {
    const auto inside = std::ranges::find_if(records, [&](const auto& entry) {
      const Definition& time = header().definitions[entry.first];
      return time.is_region_time() &&
             (time.name == socket_time_name) == (metric.scope >= Scope::socket);
    });
    record = inside == records.end() ? records.find(0) : inside;
  }
  if (record != records.end()) return record->second.value;
  return unavailable(
      {fmt::format("the saved results have no value of {} to compute it from", name)});
}

void JobNames::complete(std::map<std::size_t, Record>& records, bool several_hosts) const {
  std::vector<Record*> order;
  order.reserve(records.size());
  for (auto& entry : records) order.push_back(&entry.second);
  std::ranges::sort(order, {},
                    [&](const Record* each) { return states_[each->definition].position; });
  for (Record* record : order) {
    const Definition& definition = header().definitions[record->definition];
    const State& state = states_[record->definition];
    if (state.meanings_differ) {
      record->value = unavailable({"its unit, kind or target differs between the ranks",
                                   "measure every rank with the same flags"});
      record->balance.reset();
    } else if (!is_computed(record->definition)) {
      continue;
    } else if (state.formulas_differ) {
      record->value = unavailable({"its formula or its constants differ between the ranks",
                                   "merge the ranks of each kind of host apart"});
    } else if (!state.formula) {
      record->value = unavailable({"the saved results have no formula to compute it by"});
    } else {
      record->value = state.formula->evaluate([&](std::size_t index) {
        return operand_value(definition, state.formula->operands()[index], records, several_hosts);
      });
      // One rank's share can be out of range where that of all is not.
      if (record->warning != nullptr && record->warning->code == Warning::Code::out_of_range)
        record->warning = nullptr;
      if (const Warning* why = implausibility(definition.unit, definition.is_count, record->value))
        record->warning = why;
    }
    if (!record->value.available()) record->warning = nullptr;
  }
}

}  // namespace pm
