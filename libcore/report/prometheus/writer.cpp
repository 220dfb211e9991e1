// A measurement for Prometheus: after each interval and at the end, a snapshot of all so far.
#include <algorithm>
#include <set>

#include "base/escape.h"
#include "base/text.h"
#include "report/data/stat_fields.h"
#include "report/prometheus/names.h"
#include "report/prometheus/running_totals.h"
#include "report/prometheus/text.h"
#include "report/stat_writers.h"
#include "report/text/process_list.h"

namespace pm {
namespace {

// What the series of a record's place have in common.
struct SeriesPlace {
  // Parts have families of their own, so that a sum over one counts nothing twice.
  std::string prefix = "pm_";
  std::string labels;
};

std::string label_text(const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
  return std::holds_alternative<std::nullptr_t>(value) ? "none" : "";
}

SeriesPlace series_place(const Header& header, const RecordSet& record_set, const Record& record,
                         const std::string& common_labels) {
  const Definition& definition = header.definitions[record.definition];
  const Part& part = record_set.parts[record.part];
  SeriesPlace place{.labels = common_labels};
  for (const Dimension dimension : dimensions_of(record_set, part)) {
    if (dimension != Dimension::time) place.prefix += fmt::format("per_{}_", name_of(dimension));
  }
  Fields fields{{"group", definition.group}};
  add_place_fields(fields, header, record_set, record);
  for (const auto& [name, value] : fields) {
    if (const std::string text = label_text(value); !text.empty())
      add_label(place.labels, name, text);
  }
  // The arguments can hold secrets, which do not belong in a monitoring system.
  if (part.dimension == Dimension::process)
    add_label(place.labels, "program", program_of(part.name));
  if (part.parent) add_label(place.labels, "ppid", std::to_string(*part.parent));
  if (part.started_s) add_label(place.labels, "started_s", fmt::format("{}", *part.started_s));
  if (definition.user_only) add_label(place.labels, "user_only", "true");
  if (definition.simulated) add_label(place.labels, "simulated", "true");
  if (definition.scope != Scope::target)
    add_label(place.labels, "scope", name_of(definition.scope_in(part)));
  if (part.left_open) add_label(place.labels, "left_open", "true");
  if (part.whole_process) add_label(place.labels, "whole_process", "true");
  return place;
}

// It keeps apart the series of the files in one folder, which node_exporter serves together.
std::string measurement_label(const std::optional<std::string>& path) {
  if (!path) return "";
  const std::string name = path->substr(path->rfind('/') + 1);
  std::string label;
  add_label(label, "measurement", name.substr(0, name.rfind(".prom")));
  return label;
}

class PrometheusWriter final : public Sink {
 public:
  explicit PrometheusWriter(Output& output)
      : output_{output}, path_{output.replace_at_each_flush()}, common_{measurement_label(path_)} {}

  void begin(const Header& header) override { header_ = &header; }

  void interval(const RecordSet& with_regions) override {
    // An interval has only the regions that were entered in it, so their series would come and go.
    RecordSet record_set = with_regions;
    std::erase_if(record_set.records, [&](const Record& record) {
      return !record_set.parts[record.part].region.empty();
    });
    update_names(record_set);
    totals_.add(*header_, record_set, sums_);
    // A saved timeline is over, so only its last state matters.
    if (header_->replayed) {
      latest_ = record_set;
      return;
    }
    Exposition snapshot;
    add_interval(snapshot, record_set);
    publish(snapshot, true);
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    Exposition snapshot;
    if (outcome.cut_off && latest_) {
      // The saved header does not say which of a program's counters turned out to be levels.
      std::erase_if(latest_->records, [this](const Record& record) {
        return header_->definitions[record.definition].traits().is_program_defined;
      });
      add_interval(snapshot, *latest_);
    } else {
      sums_.clear();
      add_totals(snapshot, totals);
    }
    if (outcome.job)
      for_each_further_record_set(*header_, outcome,
                                  [&](const RecordSet& each) { add_totals(snapshot, each); });
    add_outcome(snapshot, outcome);
    publish(snapshot, false);
  }

 private:
  // A program's counter shows only in use whether it is a level, and whether it can fall.
  void update_names(const RecordSet& record_set) {
    const std::size_t fallen_before = fallen_.size();
    for (const Record& record : record_set.records) {
      if (record.value.number < 0 &&
          header_->definitions[record.definition].traits().is_program_defined)
        fallen_.insert(record.definition);
    }
    // A saved header changes only before the end.
    if (header_->replayed && !sums_.empty() && fallen_.size() == fallen_before) return;
    sums_ = find_sums(header_->definitions);
    std::vector<bool> counters = sums_;
    for (const std::size_t definition : fallen_) counters[definition] = false;
    if (counters == counters_) return;
    counters_ = std::move(counters);
    names_ = prometheus_names(header_->definitions, counters_);
  }

