#include "model/record_store.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/region_path.h"

namespace pm {

PartKey key_of(const Part& part) {
  if (dimension_info(part).identified_by_name && !part.name.empty())
    return {part.dimension, {}, {}, part.name, {}};
  return {part.dimension, part.id, part.region, part.id ? std::string{} : part.name,
          part.started_s};
}

void arrange_parts(RecordSet& record_set) {
  if (std::ranges::all_of(record_set.parts, [](const Part& part) { return part.region.empty(); }))
    return;
  // A region sorts by when it, and each region around it, first appeared.
  std::map<std::string, std::size_t> appeared;
  std::map<std::string, bool> has_own_part;
  for (const Part& part : record_set.parts)
    has_own_part[part.region] |= part.dimension == Dimension::none;
  std::vector<std::pair<std::vector<std::size_t>, bool>> sort_keys;
  for (std::size_t i = 0; i < record_set.parts.size(); ++i) {
    const Part part = record_set.parts[i];
    auto& sort_key =
        sort_keys.emplace_back(std::vector<std::size_t>{}, part.dimension != Dimension::none);
    if (part.region.empty()) continue;
    const auto names = region_names(part.region);
    std::string path;
    for (const auto& name : names) {
      path = &name == &names.back() ? part.region : region_path(path, name);
      sort_key.first.push_back(appeared.try_emplace(path, appeared.size()).first->second);
      if (!path.empty() && !std::exchange(has_own_part[path], true))
        record_set.parts.push_back({.region = path});
    }
  }
  std::vector<std::size_t> order(record_set.parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](std::size_t a, std::size_t b) { return sort_keys[a] < sort_keys[b]; });
  std::vector<Part> parts;
  std::vector<std::size_t> moved_to(order.size());
  for (const std::size_t index : order) {
    moved_to[index] = parts.size();
    parts.push_back(std::move(record_set.parts[index]));
  }
  record_set.parts = std::move(parts);
  for (Record& record : record_set.records) record.part = moved_to[record.part];
}

std::size_t RecordStore::intern(const Part& part) {
  if (part.is_all()) return 0;
  Part labels = part;
  labels.id.reset();
  labels.region.clear();
  const auto [entry, added] =
      part_numbers_.try_emplace({key_of(part), std::move(labels)}, parts_.size());
  if (added) parts_.push_back(part);
  return entry->second;
}

const Warning* RecordStore::intern(const std::string& warning, Warning::Code code) {
  auto& [key, kept] = *warnings_.try_emplace({warning, code}).first;
  kept = {key.first.c_str(), code};
  return &kept;
}

std::uint32_t RecordStore::state_of(const Record& record) {
  static const Problem none;
  const Value& value = record.value;
  if (value.status == Status::counted && record.warning == nullptr) return 0;
  const Problem& problem = value.available() ? none : *value.problem;
  const Warning* warning = intern(record.warning);
  const auto key = std::tie(value.status, problem.cause, problem.remedy, warning);
  if (const auto known = state_numbers_.find(key); known != state_numbers_.end())
    return known->second;
  states_.push_back({value.status, value.problem, warning});
  return state_numbers_[key] = static_cast<std::uint32_t>(states_.size() - 1);
}

void RecordStore::add(const RecordSet& where, const Record& record) {
  const std::pair key{where.run.value_or(0), where.interval ? where.interval->end : Duration{}};
  auto last = record_sets_.empty() ? record_sets_.end() : std::prev(record_sets_.end());
  if (last == record_sets_.end() || last->first != key) {
    if (last != record_sets_.end() && last->first < key) last->second.records.shrink_to_fit();
    last = record_sets_.try_emplace(key, Stored{where.interval, std::pmr::vector<Packed>{&pool_}})
               .first;
  }
  const auto number = static_cast<double>(record.value.number);
  last->second.records.push_back({number, static_cast<float>(record.value.number - number),
                                  static_cast<std::uint32_t>(record.definition),
                                  record.value.coverage, static_cast<std::uint32_t>(record.part),
                                  state_of(record)});
}

void RecordStore::resolve_parts(RecordSet& record_set) const {
  record_set.parts = {Part{}};
  std::map<PartKey, std::size_t> positions;
  std::pair<std::size_t, std::size_t> previous{0, 0};
  for (Record& record : record_set.records) {
    if (record.part == 0) continue;
    if (record.part != previous.first) {
      const Part& part = parts_[record.part];
      const auto [entry, added] = positions.try_emplace(key_of(part), record_set.parts.size());
      if (added) record_set.parts.push_back(part);
      previous = {record.part, entry->second};
    }
    record.part = previous.second;
  }
  arrange_parts(record_set);
}

RecordSet RecordStore::unpacked(const Stored& stored,
                                const std::vector<std::size_t>& definitions) const {
  RecordSet record_set{stored.interval};
  record_set.records.reserve(stored.records.size());
  for (const Packed& packed : stored.records) {
    const State& state = states_[packed.state];
    record_set.records.push_back(
        {definitions.empty() ? packed.definition : definitions[packed.definition],
         packed.part,
         {state.status, Number{packed.number} + packed.rest, packed.coverage, state.problem},
         state.warning});
  }
  resolve_parts(record_set);
  return record_set;
}

void RecordStore::for_each(const std::vector<std::size_t>& definitions,
                           const std::function<void(RecordSet&&)>& take) const {
  for (const auto& [key, stored] : record_sets_) {
    RecordSet record_set = unpacked(stored, definitions);
    if (key.first != 0) record_set.run = key.first;
    take(std::move(record_set));
  }
}

RecordSet RecordStore::run(std::size_t number, const std::vector<std::size_t>& definitions) const {
  const auto found = record_sets_.find({number, Duration{}});
  if (found == record_sets_.end()) return RecordSet{.parts = {Part{}}};
  return unpacked(found->second, definitions);
}

std::optional<Interval> RecordStore::first_interval() const {
  return record_sets_.empty() ? std::nullopt : record_sets_.begin()->second.interval;
}

}  // namespace pm
