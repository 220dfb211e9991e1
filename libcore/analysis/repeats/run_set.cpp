#include "analysis/repeats/run_set.h"

#include <algorithm>
#include <utility>

#include "analysis/statistics/statistics.h"
#include "base/text.h"

namespace pm {
namespace {

// The parts whose ids mean nothing in another run, such as threads. Their names are by id, which
// is their order of creation.
using TransientNames = std::map<std::tuple<Dimension, std::optional<double>, int>, std::string>;

TransientNames transient_names(const RecordSet& run) {
  TransientNames names;
  for (const Part& part : run.parts) {
    if (part.id && !dimension_info(part).same_in_every_run)
      names.try_emplace({part.dimension, part.started_s, *part.id}, part.name);
  }
  return names;
}

bool have_like_parts(const std::vector<RecordSet>& runs) {
  const auto first = transient_names(runs[0]);
  return std::ranges::all_of(runs, [&](const RecordSet& run) {
    return std::ranges::equal(first, transient_names(run),
                              [](const auto& a, const auto& b) { return a.second == b.second; });
  });
}

void drop_transient_labels(Part& part) {
  for (const Dimension dimension : {Dimension::region, part.dimension}) {
    for (const PartLabel& label : dimension_info(dimension).labels) {
      if (!label.same_in_every_run)
        std::visit([&](auto member) { part.*member = {}; }, label.member);
    }
  }
}

class RunAverager {
 public:
  RunAverager(const Header& header, const std::vector<RecordSet>& runs)
      : header_{header}, runs_{runs} {}

  RecordSet means(Notes& notes) {
    const bool like_parts = have_like_parts(runs_);
    for (const RecordSet& run : runs_) gather(run, like_parts);
    for (const auto& [place, records] : records_) means_.records.push_back(mean_of(place, records));
    arrange_parts(means_);
    std::ranges::stable_sort(means_.records, {}, &Record::part);

    if (transient_ != nullptr && !like_parts) {
      notes.emplace_back(fmt::format(
          "The runs had different {}, so these have no means. CSV and JSON have each run's.",
          transient_->plural));
    } else if (transient_ != nullptr && runs_.size() > 1) {
      notes.emplace_back(fmt::format("{} are matched between runs by their order of creation.",
                                     transient_->heading));
    }
    return std::move(means_);
  }

 private:
  // A part of the means, and a definition.
  using Place = std::pair<std::size_t, std::size_t>;

  void gather(const RecordSet& run, bool like_parts) {
    TransientNames names = transient_names(run);
    if (!names.empty()) transient_ = &dimension_info(std::get<Dimension>(names.begin()->first));
    std::size_t ordinal = 0;
    for (auto& [id, name] : names) name = fmt::format("#{} {}", ++ordinal, name);

    std::vector<std::optional<std::size_t>> positions;
    for (Part part : run.parts) {
      auto& position = positions.emplace_back();
      const bool is_transient = !dimension_info(part).same_in_every_run;
      if (is_transient && !like_parts) continue;
      if (is_transient && part.id && runs_.size() > 1)
        part.name =
            names.at({part.dimension, part.started_s, *std::exchange(part.id, std::nullopt)});
      if (runs_.size() > 1) drop_transient_labels(part);
      const auto [entry, added] = parts_.try_emplace(key_of(part), means_.parts.size());
      if (added) means_.parts.push_back(part);
      position = entry->second;
      means_.parts[*position].left_open |= part.left_open;
      ++runs_with_part_[*position];
    }
    for (const Record& record : run.records) {
      if (const auto part = positions[record.part])
        records_[{*part, record.definition}].push_back(&record);
    }
  }

  Record mean_of(const Place& place, const std::vector<const Record*>& records) {
    const auto [part, definition] = place;
    Record mean{definition, part, records[0]->value};
    std::vector<Number> numbers;
    double coverage = 0;
    bool estimated = false;
    for (const Record* record : records) {
      if (!record->value.available()) continue;
      numbers.push_back(record->value.number);
      coverage += record->value.coverage;
      estimated = estimated || record->value.status == Status::estimated;
      if (record->warning != nullptr) mean.warning = record->warning;
    }
    if (numbers.empty()) return mean;
    // Nothing happens in a region that a run does not enter.
    if (!means_.parts[part].region.empty() &&
        header_.definitions[definition].kind == Definition::Kind::total) {
      const std::size_t absences = runs_.size() - runs_with_part_[part];
      numbers.resize(numbers.size() + absences);
      coverage += static_cast<double>(absences);
    }
    mean.value = counted(as_it_is_saved(moments_of(numbers).mean));
    if (estimated || numbers.size() < runs_.size()) {
      mean.value.status = Status::estimated;
      mean.value.coverage = coverage / static_cast<double>(runs_.size());
    }
    mean.spread = std::make_shared<const Spread>(spread_of(numbers));
    return mean;
  }

