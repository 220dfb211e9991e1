#include "analysis/merge/merger.h"

#include <algorithm>
#include <cmath>

#include "analysis/merge/reduction.h"
#include "analysis/merge/regions.h"
#include "analysis/statistics/statistics.h"

namespace pm {
namespace {

using PartRecords = std::map<std::size_t, Record>;

// Adds up the ranks' own values and the hosts' shared ones: for each host, and then for the job.
class JobTotals {
 public:
  JobTotals(const JobNames& names, const UserSpaceRanks& user_space, Job& job, double share)
      : names_{names},
        user_space_{user_space},
        sharing_{names.header()},
        job_{job},
        share_{share} {}

  RecordSet of(const std::map<std::string, HostShares>& shares) {
    const auto entries = job_.entries(Dimension::rank);
    std::map<std::string, std::vector<std::size_t>> ranks_by_host;
    for (const Job::Entry* entry : entries) {
      auto& ranks = ranks_by_host[entry->member.host];
      if (ranks.empty()) hosts_.push_back({.host = entry->member.host});
      ranks.push_back(ranks_.size());
      ranks_.push_back(entry->member);
    }
    job_.rank_coverage.merged_ranks = ranks_.size();
    job_.rank_coverage.hosts = hosts_.size();
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      Reduction own{ranks_};
      for (const std::size_t rank : ranks_by_host[hosts_[host].host]) {
        const RecordSet record_set = job_.records_of(*entries[rank]);
        own.add(rank, record_set);
        of_ranks_.add(rank, record_set);
      }
      add_host(host, own, shares.at(hosts_[host].host).records(names_.header()));
    }
    return job_totals();
  }

 private:
  // A metric's value is left to JobNames::complete().
  void gather(const Reduction& reduction, std::size_t part, bool with_balance,
              PartRecords& records) const {
    for (const std::size_t index : reduction.definitions_in(part)) {
      Record& record = records[index];
      record = names_.is_computed(index)
                   ? Record{index, 0, unavailable({}), reduction.warning(part, index)}
                   : reduction.total(part, index, names_.header().definitions[index]);
      if (with_balance) record.balance = reduction.balance(part, index);
    }
  }

  // A missing rank's host is unknown, so no host's total is known to be whole either.
  [[nodiscard]] Record with_warnings(Record record, const std::string* host = nullptr) const {
    record.value.number = as_it_is_saved(record.value.number);
    if (!std::isfinite(record.value.number)) record.value = unavailable({"it is too large"});
    if (!record.value.available()) return record;
    const auto warn = [&](const std::string& text, Warning::Code code) {
      if (text.empty()) return;
      record.warning =
          record.warning == nullptr
              ? job_.store.intern(text, code)
              : job_.store.intern(record.warning->text + (", and " + text), Warning::Code::other);
    };
    warn(user_space_.warning(record.definition, host), Warning::Code::other);
    warn(job_.rank_coverage.warning, Warning::Code::incomplete_job);
    if (share_ < 1) record.value.status = Status::estimated;
    record.value.coverage *= share_;
    return record;
  }

  void add_host(std::size_t host, const Reduction& own, const std::vector<Record>& shared) {
    RecordStore& store = job_.store;
    std::map<std::size_t, PartRecords> by_part;
    std::vector<std::size_t> order;
    std::map<PartKey, std::size_t> numbers;
    const auto records_of = [&](const Part& part) -> PartRecords& {
      const auto [entry, added] = numbers.try_emplace(key_of(part), store.intern(part));
      if (added) order.push_back(entry->second);
      return by_part[entry->second];
    };
    for (std::size_t part = 0; part < own.parts().size(); ++part)
      gather(own, part, false, records_of(own.parts()[part]));
    for (const Record& record : shared)
      records_of(store.part(record.part))[record.definition] = record;

    const RecordSet where{.run = job_.enter(hosts_[host])};
    RecordSet for_job;
    for (const std::size_t number : order) {
      const Part part = store.part(number);
      const bool is_local = !dimension_info(part).same_in_every_rank;
      if (!is_local) names_.complete(by_part[number], false);
      for (auto& [index, record] : by_part[number]) {
        record.part = for_job.parts.size();
        if (sharing_.of(index, part).shared) for_job.records.push_back(record);
        record.part = number;
        store.add(where, is_local ? record : with_warnings(record, &hosts_[host].host));
      }
      for_job.parts.push_back(part);
    }
    of_hosts_.add(host, for_job);
  }

