// Each row of the table of dimensions is enough for the writers and the reader.
#include <doctest/doctest.h>

#include <algorithm>
#include <span>

#include "counting/tally_table.h"
#include "model/job.h"
#include "report/table/text.h"
#include "support/saved_text.h"

namespace pm {
namespace {

// One value, split along the dimension.
class SplitMeasurement {
 public:
  explicit SplitMeasurement(const DimensionInfo& info) : info_{info} {
    if (info.offered_by_per()) header_.split = info.dimension;
    if (info.dimension == Dimension::time) header_.interval = interval_.length;
    if (info.has_parts()) part = {info.dimension, 41};
    if (info.origin == Origin::regions) part.region = "41";
    fields[info.field] = info.dimension == Dimension::time ? "41.5" : "41";
    for (const PartLabel& label : info.labels)
      std::visit([&](auto member) { fields[label.field] = fill(part.*member); }, label.member);
  }

  void operator()(Sink& sink) const {
    const Record value{1, part.is_all() ? 0U : 1U, counted(777)};
    RecordSet totals{.parts = {Part{}}, .records = {{0, 0, counted(1)}, {1, 0, counted(999)}}};
    Outcome outcome;
    sink.begin(header_);
    if (!part.is_all()) {
      totals.parts.push_back(part);
      totals.records.push_back(value);
      // A table leaves out the values of a single GPU, which are the totals.
      if (info_.has_parts()) {
        totals.parts.push_back({info_.dimension, 42});
        totals.records.push_back({1, 2, counted(222)});
      }
    } else if (info_.dimension == Dimension::time) {
      sink.interval({interval_, {Part{}}, {value}});
    } else if (info_.dimension == Dimension::run) {
      outcome.runs = {{.parts = {Part{}}, .records = {value}, .run = 41},
                      {.parts = {Part{}}, .records = {value}, .run = 42}};
    } else {
      const auto job = std::make_shared<Job>();
      const auto rank = info_.dimension == Dimension::rank ? std::optional{41} : std::nullopt;
      job->store.add({.run = job->enter({rank, "41"})}, value);
      outcome.job = job;
    }
    sink.end(totals, outcome);
  }

  Part part;
  // The text of the id and of each label, by field.
  std::map<std::string, std::string> fields;

 private:
  std::string fill(std::optional<int>& label) { return std::to_string(label.emplace(++next_)); }
  std::string fill(std::optional<double>& label) {
    return fmt::format("{}", label.emplace(++next_ + 0.5));
  }
  std::string fill(std::string& label) { return label = fmt::format("label{}", ++next_); }

  const DimensionInfo& info_;
  Header header_{.command = {"app"},
                 .definitions = {{.name = "elapsed", .unit = "s", .aggregate = Aggregate::max},
                                 {.name = "things", .is_count = true}},
                 .shown = {1}};
  Interval interval_{Duration{41'500'000'000}, Duration{500'000'000}};
  int next_ = 50;
};

// The cells of the first row that has the value 777, by column.
std::map<std::string, std::string> split_row(const std::string& csv) {
  const auto lines = split(csv, '\n');
  const auto row = std::ranges::find_if(lines, [](auto line) { return contains(line, ",777,"); });
  REQUIRE(row != lines.end());
  const auto columns = split(trim(lines[0]), ',');
  const auto cells = split(trim(*row), ',');
  REQUIRE(cells.size() == columns.size());
  std::map<std::string, std::string> found;
  for (std::size_t i = 0; i < cells.size(); ++i) CHECK(found.emplace(columns[i], cells[i]).second);
  return found;
}

constexpr auto real_dimensions = std::span{dimensions}.subspan(1);

TEST_CASE("each dimension has the row of its number, and the words that reports need") {
  for (const DimensionInfo& info : dimensions) {
    CAPTURE(std::string{info.name});
    CHECK(&dimension_info(info.dimension) == &info);
    const bool has_section =
        info.has_parts() && !info.is_hardware && info.origin != Origin::counters;
    if (has_section || !info.same_in_every_run) CHECK((*info.plural != 0 && *info.heading != 0));
    if (info.has_parts() || info.offered_by_per()) CHECK(*info.caption != 0);
  }
}

TEST_CASE("each dimension and its labels are in CSV, and survive JSON and JSON Lines") {
  for (const DimensionInfo& info : real_dimensions) {
    CAPTURE(std::string{info.name});
    const SplitMeasurement measurement{info};
    const std::string csv = written_text(Format::csv, measurement);
    auto row = split_row(csv);
    CHECK(row["by"] == info.field);
    for (const auto& field : measurement.fields) CHECK(row[field.first] == field.second);
    for (const Format format : {Format::json, Format::jsonl}) {
      const std::string text = written_text(format, measurement);
      CHECK(converted_text(text, Format::csv) == csv);
      CHECK(converted_text(text, format) == text);
      CHECK((read_saved_text(text).whole().totals.parts.at(measurement.part.is_all() ? 0 : 1) ==
             measurement.part));
    }
  }
}

TEST_CASE("each dimension shows in the table, in HTML and in Prometheus") {
  for (const DimensionInfo& info : real_dimensions) {
    CAPTURE(std::string{info.name});
    const SplitMeasurement measurement{info};
    const std::string caption = info.has_parts() ? part_label(measurement.part) : "41";
    const std::string html = written_text(Format::html, measurement);
    CHECK(contains(html, ">777</data>"));
    CHECK(contains(html.substr(html.find("<main>")), caption));
    for (const PartLabel& label : info.labels) {
      if (info.has_parts() && !std::holds_alternative<std::string Part::*>(label.member))
        CHECK(contains(html, label.field + (" " + measurement.fields.at(label.field))));
    }
    // Of runs, the table and Prometheus have only the means; Prometheus sums intervals too.
    if (info.dimension == Dimension::run) continue;
    const std::string table = written_text(Format::table, measurement);
    CHECK(contains(table, "777"));
    // The table of processes has the parts of a caption in columns.
    for (const auto word : info.dimension == Dimension::process
                               ? words(caption)
                               : std::vector<std::string_view>{caption})
      CHECK(contains(table, word));
    if (info.dimension == Dimension::time) continue;
    const std::string series = written_text(Format::prometheus, measurement);
    CHECK(contains(series, fmt::format("\npm_per_{}_things_total{{", info.name)));
    for (const auto& field : measurement.fields) {
      const std::string label = field.first == "command" ? "program" : field.first;
      CHECK(contains(series, fmt::format("{}=\"{}\"", label, field.second)));
    }
  }
}

TEST_CASE("every dimension of --per gives an observation a part of its own kind") {
  const Topology topology{.threads = {{.cpu = 0}}};
  const Place place{.cpu = 0, .thread = Thread{7, 7, "main"}};
  int offered = 0;
  for (const DimensionInfo& info : dimensions) {
    if (info.origin != Origin::per_flag) continue;
    ++offered;
    const auto part = partition_by(info.dimension, &topology)(place, Scope::target);
    CHECK(part.value_or(Part{}).dimension == info.dimension);
  }
  CHECK(offered >= 5);
}

}  // namespace
}  // namespace pm
