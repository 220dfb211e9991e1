#include <doctest/doctest.h>

#include <random>

#include "analysis/gates/baseline.h"
#include "analysis/repeats/run_set.h"
#include "support/parser_feeds.h"

namespace pm {
namespace {

constexpr Warning out_of_range{"outside 0 to 100 %", Warning::Code::out_of_range};

Header made_up_header() {
  using Kind = Definition::Kind;
  return {.command = {"app", "a \"b\"\n"},
          .machine = {"host", "CPU", "zen4", "6.12"},
          .split = Dimension::thread,
          .definitions = {{.name = "elapsed", .unit = "s", .aggregate = Aggregate::max},
                          {.name = "twice", .user_only = true, .is_count = true},
                          {.name = "twice", .user_only = true, .is_count = true},
                          {.name = "hidden", .caveat = "Mind this.", .is_count = true},
                          {.name = "ipc",
                           .kind = Kind::metric,
                           .formula = "twice / time",
                           .operands = {1},
                           .beside = 1},
                          {.name = "part",
                           .kind = Kind::metric,
                           .unit = "share",
                           .group = "G",
                           .formula = "hidden / n",
                           .operands = {3},
                           .constants = {{"n", 2}}}},
          .shown = {1, 2, 4, 5},
          .group_summaries = {{"G", "A group"}}};
}

Value made_up_value(std::mt19937_64& random, bool whole) {
  const Number number = whole ? static_cast<Number>(random() >> random() % 64)
                              : static_cast<double>(random() % 100'000) / 7;
  if (random() % 8 == 0) return unavailable({"a cause; in two parts", "a remedy; also"});
  return random() % 4 == 0 ? Value{Status::estimated, number, 0.3} : counted(number);
}

RecordSet made_up_record_set(const Header& header, std::mt19937_64& random,
                             std::optional<Interval> interval) {
  RecordSet record_set{interval,
                       {{},
                        {.dimension = Dimension::thread, .id = 7, .pid = 7, .name = "main"},
                        {.dimension = Dimension::thread, .name = "others"}}};
  if (!interval) {
    record_set.parts.insert(
        record_set.parts.end(),
        {{.dimension = Dimension::worker, .id = 0},
         {.dimension = Dimension::codelet, .id = 2, .name = "gemm"},
         {.region = "a\\/b"},
         {.dimension = Dimension::thread, .id = 7, .region = "a\\/b", .pid = 7, .name = "main"},
         {.region = "a\\/b/c", .left_open = true}});
  }
  for (std::size_t part = 0; part < record_set.parts.size(); ++part) {
    for (std::size_t i = interval ? 1 : 0; i < header.definitions.size(); ++i) {
      if (header.definitions[i].name == "calls" && record_set.parts[part].region.empty()) continue;
      record_set.records.push_back({i, part, made_up_value(random, header.definitions[i].is_count),
                                    i == 5 && random() % 2 == 0 ? &out_of_range : nullptr});
    }
  }
  return record_set;
}

void add_late_definitions(Header& header) {
  header.definitions.push_back({.name = "calls", .is_count = true});
  header.shown.push_back(header.definitions.size());
  header.definitions.push_back({.name = "app::late", .is_count = true});
}

void play_timeline(Sink& sink, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  Header header = made_up_header();
  header.interval = Duration{1'000'000};
  sink.begin(header);
  for (int i = 1; i <= 2; ++i)
    sink.interval(
        made_up_record_set(header, random, Interval{i * Duration{1'000'003}, Duration{1'000'003}}));
  add_late_definitions(header);
  sink.end(made_up_record_set(header, random, {}), {127, {Note{"A note."}}, {{"G", "Bound."}}});
}

void play_repeats(Sink& sink, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  RunSet runs;
  WholeResult run{made_up_header()};
  for (int i = 0; i < 3; ++i) {
    if (i == 1) add_late_definitions(run.header);
    run.totals = made_up_record_set(run.header, random, {});
    runs.add(run);
  }
  WholeResult result = runs.summary();
  apply_baseline(run, "old.json", result);
  result.outcome.checks = {{"a > 1", counted(1), "a = 2"},
                           {"b > 1", unavailable({"no b", "get b"})}};
  sink.begin(result.header);
  sink.end(result.totals, result.outcome);
}

}  // namespace

TEST_CASE("every format from a saved result is what the measurement would have written") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto play = [&](Sink& sink) {
      (seed % 2 == 0 ? play_timeline : play_repeats)(sink, seed);
    };
    for (const Format saved : {Format::json, Format::jsonl}) {
      const std::string text = written_text(saved, play);
      for (const Format format : {Format::table, Format::csv, Format::json, Format::jsonl})
        CHECK(converted_text(text, format) == written_text(format, play));
    }
  }
}

