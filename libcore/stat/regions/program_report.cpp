#include "stat/regions/program_report.h"

#include <algorithm>

#include "base/immortal.h"
#include "base/text.h"
#include "counting/records.h"
#include "sources/app/counter_reader.h"
#include "sources/app/source.h"

namespace pm {
namespace {

constexpr Warning brief_warning{"from calls that take little longer than reading their counters"};
constexpr Warning turns_warning{
    "divided by one thread's time, though its threads ran at different times"};
constexpr Warning unended_warning{"without a call that never ended"};

bool ran_in_parallel(const Selection& selection, const RecordSet& totals) {
  const auto clock = std::ranges::find(selection.events, "task-clock", &Event::canonical);
  if (clock == selection.events.end() || totals.number_of(clock->pass) == 0) return false;
  const auto event = static_cast<std::size_t>(clock - selection.events.begin());
  return totals.number_of(selection.passes + event) > 1.2 * totals.number_of(clock->pass);
}

}  // namespace

void ProgramReport::collect(const RegionPlan& plan, std::size_t pass, Duration longest,
                            Notes& notes) {
  regions_.add(plan, pass, longest, notes);
  find_windows(plan.counting);
  const auto is_counter = [](const Event& event) { return event.source->is_program_defined; };
  if (pass == 0 && std::ranges::none_of(selection_.events, is_counter))
    collect_counters(*plan.arena);
}

void ProgramReport::find_windows(const ThreadPlan& plan) {
  windows_.resize(selection_.metrics.size());
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    Windows& own = windows_[i];
    for (const Operand& operand : selection_.metrics[i].operands) {
      own.clock = own.clock || operand.kind == Operand::Kind::time;
      if (operand.kind != Operand::Kind::item) continue;
      if (operand.item.kind == Item::Kind::metric) {
        const Windows& inner = windows_[operand.item.index];
        own.clock = own.clock || inner.clock;
        own.groups.insert(inner.groups.begin(), inner.groups.end());
        continue;
      }
      // Hardware groups follow each other closely.
      for (const ThreadEntry& entry : plan.entries) {
        if (entry.event == operand.item.index)
          own.groups.insert(entry.way == ThreadEntry::Way::hardware ? no_event : entry.group);
      }
    }
  }
}

void ProgramReport::collect_counters(const Arena& arena) {
  CounterReader reader{arena};
  reader.update();
  if (reader.problem() != nullptr) return;
  std::vector<std::size_t> all;
  for (const ArenaCounter* counter : reader.counters()) {
    if (counter->description.name.starts_with(own_counter_prefix)) continue;
    all.push_back(counters_.events.size());
    counters_.shown.push_back({Item::Kind::event, all.back()});
    counters_.events.push_back(app_event(counter->description.name));
    counters_.events.back().total_only = true;
  }
  if (all.empty()) return;
  const auto meter = make_app_source()->open(counters_.events, all, {.arena = &arena});
  Observations observations;
  meter->read(observations);
  counter_tallies_ = TallyTable{all.size()};
  counter_tallies_.add(observations, counters_.events, partition_by(Dimension::none));
}

void ProgramReport::add_counters(Header& header, RecordSet& totals) const {
  if (counters_.events.empty()) return;
  Header own;
  define(counters_, own);
  // Their own first definition and first record are those of the elapsed time.
  const std::size_t shift = header.definitions.size() - 1;
  header.definitions.insert(header.definitions.end(), own.definitions.begin() + 1,
                            own.definitions.end());
  for (const std::size_t index : own.shown) header.shown.push_back(index + shift);
  const RecordSet record_set =
      make_record_set(counters_, counter_tallies_, std::vector{Value{}}, std::nullopt);
  for (Record record : std::span{record_set.records}.subspan(1)) {
    record.definition += shift;
    if (record.part > 0) record.part += totals.parts.size() - 1;
    totals.records.push_back(std::move(record));
  }
  totals.parts.insert(totals.parts.end(), record_set.parts.begin() + 1, record_set.parts.end());
  std::ranges::stable_sort(totals.records, {}, &Record::part);
}

