#include "saved/fields.h"

#include <algorithm>
#include <cfloat>

#include "base/text.h"
#include "model/wording.h"

namespace pm {
namespace {

template <typename Enum>
Enum saved_word(const JsonValue& json, std::span<const char* const> words, Enum otherwise) {
  const auto index = json.as_word(words);
  return index ? static_cast<Enum>(*index) : otherwise;
}

std::optional<double> non_negative(const JsonValue& json) { return json.as_number(0, DBL_MAX); }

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
    json.refuse(number ? "an unavailable value has a number"
                       : "a value that is not unavailable has no number");
  }
  if (status == Status::unavailable) return unavailable(saved_problem(json));
  if (status == Status::counted) return counted(number->get<Number>());
  if (!coverage) json.refuse("an estimated value has no \"coverage\"");
  return {status, number->get<Number>(), *coverage};
}

// What --per was given.
Dimension saved_split(const JsonValue& json) {
  std::vector<const char*> names;
  for (const DimensionInfo& info : dimensions)
    names.push_back(info.has_parts() || info.offered_by_per() ? info.name : "");
  return saved_word(json, names, Dimension::none);
}

LoadBalance saved_balance(const JsonValue& json) {
  const auto count = json[json["ranks"] ? "ranks" : "hosts"].as_whole();

  LoadBalance balance{.count = static_cast<std::size_t>(count.value_or(0)),
                      .min = *json["min"].as_number(),
                      .median = *json["median"].as_number(),
                      .max = *json["max"].as_number(),
                      .coverage = json["balance_coverage"].as_number(0, 1),
                      .imbalance = non_negative(json["imbalance"]),
                      .least = {json["min_rank"].as_whole(), json["min_host"].as_text()},
                      .most = {json["max_rank"].as_whole(), json["max_host"].as_text()}};

  for (const JsonValue& rank : json["slowest_ranks"].as_list()) {
    if (rank) balance.slowest.push_back(*rank.as_whole());
  }
  return balance;
}

// A job's name is often a number.
std::string saved_label(const JsonValue& json) {
  return json->is_number() ? fmt::format("{}", json->get<double>()) : json.as_text();
}

std::vector<int> saved_numbers(const JsonValue& json) {
  if (json.as_text().empty()) return {};
  const auto list = parse_cpu_list(json.as_text());
  if (!list) json.must_be("a list such as 0-3");
  return *list;
}

void add_saved_statistics(const JsonValue& json, Record& record) {
  const auto min = json["min"].as_number();
  const auto max = json["max"].as_number();
  if (min && max && json["median"]) {
    record.balance = std::make_shared<const LoadBalance>(saved_balance(json));
  } else if (min && max) {
    record.spread = std::make_shared<const Spread>(
        Spread{static_cast<std::size_t>(json["runs"].as_whole().value_or(0)), *min, *max,
               non_negative(json["stddev"]), non_negative(json["ci95"])});
  }
  if (const auto baseline = json["baseline"].as_number()) {
    const auto coverage = json["baseline_coverage"].as_number(0, 1);
    record.baseline = std::make_shared<const Value>(
        Value{coverage ? Status::estimated : Status::counted, *baseline, coverage.value_or(1)});
  }
}

void require_elapsed_in_seconds(const JsonValue& json) {
  if (json["name"].as_text() != "elapsed" || json["group"]) return;
  const JsonValue unit = json["unit"];
  if (unit.as_text().empty() || unit.as_text() == "s") return;
  unit.refuse(fmt::format("elapsed is in '{:.20}', not in s", unit.as_text()),
              "give times in seconds, with the unit s");
}

}  // namespace

void require_schema(const JsonValue& schema, const std::string& family, std::string_view owner,
                    const char* remedy) {
  const std::string name = lowercase(trim(schema.as_text()));
  if (name == family + "1") return;
  if (name.starts_with(family) && parse_finite(name.substr(family.size())) > 1) {
    schema.refuse(fmt::format("its schema, {:.40}, is newer than {}{}1", name, owner, family),
                  "read it with a newer version of pm");
  }
  schema.refuse(fmt::format("its schema is '{:.40}', not {}1", name, family), remedy);
}

void require_stat_schema(const JsonValue& document) {
  const char* remedy = "give a file that pm-stat --json or --format jsonl wrote";
  if (!document["schema"]) document.refuse("it has no \"schema\"", remedy);
  require_schema(document["schema"], "pm.stat/", "this pm-stat's ", remedy);
}

