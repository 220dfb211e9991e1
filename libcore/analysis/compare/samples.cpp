#include "analysis/compare/samples.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "counting/records.h"
#include "model/copy_names.h"
#include "model/record_grid.h"

namespace pm {
namespace {

// The events and quantities that the metrics are made of, as far as they can be counted here.
void add_operands(const Header& header, std::vector<std::size_t>& wanted) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Definition& user = header.definitions[wanted[i]];
    if (user.is_count || is_alias(header, user)) continue;
    for (const std::size_t operand : user.operands) {
      const Definition& own = header.definitions[operand];
      const bool is_listed = std::ranges::count(wanted, operand) > 0;
      if (!is_listed && !own.never_available && !is_copy_name(own.name)) wanted.push_back(operand);
    }
  }
}

}  // namespace

void Samples::add(std::size_t variant, const WholeResult& result) {
  const Header& header = result.header;
  const RecordSet where{.run = ++runs_[variant]};
  machine = header.machine;
  const auto keys = keys_of(header.definitions);
  const RecordGrid grid{result.totals};
  const auto store = [&](std::size_t index, std::size_t part) {
    const Record* record = grid[part][index];
    if (record == nullptr) return;
    // A region of one thread is not compared with one of a whole process.
    const Part own{.region = result.totals.parts[part].region,
                   .whole_process = result.totals.parts[part].whole_process};
    const auto [entry, added] = positions_.try_emplace({keys[index], own}, subjects_.size());
    if (added) subjects_.push_back({header.definitions[index], own});
    const Value value = record->warning == nullptr
                            ? record->value
                            : unavailable({fmt::format("it is {}", record->warning->text)});
    stores_[variant].add(where, {entry->second, 0, value});
  };

  std::vector<std::size_t> wanted{0};
  wanted.insert(wanted.end(), header.shown.begin(), header.shown.end());
  for (const std::string& name : needed_names_) {
    const auto index = find_definition(header.definitions, name);
    if (index && std::ranges::count(wanted, *index) == 0) wanted.push_back(*index);
  }
  // A region has its calls too, but not the operands of its metrics.
  std::vector<std::size_t> of_regions = wanted;
  const auto calls = std::ranges::find_if(header.definitions, &Definition::is_call_count);
  of_regions.insert(of_regions.begin() + 1, calls - header.definitions.begin());
  add_operands(header, wanted);
  for (std::size_t part = 0; part < grid.size(); ++part) {
    if (part > 0 && result.totals.parts[part].region.empty()) continue;
    for (const std::size_t index : part == 0 ? wanted : of_regions) store(index, part);
  }
  for (const auto& note : result.outcome.notes) {
    if (std::ranges::count(notes, note) == 0) notes.emplace_back(note);
  }
}

// A region's values stand together, also those that only a later run had.
std::vector<std::size_t> Samples::order() const {
  std::map<Part, std::size_t> appeared{{Part{}, 0}};
  for (const Subject& subject : subjects_) appeared.try_emplace(subject.part, appeared.size());
  std::vector<std::size_t> order(subjects_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return appeared[subjects_[i].part]; });
  return order;
}

std::vector<Subject> Samples::subjects() const {
  std::vector<Subject> ordered;
  for (const std::size_t index : order()) ordered.push_back(subjects_[index]);
  return ordered;
}

std::vector<std::vector<Value>> Samples::values_of(std::size_t variant) const {
  std::vector values(subjects_.size(), std::vector(runs_[variant], missing));
  stores_[variant].for_each({}, [&](RecordSet&& run) {
    for (const Record& record : run.records) values[record.definition][*run.run - 1] = record.value;
  });
  std::vector<std::vector<Value>> ordered;
  for (const std::size_t index : order()) ordered.push_back(std::move(values[index]));
  return ordered;
}

}  // namespace pm