TEST_CASE("a timeline that is cut anywhere after its header is read, and nothing is made up") {
  for (const Format format : {Format::json, Format::jsonl}) {
    const std::string text = written_text(format, [](Sink& sink) { play_timeline(sink, 1); });
    const std::string all_rows = converted_text(text, Format::csv);
    const std::size_t exit_code_at = text.find("\"exit_code\"");
    for (std::size_t size = text.find("\"by\"");
         size<text.size() - 1; size += size + 99> exit_code_at && size < exit_code_at + 20 ? 1
                                                                                           : 97) {
      const std::string cut = text.substr(0, size) + (size % 3 == 0 ? "\n" : "");
      const SavedResult saved = read_saved_text(cut);
      const Outcome& outcome = saved.whole().outcome;
      CHECK(outcome.cut_off);
      CHECK((!outcome.exit_code_known || outcome.exit_code == 127));
      const std::string rows = written_text(Format::csv, [&](Sink& sink) { saved.replay(sink); });
      CHECK(all_rows.starts_with(rows));
      const std::string whole_records = cut.substr(0, cut.rfind('}'));
      CHECK(std::ranges::count(rows, '\n') - 1 ==
            static_cast<std::ptrdiff_t>(whole_records.size() -
                                        replaced(whole_records, "\"by\"", "\"by").size()));
      CHECK(contains(written_text(Format::table, [&](Sink& sink) { saved.replay(sink); }),
                     "cut off"));
    }
  }
}

TEST_CASE("a damaged result is refused, or else can be written in every format") {
  std::mt19937 random{3};
  const std::string whole = written_text(Format::json, [](Sink& sink) { play_timeline(sink, 2); });
  const std::string_view bytes = "0123456789-.e\"\\,:[]{}/xn";
  int refused = 0;
  for (int i = 0; i < 100; ++i) {
    std::string text = whole;
    text[random() % text.size()] = bytes[random() % bytes.size()];
    refused += feed_parser("result", text) ? 0 : 1;
  }
  CHECK((refused > 20 && refused < 100));
}

TEST_CASE("means over runs that differ") {
  const Header header{.definitions = {{.name = "elapsed"}, {.name = "n", .is_count = true}},
                      .shown = {1}};
  const Header reordered{.definitions = {{.name = "elapsed"}, {.name = "new"}, {.name = "n"}},
                         .shown = {1, 2}};
  RunSet runs;
  runs.add(
      {header,
       {.parts = {{}, {.region = "a"}, {.region = "b"}},
        .records = {
            {0, 0, counted(1)}, {1, 0, counted(10)}, {1, 1, counted(4)}, {1, 2, counted(6)}}}});
  runs.add({reordered,
            {.parts = {{}, {.region = "a"}, {.region = "a/c"}},
             .records = {{0, 0, unavailable({"no"})},
                         {2, 0, {Status::estimated, 20, 0.5}},
                         {2, 1, counted(2)},
                         {2, 2, counted(2)}}}});
  const WholeResult result = runs.summary();
  CHECK(result.header.shown == std::vector<std::size_t>{1, 2});
  std::vector<std::string> means;
  for (const Record& record : result.totals.records) {
    means.push_back(fmt::format("{}:{} {} {} {}", result.totals.parts[record.part].region,
                                result.header.definitions[record.definition].name,
                                static_cast<double>(record.value.number), record.value.coverage,
                                record.spread->runs));
  }
  CHECK(join(means, ", ") == ":elapsed 1 0.5 1, :n 15 0.75 2, a:n 3 1 2, a/c:n 1 1 2, b:n 3 1 2");
}

}  // namespace pm
