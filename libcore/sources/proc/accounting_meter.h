// What the meters of whole commands and cgroups share.
#pragma once

#include <algorithm>

#include "base/immortal.h"
#include "process/usage.h"
#include "sources/proc/late_ticks.h"
#include "sources/source.h"

namespace pm {

struct AccountEntry {
  std::size_t event = 0;
  Account account{};
  bool total_only = false;
  bool is_evidence = false;
  // Whether it replaces a perf event.
  bool is_fallback = false;
  // The running total at the previous read, or the peak so far. Empty once it was unknown.
  std::optional<std::uint64_t> last = 0;
};

inline const Problem& unreadable_accounts() {
  static const Problem& problem = immortal(
      Problem{"a process's accounts could not be read from /proc at that moment",
              "it may belong to another user; else check free memory and the limit on open files"});
  return problem;
}

// Gives the difference between successive snapshots, which a subclass takes.
class AccountingMeter : public Meter {
 public:
  explicit AccountingMeter(std::vector<AccountEntry> entries) : entries_{std::move(entries)} {
    for (const AccountEntry& entry : entries_) wanted_ |= {entry.account};
  }

  void start() override {
    const Usage usage = snapshot();
    for (AccountEntry& entry : entries_) entry.last = usage[entry.account];
    times_.start(usage);
  }

  void stop() override { stopped_ = true; }

  void read(Observations& observations) override {
    const auto is_due = [this](const AccountEntry& entry) { return stopped_ || !entry.total_only; };

    const bool needed = std::ranges::any_of(entries_, [&](const AccountEntry& entry) {
      return stopped_ ||
             (is_due(entry) && (knows_switches() || !switch_accounts.has(entry.account)));
    });
    Usage usage = needed ? snapshot() : Usage{};
    failed_ = needed && !usage[Account::cpu_ns];
    if (!stopped_) times_.hold_back(usage);
    for (AccountEntry& entry : entries_) {
      if (is_due(entry)) observations.push_back(advance(entry, usage[entry.account]));
    }
  }

 protected:
  virtual Usage snapshot() = 0;
  // Whether a snapshot before the end has context switches.
  [[nodiscard]] virtual bool knows_switches() const { return false; }
  // Why a snapshot lacks the peak or the context switches, and why a whole snapshot failed.
  [[nodiscard]] virtual const Problem& why_unknown() const = 0;
  [[nodiscard]] virtual const Problem& why_unreadable() const { return unreadable_accounts(); }

  [[nodiscard]] Accounts wanted() const { return wanted_; }
  [[nodiscard]] const std::vector<AccountEntry>& entries() const { return entries_; }

  virtual Observation advance(AccountEntry& entry, std::optional<std::uint64_t> now) {
    Observation observation{.event = entry.event};
    if (entry.account == Account::max_rss_bytes && now && !entry.last) entry.last = 0;
    if (!now || !entry.last) {
      entry.last = now;
      const bool can_lack =
          entry.account == Account::max_rss_bytes || switch_accounts.has(entry.account);
      observation.problem = can_lack && !failed_ ? &why_unknown() : &why_unreadable();
      return observation;
    }
    // A snapshot can miss a process that is just being reaped; the next one has it again.
    observation.reading.count = excess(*now, *entry.last);
    *entry.last += observation.reading.count;
    observation.level = static_cast<double>(*entry.last);
    return observation;
  }

 private:
  std::vector<AccountEntry> entries_;
  LateTicks times_;
  Accounts wanted_;
  bool stopped_ = false;
  bool failed_ = false;
};

}  // namespace pm
