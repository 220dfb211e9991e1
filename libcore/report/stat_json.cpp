// A measurement as one JSON document, or as JSON Lines.
#include <array>
#include <set>

#include "os/text.h"
#include "report/json.h"
#include "report/stat_fields.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

Json definition_json(const Definition& definition) {
  constexpr std::array kinds{"total", "level", "metric"};
  constexpr std::array aggregates{"sum", "max", "mean"};
  const bool metric = definition.kind == Definition::Kind::metric;
  Json json = json_object({
      {"name", definition.name},
      {"group", unless_empty(definition.group)},
      {"kind", std::string{kinds.at(static_cast<std::size_t>(definition.kind))}},
      {"aggregate",
       std::string{metric ? "recompute"
                          : aggregates.at(static_cast<std::size_t>(definition.aggregate))}},
      {"unit", unless_empty(definition.unit)},
      {"source", unless_empty(definition.source)},
      {"formula", unless_empty(definition.formula)},
      {"scope", std::string{name_of(definition.scope)}},
      {"user_only", definition.user_only},
      {"pass",
       definition.pass == 0 ? FieldValue{} : FieldValue{std::uint64_t{definition.pass + 1}}},
      {"help", unless_empty(definition.help)},
      {"caveat", unless_empty(definition.caveat)},
  });
  for (const auto& [name, value] : definition.constants) json["constants"][name] = value;
  return json;
}

Json target_json(const Header& header) {
  constexpr std::array kinds{"command", "process", "cpus", "cgroup"};
  return json_object(
      {{"kind", std::string{kinds.at(static_cast<std::size_t>(header.target))}},
       {"pid", header.pid == 0 ? FieldValue{} : FieldValue{std::int64_t{header.pid}}},
       {"cpus", unless_empty(format_cpu_list(header.cpus))},
       {"cgroup", unless_empty(header.cgroup)}});
}

Json header_json(const Header& header) {
  Json json = json_object({{"schema", std::string{"pm.stat/1"}}, {"command", header.command}});
  json["machine"] =
      json_object({{"host", header.machine.host},
                   {"cpu", text_or_null(header.machine.cpu)},
                   {"microarchitecture", text_or_null(header.machine.microarchitecture)},
                   {"kernel", header.machine.kernel}});
  json["target"] = target_json(header);
  std::set<std::pair<std::string, std::string>> defined;
  for (const Definition& definition : header.definitions) {
    if (defined.emplace(definition.group, definition.name).second)
      json["definitions"].push_back(definition_json(definition));
  }
  return json;
}

Json outcome_json(const Outcome& outcome) {
  Json json =
      json_object({{"exit_code", std::int64_t{outcome.exit_code}}, {"notes", outcome.notes}});
  for (const Verdict& verdict : outcome.verdicts) {
    json["verdicts"].push_back(json_object({{"group", verdict.group}, {"text", verdict.text}}));
  }
  return json;
}

// The values are streamed into the document, so what only the end knows comes after them.
class JsonWriter final : public Sink {
 public:
  explicit JsonWriter(Output& output) : output_{output} {}

  void begin(const Header& header) override {
    header_ = &header;
    output_.write("{\n" + join(member_lines(header_json(header)), ",\n") + ",\n  \"values\": [");
  }

  void interval(const Slice& slice) override {
    write_records(slice);
    output_.flush();
  }

  void end(const Slice& totals, const Outcome& outcome) override {
    write_records(totals);
    output_.write("\n  ],\n" + join(member_lines(outcome_json(outcome)), ",\n") + "\n}\n");
    output_.flush();
  }

 private:
  // An object in a list gets a line of its own.
  static std::vector<std::string> member_lines(const Json& object) {
    std::vector<std::string> lines;
    for (const auto& [key, value] : object.items()) {
      std::vector<std::string> items;
      for (std::size_t i = 0; value.is_array() && i < value.size() && value[i].is_object(); ++i)
        items.push_back(json_text(value[i]));
      lines.push_back(fmt::format(
          "  \"{}\": {}", key,
          items.empty() ? json_text(value) : "[\n    " + join(items, ",\n    ") + "\n  ]"));
    }
    return lines;
  }

  void write_records(const Slice& slice) {
    for (const Record& record : slice.records) {
      output_.write(std::exchange(separator_, ",\n    "));
      output_.write(json_text(json_object(record_fields(*header_, slice, record))));
    }
  }

  Output& output_;
  const Header* header_ = nullptr;
  std::string_view separator_ = "\n    ";
};

class JsonLinesWriter final : public Sink {
 public:
  explicit JsonLinesWriter(Output& output) : output_{output} {}

  void begin(const Header& header) override {
    header_ = &header;
    write_line(header_json(header));
    output_.flush();
  }

  void interval(const Slice& slice) override {
    for (const Record& record : slice.records)
      write_line(json_object(record_fields(*header_, slice, record)));
    output_.flush();
  }

  void end(const Slice& totals, const Outcome& outcome) override {
    Json ending = outcome_json(outcome);
    // So that a reader can tell a complete file from one that was cut off.
    ending["totals"] = totals.records.size();
    write_line(ending);
    interval(totals);
  }

 private:
  void write_line(const Json& json) { output_.write(json_text(json) + "\n"); }

  Output& output_;
  const Header* header_ = nullptr;
};

}  // namespace

std::unique_ptr<Sink> make_json_writer(Output& output) {
  return std::make_unique<JsonWriter>(output);
}
std::unique_ptr<Sink> make_jsonl_writer(Output& output) {
  return std::make_unique<JsonLinesWriter>(output);
}

}  // namespace pm
