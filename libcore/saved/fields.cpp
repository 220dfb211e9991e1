#include "saved/fields.h"

#include <algorithm>
#include <cfloat>

#include "base/text.h"
#include "model/wording.h"
#include "topology/topology.h"

namespace pm {
namespace {

constexpr std::size_t saved_region_limit_bytes = 65536;
constexpr std::ptrdiff_t saved_region_depth_limit = 512;

template <typename Enum>
Enum saved_word(const JsonValue& json, std::span<const char* const> words, Enum otherwise) {
  const auto index = json.as_word(words);
  return index ? static_cast<Enum>(*index) : otherwise;
}

std::optional<Duration> saved_duration(const JsonValue& json) {
  const auto seconds = json.as_number(0, 1e9);
  if (!seconds) return std::nullopt;
  return Duration{static_cast<std::int64_t>(*seconds * 1e9L + 0.5L)};  // NOLINT: never negative
}

std::optional<double> saved_width(const JsonValue& json) {
  const auto number = json.as_number(0, DBL_MAX);
  return number ? std::optional{static_cast<double>(*number)} : std::nullopt;
}

// `reason` holds the cause and the remedy.
Problem saved_problem(const JsonValue& json) {
  const std::string& reason = json["reason"].as_text();
  const std::string& remedy = json["remedy"].as_text();
  if (reason.empty()) return {"the saved result gives no reason", remedy};
  const ProblemCode code = wording::code_of(reason);
  if (remedy.empty() || !reason.ends_with("; " + remedy)) return {reason, remedy, code};
  return {reason.substr(0, reason.size() - remedy.size() - 2), remedy, code};
}

Notes saved_notes(const JsonValue& json) {
  Notes notes;
  for (const std::string& text : json.as_texts()) notes.emplace_back(text, wording::topic_of(text));
  return notes;
}

Value saved_value(const JsonValue& json, const JsonValue& number) {
  const auto coverage = json["coverage"].as_number(0, 1);
  const Status implied = !number                    ? Status::unavailable
                         : coverage.value_or(1) < 1 ? Status::estimated
                                                    : Status::counted;
  const Status status = saved_word(json["status"], status_names, implied);
  if (static_cast<bool>(number) == (status == Status::unavailable)) {
    throw JsonFault{json.line, number ? "an unavailable value has a number"
                                      : "a value that is not unavailable has no number"};
  }
  if (status == Status::unavailable) return unavailable(saved_problem(json));
  if (status == Status::counted) return counted(number.number);
  if (!coverage) throw JsonFault{json.line, "an estimated value has no \"coverage\""};
  return {status, number.number, static_cast<double>(*coverage)};
}

struct SavedSplits {
  bool run = false;
  bool time = false;
  bool region = false;
  Dimension split = Dimension::none;
  // None, rank or host.
  Dimension member = Dimension::none;
};

[[noreturn]] void refuse_splits(const std::vector<std::string>& by, std::size_t line) {
  throw JsonFault{line,
                  fmt::format("this pm-stat cannot show values that are split by {}",
                              join(by, " and ").substr(0, 80)),
                  "use the version of pm that wrote the file"};
}

SavedSplits saved_splits(const JsonValue& json) {
  SavedSplits found;
  const auto* const places_end = dimension_names.begin() + static_cast<int>(Dimension::rank);
  const JsonValue& by = json["by"];
  if (!by) {
    const auto has = [&](const char* name) { return static_cast<bool>(json[name]); };
    const auto split = std::find_if(dimension_names.begin() + 1, places_end, has);
    return {has("run"), has("time_s"), has("region"),
            split == places_end ? Dimension::none
                                : static_cast<Dimension>(split - dimension_names.begin())};
  }
  for (const JsonValue& item : by.as_list()) {
    const std::string& name = item.as_text();
    const auto split = std::find(dimension_names.begin() + 1, places_end, name);
    if (name == "run") {
      found.run = true;
    } else if (name == "time_s") {
      found.time = true;
    } else if (name == "region") {
      found.region = true;
    } else if (name == "rank" || name == "host") {
      if (found.member != Dimension::rank)
        found.member = name == "rank" ? Dimension::rank : Dimension::host;
    } else if (split != places_end && found.split == Dimension::none) {
      found.split = static_cast<Dimension>(split - dimension_names.begin());
    } else {
      refuse_splits(by.as_texts(), item.line);
    }
  }
  return found;
}

const JsonValue& saved_coordinate(const JsonValue& json, const char* name, bool may_be_null) {
  const JsonValue* found = json.find(name);
  if (found == nullptr || (!may_be_null && !*found))
    throw JsonFault{json.line, fmt::format("a value split by {0} has no \"{0}\"", name)};
  return *found;
}

Part saved_part(const JsonValue& json, const SavedSplits& splits) {
  Part part{.dimension = splits.split};
  if (splits.region) {
    const JsonValue& region = saved_coordinate(json, "region", false);
    part.region = region.as_text();
    const std::string plain = replaced(part.region, "\\/", "");
    if (part.region.empty() || part.region.size() > saved_region_limit_bytes ||
        std::ranges::count(plain, '/') >= saved_region_depth_limit) {
      region.must_be(fmt::format("a path of 1 to {} bytes, at most {} deep",
                                 saved_region_limit_bytes, saved_region_depth_limit));
    }
  }
  if (part.is_all()) return part;
  if (part.dimension != Dimension::none) {
    const bool may_be_null =
        part.dimension == Dimension::thread || part.dimension == Dimension::node;
    part.id = saved_coordinate(json, name_of(part.dimension), may_be_null).as_whole();
  }
  if (part.dimension == Dimension::node) part.id = part.id.value_or(no_node);
  if (part.dimension == Dimension::thread) part.name = json["thread_name"].as_text();
  if (part.dimension == Dimension::codelet) part.name = json["codelet_name"].as_text();
  if (part.dimension == Dimension::device) {
    part.name = json["device_name"].as_text();
    part.pci_address = json["pci_address"].as_text();
  }
  if (part.dimension != Dimension::socket) part.socket = json["socket"].as_whole();
  if (part.dimension == Dimension::cpu) {
    part.core = json["core"].as_whole();
    part.node = json["node"].as_whole();
  }
  // Elsewhere it is the target's.
  if (part.dimension == Dimension::thread || splits.region) part.pid = json["pid"].as_whole();
  part.left_open = json["left_open"].as_flag();
  return part;
}

LoadBalance saved_balance(const JsonValue& json) {
  const auto count = json[json["ranks"] ? "ranks" : "hosts"].as_whole();
  const auto coverage = json["balance_coverage"].as_number(0, 1);
  LoadBalance balance{.count = static_cast<std::size_t>(count.value_or(0)),
                      .min = *json["min"].as_number(),
                      .median = *json["median"].as_number(),
                      .max = *json["max"].as_number(),
                      .imbalance = saved_width(json["imbalance"]),
                      .least = {json["min_rank"].as_whole(), json["min_host"].as_text()},
                      .most = {json["max_rank"].as_whole(), json["max_host"].as_text()}};
  if (coverage) balance.coverage = static_cast<double>(*coverage);
  for (const JsonValue& rank : json["slowest_ranks"].as_list()) {
    if (rank) balance.slowest.push_back(*rank.as_whole());
  }
  return balance;
}

// A job's name is often a number.
std::string saved_label(const JsonValue& json) {
  if (json.type != JsonValue::Type::number) return json.as_text();
  return fmt::format("{}", static_cast<double>(json.number));
}

std::vector<int> saved_numbers(const JsonValue& json) {
  if (json.as_text().empty()) return {};
  const auto list = parse_cpu_list(json.text);
  if (!list) json.must_be("a list such as 0-3");
  return *list;
}

void add_saved_statistics(const JsonValue& json, Record& record) {
  const auto min = json["min"].as_number();
  const auto max = json["max"].as_number();
  if (min && max && json["median"]) {
    record.balance = std::make_shared<const LoadBalance>(saved_balance(json));
  } else if (min && max) {
    record.spread = {static_cast<std::size_t>(json["runs"].as_whole().value_or(0)), *min, *max,
                     saved_width(json["stddev"]), saved_width(json["ci95"])};
  }
  if (const auto baseline = json["baseline"].as_number()) {
    const auto coverage = json["baseline_coverage"].as_number(0, 1);
    record.baseline = {coverage ? Status::estimated : Status::counted, *baseline,
                       static_cast<double>(coverage.value_or(1))};
  }
}

void require_elapsed_in_seconds(const JsonValue& json) {
  if (json["name"].as_text() != "elapsed" || json["group"]) return;
  const JsonValue& unit = json["unit"];
  if (unit.as_text().empty() || unit.text == "s") return;
  throw JsonFault{unit.line, fmt::format("elapsed is in '{:.20}', not in s", unit.text),
                  "give times in seconds, with the unit s"};
}

}  // namespace

void require_stat_schema(const JsonValue& document) {
  constexpr std::string_view family = "pm.stat/";
  const char* remedy = "give a file that pm-stat --json or --format jsonl wrote";
  const JsonValue& schema = document["schema"];
  if (!schema) throw JsonFault{document.line, "it has no \"schema\"", remedy};
  const std::string name = lowercase(trim(schema.as_text()));
  if (name == "pm.stat/1") return;
  const auto version =
      name.starts_with(family) ? parse_finite(name.substr(family.size())) : std::nullopt;
  if (version > 1) {
    throw JsonFault{schema.line,
                    fmt::format("its schema, {:.40}, is newer than this pm-stat's pm.stat/1", name),
                    "read it with a newer version of pm"};
  }
  throw JsonFault{schema.line, fmt::format("its schema is '{:.40}', not pm.stat/1", name), remedy};
}

Rank read_rank(const JsonValue& document, int number) {
  const auto count = document["ranks"].as_whole(1);
  if (count && number >= *count) {
    throw JsonFault{document[document["rank"] ? "rank" : "ranks"].line,
                    fmt::format("\"rank\" must be below {}", *count)};
  }
  return {number, count, saved_label(document["job"]), saved_label(document["step"]),
          saved_width(document["started_s"])};
}

Header read_header(const JsonValue& document) {
  const JsonValue& machine = document["machine"];
  const JsonValue& target = document["target"];
  Header header{.command = document["command"].as_texts(),
                .machine = {machine["host"].as_text(), machine["cpu"].as_text(),
                            machine["microarchitecture"].as_text(), machine["kernel"].as_text()},
                .target = saved_word(target["kind"], target_names, TargetKind::command),
                .pid = target["pid"].as_whole().value_or(0),
                .cpus = saved_numbers(target["cpus"]),
                .cgroup = target["cgroup"].as_text(),
                .sockets = saved_numbers(target["sockets"]),
                .split = saved_word(document["split"], dimension_names, Dimension::none),
                .interval = saved_duration(document["interval_s"]),
                .replayed = true};
  if (const auto rank = document["rank"].as_whole()) header.rank = read_rank(document, *rank);
  for (const JsonValue& group : document["groups"].as_list())
    header.group_summaries[group["name"].as_text()] = group["summary"].as_text();
  return header;
}

Outcome read_outcome(const JsonValue& ending) {
  const auto exit_code = ending["exit_code"].as_whole();
  Outcome outcome{.exit_code = exit_code.value_or(0),
                  .notes = saved_notes(ending["notes"]),
                  .exit_code_known = exit_code.has_value(),
                  .cut_off = ending["cut_off"].as_flag(),
                  .warmup_runs = static_cast<std::size_t>(ending["warmup"].as_whole().value_or(0)),
                  .baseline = ending["baseline"].as_text()};
  for (const JsonValue& verdict : ending["verdicts"].as_list())
    outcome.verdicts.push_back({verdict["group"].as_text(), verdict["text"].as_text()});
  for (const JsonValue& check : ending["conditions"].as_list()) {
    const JsonValue& held = check["held"];
    if (held && held.type != JsonValue::Type::boolean) held.must_be("true, false or null");
    outcome.checks.push_back(
        {check["condition"].as_text(), saved_value(check, held), check["detail"].as_text()});
  }
  return outcome;
}

RankCoverage read_rank_coverage(const JsonValue& ending) {
  const JsonValue& merged = ending["merged"];
  return {.ranks = ending["ranks"].as_whole(1),
          .job = saved_label(ending["job"]),
          .step = saved_label(ending["step"]),
          .merged_ranks = static_cast<std::size_t>(merged["ranks"].as_whole().value_or(0)),
          .hosts = static_cast<std::size_t>(merged["hosts"].as_whole().value_or(0)),
          .missing_ranks = merged["missing_ranks"].as_text(),
          .duplicate_ranks = merged["duplicate_ranks"].as_text(),
          .damaged_files = merged["damaged_files"].as_texts(),
          .warning = merged["warning"].as_text()};
}

Definition read_definition(const JsonValue& json) {
  using Kind = Definition::Kind;
  Definition definition{.name = json["name"].as_text(),
                        .unit = json["unit"].as_text(),
                        .group = json["group"].as_text(),
                        .source = json["source"].as_text(),
                        .scope = saved_word(json["scope"], scope_names, Scope::target),
                        .pass = static_cast<std::size_t>(json["pass"].as_whole(1).value_or(1) - 1),
                        .formula = json["formula"].as_text(),
                        .help = json["help"].as_text(),
                        .caveat = json["caveat"].as_text(),
                        .user_only = json["user_only"].as_flag(),
                        .is_count = json["is_count"].as_flag(),
                        .never_available = json["never_available"].as_flag(),
                        .total_only = json["total_only"].as_flag()};
  if (definition.name.empty()) throw JsonFault{json.line, "a value or definition has no \"name\""};
  require_elapsed_in_seconds(json);
  const bool computed = !definition.formula.empty() || !definition.group.empty();
  const Kind of_event = definition.name == "proc::max-rss" || definition.name == "max-rss"
                            ? Kind::level
                            : Kind::total;
  definition.kind = saved_word(json["kind"], kind_names, computed ? Kind::metric : of_event);
  if (definition.kind != Kind::metric) {
    const bool greatest = definition.kind == Kind::level || definition.name == "elapsed";
    definition.aggregate =
        saved_word(json["aggregate"], aggregate_names, greatest ? Aggregate::max : Aggregate::sum);
    if (json["over_devices"])
      definition.over_devices = saved_word(json["over_devices"], aggregate_names, Aggregate::sum);
  }
  const JsonValue& constants = json["constants"];
  if (constants && constants.type != JsonValue::Type::object) constants.must_be("an object");
  for (const JsonValue& constant : constants.children) {
    if (const auto number = constant.as_number())
      definition.constants[constant.key] = static_cast<double>(*number);
  }
  return definition;
}

SavedRecord read_record(const JsonValue& json) {
  if (json.type != JsonValue::Type::object) json.must_be("a list of objects");
  require_elapsed_in_seconds(json);
  const SavedSplits splits = saved_splits(json);
  const JsonValue& value = json["value"];
  if (value && value.type != JsonValue::Type::number) value.must_be("a number or null");
  SavedRecord saved{.part = saved_part(json, splits),
                    .record = {.value = saved_value(json, value)}};
  const bool of_member = splits.member != Dimension::none;
  if (std::ranges::count(std::array{splits.run, splits.time, of_member}, true) > 1)
    refuse_splits(json["by"] ? json["by"].as_texts() : std::vector<std::string>{"run", "time_s"},
                  json.line);
  if (of_member) {
    const JsonValue& own = saved_coordinate(json, name_of(splits.member), false);
    saved.where.member = {splits.member == Dimension::rank ? own.as_whole() : std::nullopt,
                          json["host"].as_text()};
  }
  if (splits.run) saved.where.run = *saved_coordinate(json, "run", false).as_whole(1);
  if (splits.time) {
    saved.where.interval = {*saved_duration(saved_coordinate(json, "time_s", false)),
                            saved_duration(json["interval_s"]).value_or(Duration::min())};
  }
  if (!splits.run && !splits.time && !of_member) add_saved_statistics(json, saved.record);
  return saved;
}

}  // namespace pm
