#include "saved/names.h"

#include "base/text.h"
#include "metrics/selector.h"
#include "model/copy_names.h"
#include "saved/defaults.h"
#include "saved/fields.h"

namespace pm {
namespace {

[[noreturn]] void refuse_many_names(const JsonValue& where) {
  where.refuse(fmt::format("it has over {} names", saved_name_limit));
}

}  // namespace

SavedNames::Stated SavedNames::Stated::in(const JsonValue& json) {
  return {static_cast<bool>(json["is_count"]), json["kind"] || json["aggregate"],
          static_cast<bool>(json["scope"])};
}

std::size_t SavedNames::number_of(const JsonValue& record, std::size_t copy, bool in_interval) {
  const auto key = std::tie(record["group"].as_text(), record["name"].as_text(), copy);
  auto known = numbers_.find(key);
  if (known == numbers_.end()) {
    if (used_.size() == saved_name_limit) refuse_many_names(record);
    used_.push_back({read_definition(record), Stated::in(record), copy});
    known = numbers_.emplace(key, used_.size() - 1).first;
  }
  used_[known->second].in_interval |= in_interval;
  return known->second;
}

std::size_t SavedNames::place(Header& header, const Definition& definition, std::size_t copy) {
  const auto [entry, added] =
      placed_.try_emplace({definition.group, definition.name, copy}, header.definitions.size());
  if (added) header.definitions.push_back(definition);
  return entry->second;
}

// A file may give a metric's group in its records, but not in its definition.
void SavedNames::adopt_ungrouped(Header& header, const Definition& said) {
  const auto plain = placed_.find({"", said.name, 0});
  if (plain == placed_.end() || placed_.contains({said.group, said.name, 0}) ||
      ambiguous_.contains(plain->second))
    return;
  Definition definition = header.definitions[plain->second];
  if (definition.formula.empty()) return;
  definition.group = said.group;
  stated_[place(header, definition, 0)] = stated_[plain->second];
}

// An event that is named twice has one saved definition, and needs two.
void SavedNames::place_used(Header& header, std::size_t number) {
  const Definition& said = used_[number].definition;
  const std::size_t copy = used_[number].copy;
  if (!said.group.empty()) adopt_ungrouped(header, said);
  const std::size_t first = place(header, said, 0);
  const std::size_t position = place(header, Definition{header.definitions[first]}, copy);
  Definition& definition = header.definitions[position];
  if (definition.unit.empty()) definition.unit = said.unit;
  if (definition.scope == Scope::target) definition.scope = said.scope;
  definition.user_only = said.user_only || (copy == 0 && definition.user_only);
  Stated& stated = stated_[position] = stated_[first];
  stated.kind |= used_[number].stated.kind && definition.kind == said.kind;
  stated.scope |= used_[number].stated.scope;
  positions_[number] = position;
}

std::optional<std::size_t> SavedNames::operand_of(const Header& header, std::size_t metric,
                                                  const std::string& name) const {
  const auto in_group = [&](const std::string& group) {
    const auto found = placed_.find({group, name, 0});
    return found == placed_.end() || found->second == metric ? std::nullopt
                                                             : std::optional{found->second};
  };
  if (const auto own = in_group(header.definitions[metric].group); own && *own < metric) return own;
  if (const auto plain = in_group({})) return plain;
  for (const auto& group : header.group_summaries) {
    if (const auto other = in_group(group.first)) return other;
  }
  return std::nullopt;
}

void SavedNames::infer(Header& header) {
  using Kind = Definition::Kind;
  std::set<std::size_t> with_sockets;
  bool split_by_socket = header.split == Dimension::socket;
  for (std::size_t number = 0; number < used_.size(); ++number) {
    if (!used_[number].has_sockets) continue;
    with_sockets.insert(positions_[number]);
    split_by_socket |= positions_[number] != 0 && is_task_event(used_[number].definition.name);
  }
  for (std::size_t i = 0; i < header.definitions.size(); ++i) {
    Definition& definition = header.definitions[i];
    const Stated& stated = stated_[i];
    if (!stated.scope && definition.kind != Kind::metric && !is_default_metric(definition.name))
      definition.scope =
          default_scope(definition, header.target, !split_by_socket && with_sockets.contains(i));
    if (!stated.kind && cannot_add_up(definition)) definition.kind = Kind::metric;
    if (definition.kind == Kind::metric && definition.formula.empty() && definition.group.empty())
      definition.formula = default_formula(definition.name, header);
    if (!stated.is_count) {
      definition.is_count =
          definition.kind != Kind::metric && (definition.unit.empty() || definition.unit == "B");
    }
  }
}

void SavedNames::link(Header& header, std::size_t metric) const {
  Definition& definition = header.definitions[metric];
  if (const auto beside = besides_.find(metric); beside != besides_.end())
    definition.beside = operand_of(header, metric, beside->second);
  definition.operands.clear();
  if (definition.formula.empty()) return;
  try {
    const Formula formula{definition.formula};
    for (const auto& name : formula.operands()) {
      if (const auto operand = operand_of(header, metric, name))
        definition.operands.push_back(*operand);
    }
  } catch (const UsageError&) {
    // The values are still valid; the table just cannot list the operands of this formula.
    return;
  }
}

void SavedNames::show(Header& header, const JsonValue& shown) const {
  header.shown.clear();
  if (!has_shown_) {
    for (std::size_t i = 1; i < header.definitions.size(); ++i) {
      const Definition& definition = header.definitions[i];
      if (!definition.is_call_count() && !definition.is_region_time() &&
          !is_copy_name(definition.name))
        header.shown.push_back(i);
    }
    return;
  }
  if (shown.as_list().size() > saved_name_limit) refuse_many_names(shown);
  std::map<std::size_t, std::size_t> uses;
  for (const JsonValue& item : shown.as_list()) {
    const std::string& group = item["group"].as_text();
    const std::string& name = item["name"].as_text();
    const auto first = placed_.find({group, name, 0});
    if (first == placed_.end()) continue;
    const auto copy = placed_.find({group, name, uses[first->second]++});
    header.shown.push_back((copy == placed_.end() ? first : copy)->second);
  }
}

void SavedNames::define(Header& header, const JsonValue& definitions, const JsonValue& shown,
                        bool last) {
  place(header,
        {.name = "elapsed",
         .unit = "s",
         .source = SourceName{source_traits::clock.name},
         .aggregate = Aggregate::max},
        0);
  if (definitions.as_list().size() > saved_name_limit) refuse_many_names(definitions);
  for (const JsonValue& json : definitions.as_list()) {
    const Definition definition = read_definition(json);
    const std::size_t position = place(header, definition, 0);
    if (header.definitions[position].formula != definition.formula) ambiguous_.insert(position);
    header.definitions[position] = definition;
    stated_[position] = Stated::in(json);
    if (json["beside"]) besides_[position] = json["beside"].as_text();
  }
  header.definitions[0].unit = std::string{"s"};
  positions_.resize(used_.size());
  for (std::size_t number = 0; number < used_.size(); ++number) {
    if (last || used_[number].in_interval) place_used(header, number);
  }
  infer(header);
  for (std::size_t i = 0; i < header.definitions.size(); ++i) link(header, i);
  if (shown || !has_shown_) {
    has_shown_ = static_cast<bool>(shown);
    show(header, shown);
  }
}

}  // namespace pm
