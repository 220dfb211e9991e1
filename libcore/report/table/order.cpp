#include "report/table/order.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"
#include "base/units.h"
#include "counting/top_down.h"
#include "model/job.h"
#include "model/region_path.h"
#include "report/table/spread.h"
#include "report/text/process_list.h"

namespace pm {
namespace {

// More plain counts than this were hardly named one by one, so their order is not the user's.
constexpr std::size_t most_counts_in_given_order = 16;
// Of so many counts, this many or more that are zero share a row.
constexpr std::size_t fewest_in_one_row = 3;

// "330 other syscalls:sys_enter_*", or "330 other events" if the names begin differently.
std::string label_of_several(const std::vector<std::string>& names) {
  std::string shared = names.front();
  for (const std::string& name : names)
    shared.erase(std::ranges::mismatch(shared, name).in1, shared.end());
  shared.erase(shared.find_last_of(":_.-/") + 1);
  return fmt::format("{} other {}", with_thousands(names.size()),
                     shared.empty() ? "events" : shared + "*");
}

// The same text for values whose rows would differ only in the name. Empty for a row of its own.
std::string likeness_of(const Record& record, const Definition& definition) {
  if (!record.value.available()) {
    const std::size_t colon = definition.name.find(':');
    // Without a shared beginning, nobody could tell which events have which reason.
    return colon == std::string::npos
               ? ""
               : definition.name.substr(0, colon) + "\n" + record.value.problem->text();
  }
  const bool is_zero = record.value.number == 0 && record.value.status == Status::counted &&
                       record.warning == nullptr &&
                       (!record.baseline || record.baseline->number == 0);
  return is_zero ? fmt::format("0 {} {} {}", record.baseline != nullptr, definition.caveat,
                               join(scope_words(definition), " "))
                 : "";
}

void append_counts(const Header& header, RecordGrid::PartRecords values,
                   std::vector<std::size_t> counts, std::vector<ListedValue>& listed) {
  std::ranges::stable_sort(counts, std::greater{},
                           [&](std::size_t index) { return amount_or_least(values[index]); });
  std::map<std::string, std::vector<std::string>> alike;
  const auto likeness = [&](std::size_t index) {
    return likeness_of(*values[index], header.definitions[index]);
  };
  for (const std::size_t index : counts)
    alike[likeness(index)].push_back(header.definitions[index].name);
  std::erase_if(alike, [](const auto& entry) {
    return entry.first.empty() || entry.second.size() < fewest_in_one_row;
  });
  std::vector<ListedValue> several;
  for (const std::size_t index : counts) {
    const auto found = alike.find(likeness(index));
    if (found == alike.end()) {
      listed.push_back({index});
    } else if (!found->second.empty()) {
      several.push_back({index, label_of_several(found->second)});
      found->second.clear();
    }
  }
  listed.insert(listed.end(), several.begin(), several.end());
}

}  // namespace

Number amount_or_least(const Record* record) {
  return record != nullptr && record->value.available() ? record->value.number : -1;
}

bool is_plain_count(const Definition& definition) {
  return definition.kind == Definition::Kind::total && definition.unit.empty() &&
         definition.group.empty() && !definition.is_call_count();
}

double imbalance_of(const Record* record) {
  return record != nullptr && record->balance ? record->balance->imbalance.value_or(0) : 0;
}

std::vector<ListedValue> listed_values(const Header& header, RecordGrid::PartRecords values,
                                       const std::vector<std::size_t>& definitions) {
  const auto is_count = [&](std::size_t index) {
    return values[index] != nullptr && is_plain_count(header.definitions[index]);
  };
  std::vector<std::size_t> counts;
  std::ranges::copy_if(definitions, std::back_inserter(counts), is_count);
  if (counts.size() <= most_counts_in_given_order) counts.clear();
  std::vector<ListedValue> listed;
  for (const std::size_t index : definitions) {
    if (values[index] != nullptr && (counts.empty() || !is_count(index))) listed.push_back({index});
  }
  append_counts(header, values, std::move(counts), listed);
  std::ranges::stable_sort(listed, std::greater{}, [&](const ListedValue& each) {
    const bool keeps_place = header.definitions[each.definition].is_in_tree();
    return keeps_place ? 0 : imbalance_of(values[each.definition]);
  });
  return listed;
}

std::vector<std::size_t> columns_of_parts(const Header& header, RecordGrid::PartRecords whole,
                                          const RecordGrid& grid,
                                          std::span<const std::size_t> parts) {
  const std::vector<std::size_t> live = live_definitions(header);
  std::set<std::size_t> branches;
  for (const auto& [group, tree] : top_down_trees(header)) {
    for (const TreeRow& row : tree.follow(whole)) branches.insert(row.definition);
    for (const std::size_t part : parts) {
      for (const TreeRow& row : tree.follow(grid[part])) branches.insert(row.definition);
    }
  }

  std::vector<std::size_t> columns;
  for (const ListedValue& each : listed_values(header, whole, live)) {
    if (each.label_of_several.empty()) columns.push_back(each.definition);
  }
  // A part can have a value although the total has none.
  const std::set<std::size_t> placed{columns.begin(), columns.end()};
  for (const std::size_t index : live) {
    if (!placed.contains(index) && amount_or_least(whole[index]) != 0) columns.push_back(index);
  }
  std::erase_if(columns, [&](std::size_t index) {
    return header.definitions[index].is_in_tree() && !branches.contains(index);
  });
  return columns;
}

std::vector<std::size_t> costliest_parts_first(const Header& header, const RecordSet& totals,
                                               const RecordGrid& grid) {
  std::vector<Number> costs(grid.size());
  for (const Dimension dimension : {Dimension::thread, Dimension::process}) {
    for (const ListedProcess& each : list_processes(header, totals, grid, dimension))
      costs[each.part] = each.cost;
  }
  // A part's key has a step for each region around it, and one for itself.
  using Step = std::tuple<bool, Dimension, Number, std::size_t>;
  std::vector<std::vector<Step>> keys(grid.size());
  std::vector<Step> outer;
  for (std::size_t index = 1; index < grid.size(); ++index) {
    const Part& part = totals.parts[index];
    const bool in_region = !part.region.empty();
    if (in_region || dimension_info(part).origin == Origin::merge)
      costs[index] = amount_or_least(grid[index][0]);
    const bool is_region = part.dimension == Dimension::none;
    const std::size_t depth = in_region ? region_names(part.region).size() : 0;
    outer.resize(is_region && in_region ? depth - 1 : depth);
    keys[index] = outer;
    keys[index].emplace_back(is_region, part.dimension, -costs[index], index);
    if (is_region) outer = keys[index];
  }
  std::vector<std::size_t> parts(grid.size());
  std::iota(parts.begin(), parts.end(), 0);
  std::ranges::sort(
      parts, {}, [&](std::size_t index) -> const auto& { return keys[index]; });
  return parts;
}

}  // namespace pm