Rank read_rank(const JsonValue& document, int number) {
  const auto count = document["ranks"].as_whole(1);
  if (count && number >= *count) {
    document[document["rank"] ? "rank" : "ranks"].refuse(
        fmt::format("\"rank\" must be below {}", *count));
  }
  return {number, count, saved_label(document["job"]), saved_label(document["step"]),
          non_negative(document["started_s"])};
}

Header read_header(const JsonValue& document) {
  const JsonValue machine = document["machine"];
  const JsonValue target = document["target"];
  Header header{.command = document["command"].as_texts(),
                .machine = {machine["host"].as_text(), machine["cpu"].as_text(),
                            machine["microarchitecture"].as_text(), machine["kernel"].as_text()},
                .target = saved_word(target["kind"], target_names, TargetKind::command),
                .pid = target["pid"].as_whole().value_or(0),
                .tree = target["tree"].as_flag(),
                .cpus = saved_numbers(target["cpus"]),
                .cgroup = target["cgroup"].as_text(),
                .sockets = saved_numbers(target["sockets"]),
                .split = saved_split(document["split"]),
                .interval = read_duration(document["interval_s"]),
                .replayed = true};
  for (const JsonValue& pid : target["pids"].as_list())
    header.pids.push_back(pid.as_whole().value_or(0));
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
  if (const JsonValue cost = ending["verdict"])
    outcome.main_cost = {cost["cause"].as_text(), cost["text"].as_text(), cost["next"].as_text()};
  for (const JsonValue& check : ending["conditions"].as_list()) {
    const JsonValue held = check["held"];
    if (held && !held->is_boolean()) held.must_be("true, false or null");
    outcome.checks.push_back({check["condition"].as_text(), saved_value(check, held),
                              check["detail"].as_text(), check["noise"].as_text()});
  }
  return outcome;
}

RankCoverage read_rank_coverage(const JsonValue& ending) {
  const JsonValue merged = ending["merged"];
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
                        .source = SourceName{json["source"].as_text()},
                        .scope = saved_word(json["scope"], scope_names, Scope::target),
                        .pass = static_cast<std::size_t>(json["pass"].as_whole(1).value_or(1) - 1),
                        .formula = json["formula"].as_text(),
                        .help = json["help"].as_text(),
                        .caveat = json["caveat"].as_text(),
                        .user_only = json["user_only"].as_flag(),
                        .simulated = json["simulated"].as_flag(),
                        .is_count = json["is_count"].as_flag(),
                        .never_available = json["never_available"].as_flag(),
                        .total_only = json["total_only"].as_flag(),
                        .parent = json["parent"].as_text(),
                        .threshold = json["threshold"].as_text()};
  if (definition.name.empty()) json.refuse("a value or definition has no \"name\"");
  require_elapsed_in_seconds(json);
  const bool computed = !definition.formula.empty() || !definition.group.empty();
  const Kind of_event = definition.name == "proc::max-rss" || definition.name == "max-rss"
                            ? Kind::level
                            : Kind::total;
  definition.kind = saved_word(json["kind"], kind_names, computed ? Kind::metric : of_event);
  if (definition.kind != Kind::metric) {
    const bool greatest = definition.kind == Kind::level || definition.is_elapsed();
    definition.aggregate =
        saved_word(json["aggregate"], aggregate_names, greatest ? Aggregate::max : Aggregate::sum);
    if (json["over_devices"])
      definition.over_devices = saved_word(json["over_devices"], aggregate_names, Aggregate::sum);
  }
  for (const JsonValue& constant : json["constants"].as_members()) {
    if (const auto number = constant.as_number())
      definition.constants[std::string{constant.key()}] = static_cast<double>(*number);
  }
  return definition;
}

SavedRecord read_record(const JsonValue& json) {
  if (!json->is_object()) json.must_be("a list of objects");
  require_elapsed_in_seconds(json);
  const JsonValue value = json["value"];
  if (value && !value->is_number()) value.must_be("a number or null");
  SavedRecord saved{read_coordinates(json), {.value = saved_value(json, value)}};
  if (saved.where.is_total()) add_saved_statistics(json, saved.record);
  return saved;
}

}  // namespace pm
