// pm/result.h, over what pm-stat --from reads and the fields that it writes.
#include "pm/result.h"

#include "analysis/merge/input.h"
#include "base/text.h"
#include "os/no_cancellation.h"
#include "pm/suggest.h"
#include "report/data/stat_fields.h"

namespace pm {
namespace {

using TakeRecord = std::function<void(const ResultRecord&)>;

ResultFields result_fields_of(const Fields& fields) {
  ResultFields present;
  for (const Field& field : fields) {
    const auto add = [&]<typename Type>(const Type& value) {
      if constexpr (!std::is_same_v<Type, Absent>) present.emplace(field.name, value);
    };
    const auto* whole = std::get_if<std::uint64_t>(&field.value);
    const bool fits = whole != nullptr && *whole <= INT64_MAX;
    std::visit(add, fits ? FieldValue{static_cast<std::int64_t>(*whole)} : field.value);
  }
  return present;
}

ResultRecord result_record_of(const Header& header, const RecordSet& set, const Record& record) {
  const Definition& definition = header.definitions[record.definition];
  const Value& value = record.value;
  ResultRecord result{.name = definition.name,
                      .group = definition.group,
                      .unit = definition.unit,
                      .fields = result_fields_of(record_fields(header, set, record))};
  for (const std::string& name : std::get<std::vector<std::string>>(result.fields.at("by")))
    result.coordinates.emplace(name, result.fields.at(name));
  if (value.available()) {
    result.status = value.status == Status::estimated ? PM_ESTIMATED : PM_COUNTED;
    result.number = static_cast<double>(value.number);
    result.coverage = value.coverage;
  } else {
    result.reason = value.problem->text();
  }
  return result;
}

class RecordVisitor final : public Sink {
 public:
  explicit RecordVisitor(const TakeRecord& take) : take_{take} {}

  void begin(const Header& header) override { header_ = &header; }
  void interval(const RecordSet& set) override { visit(set); }
  void end(const RecordSet& totals, const Outcome& outcome) override {
    for_each_further_record_set(*header_, outcome, [this](const RecordSet& set) { visit(set); });
    visit(totals);
  }

 private:
  void visit(const RecordSet& set) const {
    for (const Record& record : set.records) take_(result_record_of(*header_, set, record));
  }

  const TakeRecord& take_;
  const Header* header_ = nullptr;
};

}  // namespace

struct Result::Saved {
  Saved(const std::vector<std::string>& paths, bool merged)
      : input{paths, Dimension::none, merged, false} {}

  SavedInput input;
};

Result Result::load(const std::string& path) {
  const NoCancellation no_cancellation;
  return Result{std::make_shared<Saved>(std::vector{path}, false)};
}

Result Result::merge(const std::vector<std::string>& paths) {
  const NoCancellation no_cancellation;
  if (paths.empty()) throw UsageError{"there is no file to merge", "give the ranks' own files"};
  return Result{std::make_shared<Saved>(with_patterns_expanded(paths), true)};
}

Result::Result(std::shared_ptr<const Saved> saved) : saved_{std::move(saved)} {
  const Header& header = saved_->input.whole().header;
  const Outcome& outcome = saved_->input.whole().outcome;
  command = header.command;
  if (outcome.exit_code_known) exit_code = outcome.exit_code;
  machine = result_fields_of(machine_fields(header.machine));
  if (header.rank) rank = header.rank->number;
  if (header.interval) interval_s = to_seconds(*header.interval);
  runs = outcome.runs.size();
  complete = !outcome.cut_off && saved_->input.faults().empty();
  notes = texts_of(outcome.notes);
}

const Result::Saved& Result::saved() const {
  if (!saved_) throw UsageError{"the result has been moved from"};
  return *saved_;
}

std::vector<ResultRecord> Result::totals() const {
  const WholeResult& whole = saved().input.whole();
  std::vector<ResultRecord> records;
  for (const Record& record : whole.totals.records) {
    if (record.part == 0) records.push_back(result_record_of(whole.header, whole.totals, record));
  }
  return records;
}

ResultRecord Result::total(const std::string& name) const {
  const WholeResult& whole = saved().input.whole();
  const auto definition = find_definition(whole.header.definitions, name);
  if (!definition) {
    std::vector<std::string> names;
    for (const Definition& each : whole.header.definitions) names.push_back(each.name);
    throw UsageError{fmt::format("the result has nothing named '{}'", name),
                     did_you_mean(name, names, "totals() gives all that it has")};
  }
  const Record* record = whole.totals.total_of(*definition);
  const Record missing{*definition, 0, unavailable({"the saved result has no total of it"})};
  return result_record_of(whole.header, whole.totals, record != nullptr ? *record : missing);
}

void Result::for_each_record(const TakeRecord& take) const {
  RecordVisitor visitor{take};
  saved().input.replay(visitor);
}

}  // namespace pm