  RecordSet job_totals() {
    RecordSet totals{.parts = of_hosts_.parts()};
    for (std::size_t part = 0; part < totals.parts.size(); ++part) {
      PartRecords records;
      if (const auto own = of_ranks_.find(totals.parts[part]))
        gather(of_ranks_, *own, true, records);
      gather(of_hosts_, part, true, records);
      names_.complete(records, hosts_.size() > 1);
      for (auto& entry : records) {
        entry.second.part = part;
        totals.records.push_back(with_warnings(std::move(entry.second)));
      }
    }
    arrange_parts(totals);
    std::ranges::stable_sort(totals.records, {}, &Record::part);
    return totals;
  }

  const JobNames& names_;
  const UserSpaceRanks& user_space_;
  SharingTable sharing_;
  Job& job_;
  double share_;
  std::vector<RankOrHost> ranks_;
  std::vector<RankOrHost> hosts_;
  Reduction of_ranks_{ranks_};
  Reduction of_hosts_{hosts_};
};

}  // namespace

void JobMerger::keep_common(const Header& header, int rank) {
  if (!lowest_rank_) {
    common_ = {.machine = header.machine,
               .pid = header.pid,
               .pids = header.pids,
               .tree = header.tree,
               .cpus = header.cpus,
               .cgroup = header.cgroup};
  }
  if (rank < lowest_rank_.value_or(rank + 1)) {
    lowest_rank_ = rank;
    common_.command = header.command;
  }
  const auto keep_if_same = []<typename Type>(Type& kept, const Type& own) {
    if (kept != own) kept = {};
  };
  for (const auto field : {&MachineInfo::host, &MachineInfo::cpu, &MachineInfo::microarchitecture,
                           &MachineInfo::kernel})
    keep_if_same(common_.machine.*field, header.machine.*field);
  keep_if_same(common_.pid, header.pid);
  keep_if_same(common_.pids, header.pids);
  keep_if_same(common_.tree, header.tree);
  keep_if_same(common_.cpus, header.cpus);
  keep_if_same(common_.cgroup, header.cgroup);
  common_.group_summaries.insert(header.group_summaries.begin(), header.group_summaries.end());
}

void JobMerger::add(int rank, const WholeResult& saved) {
  const auto completed = with_region_totals(saved);
  const WholeResult& result = completed ? *completed : saved;
  const SharingTable sharing{result.header};
  const auto positions = names_.add(result.header, sharing);
  const std::string& host = result.header.machine.host;
  RecordStore& store = job_->store;
  keep_common(result.header, rank);
  user_space_.add(rank, result.header, positions);
  hosts_.try_emplace(host, store, covers_).first->second.add(rank, result, sharing, positions);

  std::vector<std::size_t> parts;
  parts.reserve(result.totals.parts.size());
  for (const Part& part : result.totals.parts) parts.push_back(store.intern(part));
  const RecordSet where{.run = job_->enter({rank, host})};
  for (const Record& record : result.totals.records) {
    if (sharing.of(record.definition, result.totals.parts[record.part]).shared) continue;
    store.add(where,
              {positions[record.definition], parts[record.part], record.value, record.warning});
  }
}

WholeResult JobMerger::finish(RankCoverage rank_coverage, double share) {
  names_.finish();
  job_->rank_coverage = std::move(rank_coverage);
  std::vector<Definition> definitions = names_.header().definitions;
  user_space_.finish(definitions);
  WholeResult result{
      common_, JobTotals{names_, user_space_, *job_, share}.of(hosts_), {.job = job_}};
  result.header.target = names_.header().target;
  result.header.definitions = std::move(definitions);
  result.header.shown = names_.header().shown;
  result.header.replayed = true;
  return result;
}

}  // namespace pm
