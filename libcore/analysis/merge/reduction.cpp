#include "analysis/merge/reduction.h"

#include <algorithm>
#include <climits>
#include <set>

#include "analysis/statistics/statistics.h"
#include "base/text.h"

namespace pm {
namespace {

constexpr std::size_t slowest_ranks_named = 5;

template <typename Items>
Number combined_number(const Definition& definition, const Items& items) {
  Number sum = 0;
  Number greatest = items.front().number;
  for (const auto& item : items) {
    sum += item.number;
    greatest = std::max(greatest, item.number);
  }
  const Aggregate aggregate = definition.over_devices.value_or(definition.aggregate);
  if (aggregate == Aggregate::mean) return sum / static_cast<Number>(items.size());
  const bool can_add = definition.over_devices || definition.kind != Definition::Kind::level;
  return aggregate == Aggregate::sum && can_add ? sum : greatest;
}

}  // namespace

Value combined(const Definition& definition, std::span<const Value> values) {
  Value result = counted(combined_number(definition, values));
  for (const Value& value : values) result = derived(result.number, result, value);
  return result;
}

std::size_t Reduction::row_for(const Part& part) {
  const auto [entry, added] = positions_.try_emplace(key_of(part), parts_.size());
  if (added) {
    parts_.push_back(
        {.dimension = part.dimension, .id = part.id, .region = part.region, .name = part.name});
    rows_.emplace_back();
  }
  Part& all = parts_[entry->second];
  all.left_open |= part.left_open;
  all.whole_process |= part.whole_process;
  if (part.threads)
    all.threads =
        std::min<std::int64_t>(std::int64_t{*part.threads} + all.threads.value_or(0), INT_MAX);
  return entry->second;
}

void Reduction::add(std::size_t member, const RecordSet& record_set) {
  rows_[0].members.push_back(member);
  std::vector<std::optional<std::size_t>> rows;
  for (const Part& part : record_set.parts) {
    rows.push_back(dimension_info(part).same_in_every_rank ? std::optional{row_for(part)}
                                                           : std::nullopt);
  }
  std::map<std::size_t, std::size_t> devices;
  for (const Record& record : record_set.records) {
    if (record_set.parts[record.part].dimension == Dimension::device && record.value.available())
      ++devices[record.definition];
  }
  for (const Record& record : record_set.records) {
    if (!rows[record.part]) continue;
    Row& row = rows_[*rows[record.part]];
    if (row.members.empty() || row.members.back() != member) row.members.push_back(member);
    Contributions& contributions = row.by_definition[record.definition];
    const Value& value = record.value;
    if (!value.available()) {
      if (contributions.failed.empty()) contributions.problem = value.problem;
      contributions.failed.push_back(member);
      continue;
    }
    contributions.values.push_back({value.number, member});
    const auto own_devices = devices.find(record.definition);
    if (own_devices != devices.end() && record.part == 0) {
      contributions.devices += own_devices->second;
      contributions.sum_over_devices += value.number * static_cast<Number>(own_devices->second);
    }
    if (value.status == Status::estimated)
      contributions.coverage = std::min(contributions.coverage.value_or(1), value.coverage);
    if (contributions.warning == nullptr) contributions.warning = record.warning;
  }
}

std::optional<std::size_t> Reduction::find(const Part& part) const {
  const auto found = positions_.find(key_of(part));
  return found == positions_.end() ? std::nullopt : std::optional{found->second};
}

std::vector<std::size_t> Reduction::definitions_in(std::size_t part) const {
  std::vector<std::size_t> found;
  for (const auto& entry : rows_[part].by_definition) found.push_back(entry.first);
  return found;
}

std::string Reduction::words_for(const std::vector<std::size_t>& members) const {
  const RankOrHost& first = members_[members[0]];
  if (!first.rank) {
    return member_words(first) +
           (members.size() == 1 ? "" : fmt::format(" and {} more", members.size() - 1));
  }
  std::vector<int> ranks;
  ranks.reserve(members.size());
  for (const std::size_t member : members) ranks.push_back(*members_[member].rank);
  return rank_words(std::move(ranks));
}

std::optional<Problem> Reduction::why_incomplete(const Row& row, const Contributions& contributions,
                                                 const Definition& definition) const {
  if (contributions.failed.size() == row.members.size()) return *contributions.problem;
  if (!contributions.failed.empty()) {
    const std::string first = member_words(members_[contributions.failed[0]]);
    return Problem{fmt::format("it is unavailable on {}{}: {}", words_for(contributions.failed),
                               contributions.failed.size() == 1 ? "" : "; on " + first,
                               contributions.problem->cause),
                   contributions.problem->remedy};
  }
  // A rank that did not register a counter added nothing to it.
  if (contributions.values.size() == row.members.size() || definition.traits().is_program_defined)
    return std::nullopt;
  std::set<std::size_t> lacking{row.members.begin(), row.members.end()};
  for (const Contribution& share : contributions.values) lacking.erase(share.member);
  return Problem{"it was not measured on " + words_for({lacking.begin(), lacking.end()}),
                 "give every rank the same events"};
}

Record Reduction::total(std::size_t part, std::size_t index, const Definition& definition) const {
  const Contributions& contributions = rows_[part].by_definition.at(index);
  if (auto gap = why_incomplete(rows_[part], contributions, definition))
    return {.definition = index, .value = unavailable(std::move(*gap))};
  const Number number =
      definition.over_devices == Aggregate::mean && contributions.devices > 0
          ? contributions.sum_over_devices / static_cast<Number>(contributions.devices)
          : combined_number(definition, contributions.values);
  return {.definition = index,
          .value = {contributions.coverage ? Status::estimated : Status::counted, number,
                    contributions.coverage.value_or(1)},
          .warning = contributions.warning};
}

const Warning* Reduction::warning(std::size_t part, std::size_t index) const {
  return rows_[part].by_definition.at(index).warning;
}

std::shared_ptr<const LoadBalance> Reduction::balance(std::size_t part, std::size_t index) const {
  const Contributions& contributions = rows_[part].by_definition.at(index);
  if (contributions.values.empty()) return nullptr;
  std::vector<Contribution> values = contributions.values;
  // The greatest first, and of equals the lowest member.
  std::ranges::sort(values, [](const Contribution& a, const Contribution& b) {
    return a.number != b.number ? a.number > b.number : a.member < b.member;
  });
  const std::size_t count = values.size();
  const Number min = values.back().number;
  LoadBalance balance{
      .count = count,
      .min = min,
      .median = as_it_is_saved((values[count / 2].number + values[(count - 1) / 2].number) / 2),
      .max = values[0].number,
      .coverage = contributions.coverage,
      .least = members_[std::ranges::find(values, min, &Contribution::number)->member],
      .most = members_[values[0].member]};
  if (min == balance.max) {
    balance.imbalance = 0;
  } else if (min >= 0) {
    const Number mean = combined_number({.aggregate = Aggregate::mean}, values);
    balance.imbalance = std::max(static_cast<double>(balance.max / mean - 1), 0.0);
  }
  const bool names_slowest = index == 0 && !balance.of_hosts();
  for (std::size_t i = 0; names_slowest && i < std::min(count, slowest_ranks_named); ++i)
    balance.slowest.push_back(*members_[values[i].member].rank);
  return std::make_shared<const LoadBalance>(std::move(balance));
}

}  // namespace pm
