#include "report/table/ranks.h"

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "model/region_path.h"
#include "report/table/parts.h"

namespace pm {
namespace {

// More than the first are cut down to the second.
constexpr std::size_t most_members_in_full = 16;
constexpr std::size_t slowest_members_shown = 5;

std::string region_balance_table(const Header& header, const RecordSet& totals,
                                 const Display& display) {
  std::vector<Row> rows{{{"elapsed in region"}, {"ranks"}}};
  for (std::string& heading : balance_headings()) rows[0].push_back({std::move(heading)});
  rows[0].back() = {"slowest ranks"};
  for (Cell& cell : rows[0]) cell.style = Style::bold;
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    if (record.definition != 0 || !record.balance || part.region.empty()) continue;
    const auto names = region_names(part.region);
    const std::string label = std::string(2 * (names.size() - 1), ' ') + names.back();
    // The table above has the whole of a long name.
    Row& row = rows.emplace_back(Row{
        {display_width(printable(label)) > 48 ? fmt::format("{:.45}...", printable(label)) : label},
        {with_thousands(record.balance->count)}});
    for (std::string& text : balance_texts(*record.balance, header.definitions[0]))
      row.push_back({std::move(text)});
    row.back() = {slowest_text(*record.balance)};
  }
  std::vector<Column> columns(rows[0].size(), {Align::right});
  columns.front() = {Align::left, 1};
  columns.back() = {Align::left};
  return rows.size() == 1 ? "" : "\n" + lay_out(columns, rows, display.colour);
}

// Each host's GPUs, as if they were hosts themselves.
RecordSet devices_as_parts(const Job& job) {
  RecordSet all{.parts = {Part{}}};
  for (const Job::Entry* entry : job.entries(Dimension::host)) {
    RecordSet own = job.records_of(*entry);
    std::map<std::size_t, std::size_t> positions;
    for (std::size_t i = 0; i < own.parts.size(); ++i) {
      if (own.parts[i].dimension != Dimension::device) continue;
      positions[i] = all.parts.size();
      const std::string host = job.rank_coverage.hosts > 1 ? " on " + entry->member.host : "";
      all.parts.push_back({.dimension = Dimension::host, .name = part_label(own.parts[i]) + host});
    }
    for (Record& record : own.records) {
      const auto position = positions.find(record.part);
      if (position == positions.end()) continue;
      record.part = position->second;
      all.records.push_back(std::move(record));
    }
  }
  return all;
}

std::string device_tables(const Header& header, const Job& job, const Display& display,
                          Footnotes& footnotes) {
  if (header.split == Dimension::rank ||
      std::ranges::count(header.definitions, Scope::device, &Definition::scope) == 0)
    return {};
  const RecordSet devices = devices_as_parts(job);
  const std::size_t count = devices.parts.size() - 1;
  if (count < 2) return {};
  if (count <= most_members_in_full || header.split == Dimension::host)
    return member_tables(header, devices, "GPUs", display, footnotes);
  const std::string hint = fmt::format("--per host lists the {} GPUs", with_thousands(count));
  return "\n " + styled(hint, Style::dim, display.colour) + "\n";
}

}  // namespace

std::string job_text(const Header& header, const Outcome& outcome) {
  const std::string& host = header.machine.host;
  const std::string on_host = host.empty() ? "" : " on " + host;
  if (const auto& rank = header.rank) {
    return fmt::format("rank {}{}{}", rank->number,
                       rank->count ? fmt::format(" of {}", *rank->count) : "", on_host);
  }
  if (!outcome.job) return {};
  const RankCoverage& job = outcome.job->rank_coverage;
  const std::size_t all = job.ranks ? static_cast<std::size_t>(*job.ranks) : job.merged_ranks;
  return fmt::format(
      "{}{} rank{}{}{}", job.merged_ranks == all ? "" : with_thousands(job.merged_ranks) + " of ",
      with_thousands(all), all == 1 ? "" : "s",
      job.hosts > 1 ? fmt::format(" on {} hosts", with_thousands(job.hosts)) : on_host,
      job.job.empty() ? "" : ", job " + job.job);
}

std::vector<std::string> balance_headings() {
  return {"min", "median", "max", "imbalance", "max on"};
}

std::vector<std::string> balance_texts(const LoadBalance& balance, const Definition& definition) {
  const auto text = [&](Number number) {
    return value_cell({.value = balance.as_value(number)}, definition).text;
  };
  const bool varies = balance.min != balance.max;
  return {text(balance.min), text(balance.median), text(balance.max),
          balance.imbalance ? fmt::format("{}{:.{}f} %", balance.coverage ? "~" : "",
                                          *balance.imbalance * 100, varies ? 1 : 0)
                            : "",
          varies ? member_words(balance.most) : ""};
}