  const Header& header_;
  const std::vector<RecordSet>& runs_;
  RecordSet means_;
  // The dimension of the transient parts, if any run has one.
  const DimensionInfo* transient_ = nullptr;
  std::map<PartKey, std::size_t> parts_;
  std::map<std::size_t, std::size_t> runs_with_part_;
  std::map<Place, std::vector<const Record*>> records_;
};

// Looks only at elapsed and at large counts; other values vary too much to be worth a note.
void note_outliers(const Header& header, const std::vector<RecordSet>& runs, Notes& notes) {
  constexpr Number least_count = 100;
  constexpr std::size_t most_named = 5;
  std::map<std::size_t, std::pair<std::vector<Number>, std::vector<std::size_t>>> series;
  for (const RecordSet& run : runs) {
    for (const Record& record : run.records) {
      const Definition& definition = header.definitions[record.definition];
      const bool watched = record.definition == 0 ||
                           (definition.is_count && definition.kind == Definition::Kind::total);
      if (record.part != 0 || !watched || !record.value.available()) continue;
      series[record.definition].first.push_back(record.value.number);
      series[record.definition].second.push_back(*run.run);
    }
  }
  std::vector<std::string> found;
  for (const auto& [definition, values] : series) {
    std::vector<std::string> numbers;
    for (const std::size_t index : outliers_in(values.first, definition == 0 ? 0 : least_count))
      numbers.push_back(std::to_string(values.second[index]));
    if (numbers.empty() || found.size() == most_named) continue;
    found.push_back(fmt::format(
        "{} in {}", header.definitions[definition].name,
        numbers.size() > most_named
            ? fmt::format("{} runs", numbers.size())
            : fmt::format("{} {}", numbers.size() == 1 ? "run" : "runs", join(numbers, ", "))));
  }
  if (found.empty()) return;
  notes.emplace_back(fmt::format(
      "The means include outliers: {}. Cold caches can cause them, which --warmup helps with, and "
      "so can other work on the machine.",
      join(found, "; ")));
}

}  // namespace

void RunSet::add(const WholeResult& run) {
  const auto positions = names_.add(run.header);
  const RecordSet where{.run = ++size_};
  for (Record record : run.totals.records) {
    record.definition = positions[record.definition];
    record.part = store_.intern(run.totals.parts[record.part]);
    store_.add(where, record);
  }
  for (const auto& note : run.outcome.notes) {
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
  }
  if (run.outcome.main_cost) main_costs_.push_back(*run.outcome.main_cost);
  for (const Verdict& verdict : run.outcome.verdicts) {
    auto same = std::ranges::find_if(verdicts_, [&](const auto& entry) {
      return entry.first.group == verdict.group && entry.first.text == verdict.text;
    });
    if (same == verdicts_.end()) same = verdicts_.emplace(same, verdict, 0);
    ++same->second;
  }
}

WholeResult RunSet::summary() const {
  WholeResult result{.header = names_.header, .outcome = {.notes = notes_}};
  Outcome& outcome = result.outcome;
  store_.for_each({}, [&](RecordSet&& run) { outcome.runs.push_back(std::move(run)); });
  result.totals = RunAverager{names_.header, outcome.runs}.means(outcome.notes);
  note_outliers(names_.header, outcome.runs, outcome.notes);
  // The last run's words stand for all, if most had the same cause.
  for (const MainCost& cost : main_costs_) {
    const auto count = std::ranges::count(main_costs_, cost.cause, &MainCost::cause);
    if (2 * static_cast<std::size_t>(count) > size_) outcome.main_cost = cost;
  }
  for (auto [verdict, count] : verdicts_) {
    if (count < size_) verdict.text += fmt::format(" (in {} of {} runs)", count, size_);
    if (2 * count > size_) outcome.verdicts.push_back(verdict);
  }
  return result;
}

}  // namespace pm