  void add_interval(Exposition& snapshot, const RecordSet& record_set) const {
    add_record(snapshot, record_set, {}, counted(to_seconds(record_set.interval->end)));
    for (const Record& record : record_set.records) {
      if (record.definition == 0) continue;
      add_record(snapshot, record_set, record,
                 sums_[record.definition] ? totals_.so_far(record_set, record) : record.value);
    }
  }

  void add_totals(Exposition& snapshot, const RecordSet& record_set) {
    update_names(record_set);
    for (const Record& record : record_set.records) {
      const bool was_shown = sums_[record.definition] && !header_->replayed;
      add_record(snapshot, record_set, record,
                 was_shown ? totals_.at_end(record_set, record) : record.value);
    }
  }

  void add_record(Exposition& snapshot, const RecordSet& record_set, const Record& record,
                  const Value& value) const {
    const PrometheusName& name = names_[record.definition];
    auto [family, labels] = series_place(*header_, record_set, record, common_);
    family += name.text;
    const auto annotate = [&, &family = family, &labels = labels](const char* on, const char* help,
                                                                  const std::string& reason,
                                                                  Number number) {
      std::string own = labels;
      add_label(own, "metric", family);
      if (!reason.empty()) add_label(own, "reason", reason);
      snapshot.family(on, help).add(std::move(own), number);
    };
    if (!value.available()) {
      return annotate("pm_unavailable", "A series that is absent because it has no true value.",
                      value.problem->text(), 1);
    }
    if (record.warning != nullptr)
      annotate("pm_warning", "A series whose value is not to be trusted.", record.warning->text, 1);
    if (value.status == Status::estimated) {
      annotate("pm_coverage_ratio",
               "The share of the time for which an estimated series was counted.", "",
               value.coverage);
      add_label(labels, "estimated", "true");
    }
    snapshot.family(family, name.help).add(std::move(labels), value.number * name.factor);
  }

  void add_outcome(Exposition& snapshot, const Outcome& outcome) const {
    if (outcome.exit_code_known && !header_->command.empty())
      snapshot.family("pm_exit_code", "The command's exit status.").add(common_, outcome.exit_code);
    if (!outcome.runs.empty())
      snapshot.family("pm_runs", "The runs that the values are means of.")
          .add(common_, outcome.runs.size());
    for (const Check& check : outcome.checks) {
      if (!check.held.available()) continue;
      std::string labels = common_;
      add_label(labels, "condition", check.condition);
      snapshot.family("pm_condition_held", "Whether a condition of --fail-if held.")
          .add(std::move(labels), check.held.number != 0 ? 1 : 0);
    }
  }

  [[nodiscard]] std::string info_labels() const {
    const Header& header = *header_;
    std::string labels = common_;
    for (const auto& [name, text] : std::initializer_list<std::pair<const char*, std::string>>{
             {"target", target_names.at(static_cast<std::size_t>(header.target))},
             {"command", shell_words(header.command)},
             {"cpus", format_cpu_list(header.cpus)},
             {"hostname", header.machine.host},
             {"cpu_model", header.machine.cpu},
             {"microarchitecture", header.machine.microarchitecture},
             {"kernel", header.machine.kernel}}) {
      if (!text.empty()) add_label(labels, name, text);
    }
    return labels;
  }

  void publish(Exposition& snapshot, bool running) {
    const auto now =
        std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    snapshot.family("pm_info", "What is measured, and where.").add(info_labels(), 1);
    snapshot.family("pm_running", "1 while pm-stat goes on measuring, and 0 in its last report.")
        .add(common_, running ? 1 : 0);
    snapshot
        .family("pm_last_write_timestamp_seconds", "When pm-stat wrote these values, in Unix time.")
        .add(common_, static_cast<Number>(now.time_since_epoch().count()) / 1000);
    if (header_->interval) {
      snapshot.family("pm_interval_seconds", "The time between pm-stat's reports.")
          .add(common_, to_seconds(*header_->interval));
    }
    snapshot.for_each_text([this](std::string_view text) { output_.write(text); });
    // In a stream, a reader must be able to tell one snapshot from the next.
    if (!path_ && header_->interval) output_.write("# EOF\n");
    output_.flush();
  }

  Output& output_;
  std::optional<std::string> path_;
  std::string common_;
  const Header* header_ = nullptr;
  // By definition.
  std::vector<bool> sums_;
  std::vector<bool> counters_;
  std::vector<PrometheusName> names_;
  std::set<std::size_t> fallen_;
  RunningTotals totals_;
  std::optional<RecordSet> latest_;
};

}  // namespace

std::unique_ptr<Sink> make_prometheus_writer(Output& output, const SavedCeilings* /*ceilings*/) {
  return std::make_unique<PrometheusWriter>(output);
}

}  // namespace pm