std::vector<std::string> balance_texts(const Record& record, const Definition& definition) {
  const bool adds = record.balance && (record.balance->count > 1 || !record.value.available());
  return adds ? balance_texts(*record.balance, definition)
              : std::vector<std::string>(balance_headings().size());
}

std::string level_words(const Definition& definition, const Record& record) {
  if (definition.aggregate == Aggregate::mean) return "mean";
  const bool greatest = record.balance && definition.kind == Definition::Kind::level &&
                        definition.over_devices != Aggregate::sum;
  if (definition.aggregate == Aggregate::last)
    return greatest ? "greatest at the end" : "at the end";
  return greatest ? "greatest" : "";
}

std::string slowest_text(const LoadBalance& balance) {
  std::vector<std::string> ranks;
  for (const int rank : balance.slowest) ranks.push_back(std::to_string(rank));
  return join(ranks, ", ");
}

bool is_only_partial(const Record& record, const Outcome& outcome) {
  return outcome.job && record.warning != nullptr &&
         outcome.job->rank_coverage.warning == record.warning;
}

std::optional<double> coverage_in_time(const Record& record, const Outcome& outcome) {
  if (record.value.status != Status::estimated) return std::nullopt;
  if (!outcome.job || outcome.job->rank_coverage.missing_ranks.empty())
    return record.value.coverage;
  return record.balance ? record.balance->coverage : std::nullopt;
}

RecordSet members_as_parts(const Job& job, std::span<const Job::Entry* const> entries,
                           bool with_regions) {
  RecordSet all{.parts = {Part{}}};
  for (const Job::Entry* entry : entries) {
    const RankOrHost& member = entry->member;
    RecordSet own = job.records_of(*entry);
    std::vector<std::size_t> positions;
    for (Part& part : own.parts) {
      const bool listed =
          part.dimension == Dimension::none && (with_regions || part.region.empty());
      positions.push_back(listed ? all.parts.size() : 0);
      if (!listed) continue;
      all.parts.push_back({.dimension = member.rank ? Dimension::rank : Dimension::host,
                           .id = member.rank,
                           .region = std::move(part.region),
                           .name = member.rank && job.rank_coverage.hosts == 1 ? "" : member.host,
                           .left_open = part.left_open});
    }
    for (Record& record : own.records) {
      record.part = positions[record.part];
      if (record.part != 0) all.records.push_back(std::move(record));
    }
  }
  arrange_parts(all);
  return all;
}

std::vector<const Job::Entry*> members_to_list(const Job& job, Dimension split, std::size_t most) {
  auto entries = job.entries(split);
  if (entries.size() <= most) return entries;
  std::vector<std::pair<Number, const Job::Entry*>> timed;
  for (const Job::Entry* entry : entries) {
    Number seconds = 0;
    for (const Record& record : job.records_of(*entry).records) {
      if (record.part == 0 && record.definition == 0) seconds = record.value.number;
    }
    timed.emplace_back(-seconds, entry);
  }
  std::ranges::stable_sort(timed, {}, &decltype(timed)::value_type::first);
  entries.resize(most);
  for (std::size_t i = 0; i < most; ++i) entries[i] = timed[i].second;
  return entries;
}

std::string rank_tables(const Header& header, const RecordSet& totals, const Job& job,
                        const Display& display, Footnotes& footnotes) {
  std::string text = region_balance_table(header, totals, display);
  for (const Dimension split : {Dimension::rank, Dimension::host}) {
    const bool in_full = header.split == split;
    const std::size_t count = job.entries(split).size();
    if (!in_full && (header.split != Dimension::none || count < 2)) continue;
    const bool is_cut = !in_full && count > most_members_in_full;
    const auto entries = members_to_list(job, split, is_cut ? slowest_members_shown : count);
    text += member_tables(header, members_as_parts(job, entries, in_full),
                          fmt::format("{}{}s", is_cut ? "slowest " : "", name_of(split)), display,
                          footnotes);
    if (is_cut) {
      text += " " +
              styled(fmt::format("and {} more; --per {} lists all",
                                 with_thousands(count - entries.size()), name_of(split)),
                     Style::dim, display.colour) +
              "\n";
    }
  }
  return text + device_tables(header, job, display, footnotes);
}

}  // namespace pm