void ProgramReport::add_region(const RegionTable::Row& row, std::size_t calls,
                               RecordSet& totals) const {
  static const Value& never_ended =
      immortal(unavailable({"its thread was killed, called exec or was still running, before any "
                            "call of the region had ended"}));
  static const Value& not_entered =
      immortal(unavailable({"no call of the region ended in this run of the command"}));
  const std::size_t part = totals.parts.size();
  totals.records.push_back({calls, part, counted(row.calls)});
  const std::size_t first = totals.records.size();
  std::vector<Value> elapsed;
  for (const auto& ns : row.elapsed_ns) {
    elapsed.push_back(ns ? counted(static_cast<Number>(*ns) / 1e9L) : not_entered);
    totals.records.push_back({elapsed.size() - 1, part, elapsed.back()});
  }
  add_part(totals, selection_, row.counts, elapsed);
  std::vector<const Windows*> by_definition(selection_.passes +
                                            selection_.reported_events().size());
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    if (selection_.metrics[i].role != Metric::Role::verdict) by_definition.push_back(&windows_[i]);
  }
  for (Record& record : std::span{totals.records}.subspan(first)) {
    const Windows* windows = by_definition[record.definition];
    if (windows == nullptr || !record.value.available()) continue;
    if (row.is_brief() && windows->groups.size() + (windows->clock ? 1 : 0) > 1)
      record.warning = &brief_warning;
    if (row.threads_took_turns() && windows->clock) record.warning = &turns_warning;
  }
  if (!row.cut_short) return;
  const bool any_ended = std::ranges::any_of(elapsed, &Value::available);
  for (Record& record : std::span{totals.records}.subspan(first)) {
    if (any_ended) record.warning = &unended_warning;
    if (!any_ended) record = {record.definition, part, never_ended};
  }
}

void ProgramReport::extend(Header& header, RecordSet& totals, Notes& notes) const {
  add_counters(header, totals);
  const auto rows = regions_.rows();
  if (rows.empty()) return;
  const std::size_t calls = header.definitions.size();
  header.definitions.push_back({.name = "calls",
                                .source = SourceName{source_traits::regions.name},
                                .is_count = true,
                                .total_only = true});
  for (const RegionTable::Row* row : rows) add_region(*row, calls, totals);

  for (const Warning* warning : {&brief_warning, &turns_warning}) {
    if (std::ranges::count(totals.records, warning, &Record::warning) > 0)
      notes.emplace_back(
          fmt::format("A region's metric that is marked with ! is {}.", warning->text),
          Note::Topic::regions);
  }

  if (ran_in_parallel(selection_, totals) &&
      std::ranges::none_of(rows, &RegionTable::Row::had_several_threads)) {
    notes.emplace_back(
        "Several threads ran at once, but each region counts only the one that entered it. To "
        "cover a parallel loop, begin the region inside it.",
        Note::Topic::regions);
  }

  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < selection_.reported_events().size(); ++i) {
    const Event& event = selection_.events[i];
    const bool in_regions = std::ranges::any_of(
        rows, [i](const RegionTable::Row* row) { return row->counts.tallies[i].has_value(); });
    if (!event.problem && !in_regions && !event.by_default) lacking.push_back(event.name);
  }
  if (!lacking.empty())
    notes.emplace_back(fmt::format("Known only in total, not per region: {}.", join(lacking, ", ")),
                       Note::Topic::regions);
  if (std::ranges::any_of(rows, &RegionTable::Row::cut_short)) {
    notes.emplace_back(
        "A thread was killed inside a region, called exec there, or was still there at the end. "
        "That call is among the region's calls, but not in its other values, which are marked with "
        "!.",
        Note::Topic::regions);
  }
}

}  // namespace pm
