// A measurement as CSV, as one JSON document, or as JSON Lines.
#include <set>
#include <utility>

#include "analysis/roofline/bounds.h"
#include "base/text.h"
#include "model/job.h"
#include "report/data/json.h"
#include "report/data/stat_fields.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

template <typename Names, typename Enum>
std::string word_for(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

Json definition_json(const Header& header, const Definition& definition) {
  const bool metric = definition.kind == Definition::Kind::metric;
  Json json = json_object({
      {"name", definition.name},
      {"group", unless_empty(definition.group)},
      {"kind", word_for(kind_names, definition.kind)},
      {"aggregate", metric ? "recompute" : word_for(aggregate_names, definition.aggregate)},
      {"over_devices", definition.over_devices
                           ? FieldValue{word_for(aggregate_names, *definition.over_devices)}
                           : FieldValue{}},
      {"unit", unless_empty(definition.unit)},
      {"source", unless_empty(definition.source.text)},
      {"formula", unless_empty(definition.formula)},
      {"scope", word_for(scope_names, definition.scope)},
      {"user_only", definition.user_only},
      {"simulated", only_if(definition.simulated)},
      {"pass",
       definition.pass == 0 ? FieldValue{} : FieldValue{std::uint64_t{definition.pass + 1}}},
      {"help", unless_empty(definition.help)},
      {"caveat", unless_empty(definition.caveat)},
      {"is_count", definition.is_count},
      {"never_available", only_if(definition.never_available)},
      {"total_only", only_if(definition.total_only)},
      {"beside",
       definition.beside ? FieldValue{header.definitions[*definition.beside].name} : FieldValue{}},
      {"parent", unless_empty(definition.parent)},
      {"threshold", unless_empty(definition.threshold)},
  });
  for (const auto& [name, value] : definition.constants) json["constants"][name] = value;
  return json;
}

// The members `definitions` and `shown`, with a prefix to their keys.
Json names_json(const Header& header, const std::string& prefix = {}) {
  Json definitions = Json::array();
  std::set<std::pair<std::string, std::string>> defined;
  for (const Definition& definition : header.definitions) {
    if (defined.emplace(definition.group, definition.name).second)
      definitions.push_back(definition_json(header, definition));
  }
  Json shown = Json::array();
  for (const std::size_t index : header.shown) {
    const Definition& definition = header.definitions[index];
    shown.push_back(
        json_object({{"name", definition.name}, {"group", unless_empty(definition.group)}}));
  }
  return {{prefix + "definitions", std::move(definitions)}, {prefix + "shown", std::move(shown)}};
}

Json job_json(std::optional<int> ranks, const std::string& job, const std::string& step) {
  return json_object({{"ranks", ranks ? FieldValue{std::int64_t{*ranks}} : nullptr},
                      {"job", unless_empty(job)},
                      {"step", unless_empty(step)}});
}

Json rank_coverage_json(const RankCoverage& job) {
  Json json = job_json(job.ranks, job.job, job.step);
  json["merged"] = json_object({{"ranks", std::uint64_t{job.merged_ranks}},
                                {"hosts", std::uint64_t{job.hosts}},
                                {"missing_ranks", job.missing_ranks},
                                {"duplicate_ranks", job.duplicate_ranks},
                                {"damaged_files", job.damaged_files},
                                {"warning", unless_empty(job.warning)}});
  return json;
}

Json header_json(const Header& header, const std::string& names_prefix = {}) {
  Json json = json_object({{"schema", std::string{"pm.stat/1"}}, {"command", header.command}});
  if (const auto& rank = header.rank) {
    json["rank"] = rank->number;
    json.update(job_json(rank->count, rank->job, rank->step));
    if (rank->started_s) json["started_s"] = *rank->started_s;
  }
  json["machine"] = json_object(machine_fields(header.machine));
  json["target"] =
      json_object({{"kind", word_for(target_names, header.target)},
                   {"pid", header.pid == 0 ? FieldValue{} : FieldValue{std::int64_t{header.pid}}},
                   {"cpus", unless_empty(format_cpu_list(header.cpus))},
                   {"cgroup", unless_empty(header.cgroup)},
                   {"sockets", unless_empty(format_cpu_list(header.sockets))}});
  if (!header.pids.empty()) json["target"]["pids"] = header.pids;
  if (header.tree) json["target"]["tree"] = true;
  if (header.split != Dimension::none) json["split"] = name_of(header.split);
  if (header.interval) json["interval_s"] = to_seconds(*header.interval);
  for (const auto& [name, summary] : header.group_summaries)
    json["groups"].push_back(json_object({{"name", name}, {"summary", summary}}));
  json.update(names_json(header, names_prefix));
  return json;
}

Json outcome_json(const Outcome& outcome) {
  const auto unless_zero = [](std::uint64_t count) { return count == 0 ? FieldValue{} : count; };
  Json json = json_object(
      {{"exit_code",
        outcome.exit_code_known ? FieldValue{std::int64_t{outcome.exit_code}} : nullptr},
       {"cut_off", only_if(outcome.cut_off)},
       {"runs", unless_zero(outcome.runs.size())},
       {"warmup", unless_zero(outcome.warmup_runs)},
       {"baseline", unless_empty(outcome.baseline)},
       {"notes", texts_of(outcome.notes)}});
  if (outcome.job) json.update(rank_coverage_json(outcome.job->rank_coverage));
  for (const Verdict& verdict : outcome.verdicts) {
    json["verdicts"].push_back(json_object({{"group", verdict.group}, {"text", verdict.text}}));
  }
  if (const auto& cost = outcome.main_cost) {
    json["verdict"] =
        json_object({{"cause", cost->cause}, {"text", cost->text}, {"next", cost->next}});
  }
  for (const Check& check : outcome.checks)
    json["conditions"].push_back(json_object(check_fields(check)));
  return json;
}

Json roofline_point_json(const RooflinePoint& point, const Part& part, const ThreadCeilings& each) {
  const auto bound = bound_of(point, each.ceilings);
  const auto number = [](const std::optional<Value>& value) {
    return value ? FieldValue{static_cast<double>(value->number)} : nullptr;
  };
  return json_object(
      {{"region", unless_empty(part.region)},
       {"threads", point.threads ? FieldValue{std::int64_t{*point.threads}} : nullptr},
       {"precision", point.precision},
       {"rate", number(point.rate)},
       {"intensity", number(point.intensity)},
       {"status",
        word_for(status_names, point.is_estimate() ? Status::estimated : Status::counted)},
       {"stated", only_if(point.is_stated)},
       {"ceiling", bound ? FieldValue{bound->ceiling.name} : nullptr},
       {"ceiling_value", bound ? FieldValue{*bound->ceiling.value} : nullptr},
       {"ceiling_threads", std::int64_t{each.threads}},
       {"interpolated", only_if(each.is_interpolated)},
       {"disturbed", only_if(bound && bound->ceiling.disturbed)},
       {"share", bound ? FieldValue{static_cast<double>(bound->share)} : nullptr}});
}

// The formats that list every record: those of intervals, runs, ranks and hosts, then the totals.
class RecordWriter : public Sink {
 public:
  RecordWriter(Output& output, const SavedCeilings* ceilings)
      : output_{output}, ceilings_{ceilings} {}

  void interval(const RecordSet& record_set) final {
    write_records(record_set);
    output_.flush();
  }

 protected:
  virtual std::string text_of(Fields record) = 0;

  void write_records(const RecordSet& record_set) {
    for (const Record& record : record_set.records)
      output_.write(text_of(record_fields(*header_, record_set, record)));
  }

  void write_runs_and_ranks(const Outcome& outcome) {
    for_each_further_record_set(*header_, outcome,
                                [this](const RecordSet& record_set) { write_records(record_set); });
  }

  void add_roofline(Json& ending, const RecordSet& totals) const {
    if (ceilings_ == nullptr) return;
    Json& list = ending["roofline"] = Json::array();
    const RooflinePoints found = find_roofline_points(*header_, totals, RecordGrid{totals});
    for (const RooflinePoint& point : found.points) {
      for (const ThreadCeilings& each : ceilings_for(*ceilings_, point.threads))
        list.push_back(roofline_point_json(point, totals.parts[point.part], each));
    }
  }

  Output& output_;
  const SavedCeilings* ceilings_;
  const Header* header_ = nullptr;
};

class CsvWriter final : public RecordWriter {
 public:
  using RecordWriter::RecordWriter;

  void begin(const Header& header) override {
    header_ = &header;
    output_.write(csv_header(record_fields(header, RecordSet{.parts = {Part{}}}, Record{})));
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    write_runs_and_ranks(outcome);
    interval(totals);
  }

 private:
  std::string text_of(Fields record) override { return csv_line(record); }
};

// The values are streamed into the document, so what only the end knows comes after them. For a
// timeline that includes the definitions; their initial state keeps a cut-off file readable.
class JsonWriter final : public RecordWriter {
 public:
  using RecordWriter::RecordWriter;

  void begin(const Header& header) override {
    header_ = &header;
    if (header.interval) open_document("initial_");
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    if (!header_->interval) open_document("");
    write_runs_and_ranks(outcome);
    write_records(totals);
    Json ending = header_->interval ? names_json(*header_) : Json::object();
    ending.update(outcome_json(outcome));
    add_roofline(ending, totals);
    output_.write("\n  ],\n" + member_lines(ending) + "\n}\n");
    output_.flush();
  }

 private:
  // An object in a list gets a line of its own.
  static std::string member_lines(const Json& object) {
    std::vector<std::string> lines;
    for (const auto& [key, value] : object.items()) {
      std::vector<std::string> items;
      const bool spread_out = value.is_array() && !key.ends_with("shown");
      for (std::size_t i = 0; spread_out && i < value.size() && value[i].is_object(); ++i)
        items.push_back(json_text(value[i]));
      lines.push_back(fmt::format(
          "  \"{}\": {}", key,
          items.empty() ? json_text(value) : "[\n    " + join(items, ",\n    ") + "\n  ]"));
    }
    return join(lines, ",\n");
  }

  void open_document(const std::string& names_prefix) {
    output_.write("{\n" + member_lines(header_json(*header_, names_prefix)) + ",\n  \"values\": [");
  }

  std::string text_of(Fields record) override {
    // The document's header gives the rank and the host once.
    for (Field& field : record) {
      if (header_->rank && (field.name == "rank" || field.name == "host")) field.value = {};
    }
    return std::exchange(separator_, ",\n    ") + json_line(record);
  }

  const char* separator_ = "\n    ";
};

class JsonLinesWriter final : public RecordWriter {
 public:
  using RecordWriter::RecordWriter;

  void begin(const Header& header) override {
    header_ = &header;
    if (header.interval) write_header();
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    if (!header_->interval) write_header();
    write_runs_and_ranks(outcome);
    Json ending = outcome_json(outcome);
    add_roofline(ending, totals);
    add_late_names(ending);
    // The count lets a reader tell a complete file from one that was cut off.
    ending["totals"] = totals.records.size();
    write_line(ending);
    interval(totals);
  }

 private:
  std::string text_of(Fields record) override { return json_line(record) + "\n"; }

  void write_header() {
    first_line_ = header_json(*header_);
    write_line(first_line_);
    if (header_->interval) output_.flush();
  }

  void add_late_names(Json& ending) {
    Json names = names_json(*header_);
    const Json& early = first_line_["definitions"];
    const Json& all = names["definitions"];
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i >= early.size() || all[i] != early[i]) ending["definitions"].push_back(all[i]);
    }
    if (names["shown"] != first_line_["shown"]) ending["shown"] = names["shown"];
  }

  void write_line(const Json& json) { output_.write(json_text(json) + "\n"); }

  Json first_line_ = Json::object();
};

}  // namespace

std::unique_ptr<Sink> make_csv_writer(Output& output, const SavedCeilings* ceilings) {
  return std::make_unique<CsvWriter>(output, ceilings);
}
std::unique_ptr<Sink> make_json_writer(Output& output, const SavedCeilings* ceilings) {
  return std::make_unique<JsonWriter>(output, ceilings);
}
std::unique_ptr<Sink> make_jsonl_writer(Output& output, const SavedCeilings* ceilings) {
  return std::make_unique<JsonLinesWriter>(output, ceilings);
}

}  // namespace pm
