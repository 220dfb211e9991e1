#include "sources/pcp/meter.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/immortal.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// Follows one event through the measurement.
struct PcpTally {
  std::size_t event = 0;
  // An index into the fetch.
  std::size_t metric = 0;
  std::optional<int> instance;
  bool is_counter = false;

  // The latest values that were there.
  std::vector<PcpValue> last;
  long double total = 0;
  // Why the latest fetch has no value, and why the one before it had none. Null if they have.
  const Problem* missing = nullptr;
  const Problem* was_missing = nullptr;
  // Why the total cannot be known.
  const Problem* broken = nullptr;

  [[nodiscard]] std::span<const PcpValue> own(const std::vector<PcpValue>& values) const {
    if (!instance) return values;
    const auto found = std::ranges::lower_bound(values, *instance, {}, &PcpValue::instance);
    return {found, found != values.end() && found->instance == *instance ? 1U : 0U};
  }

  Observation advance(std::span<const PcpValue> now) {
    Observation observation{.event = event, .problem = missing};
    if (missing != nullptr) return observation;
    if (!is_counter) {
      observation.level = now[0].number;
    } else if (!last.empty()) {
      const Problem* problem = add_increases(now, observation.amount);
      if (broken == nullptr) broken = problem;
      total += observation.amount;
      // An increase across a gap belongs to the total, but to no one interval.
      observation.problem = problem != nullptr ? problem : was_missing;
    } else {
      observation.problem = broken = was_missing;
    }
    last.assign(now.begin(), now.end());
    return observation;
  }

  const Problem* add_increases(std::span<const PcpValue> now, long double& sum) const {
    static const Problem& changed = immortal(Problem{
        "instances of the PCP metric came or went during the measurement", "name one instance"});
    static const Problem& fell = immortal(
        Problem{"the PCP counter wrapped or was reset during the measurement", "measure again"});
    if (!std::ranges::equal(now, last, {}, &PcpValue::instance, &PcpValue::instance))
      return &changed;
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (now[i].number < last[i].number) return &fell;
      sum += now[i].number - last[i].number;
    }
    return nullptr;
  }

  [[nodiscard]] Observation whole() const {
    return {.event = event,
            .level = last.empty() ? 0 : last[0].number,
            .amount = total,
            .problem = missing != nullptr ? missing : broken};
  }
};

// A counter keeps rising until pmcd reads it, so a late answer covers too much time. A tenth of the
// measured time, or 100 ms, is accepted.
const Problem* lateness(Duration delay, Duration measured) {
  static const Problem& late = immortal(
      Problem{"pmcd answered so late that its counter covers another time than was measured",
              "measure for longer"});
  return delay > std::max<Duration>(measured / 10, std::chrono::milliseconds{100}) ? &late
                                                                                   : nullptr;
}

class PcpMeter final : public Meter {
 public:
  explicit PcpMeter(std::shared_ptr<PcpConnection> pmcd) : pmcd_{std::move(pmcd)} {}

  void add(std::size_t event, const PcpName& name) {
    const auto metric = pmcd_->metric(name.metric);
    PcpTally tally{.event = event, .is_counter = metric && metric->is_counter};
    if (metric && metric->instance_domain && name.instance) {
      const auto& instances = pmcd_->instances(*metric->instance_domain);
      const auto found = std::ranges::find(instances, *name.instance, &PcpInstance::name);
      if (found != instances.end()) tally.instance = found->id;
    }
    if (!metric || (name.instance && !tally.instance)) {
      throw Error{fmt::format("pmcd at {} no longer has this metric or instance", pmcd_->host()),
                  "pm-list events 'pcp::*' lists what it has"};
    }
    tally.metric = std::ranges::find(metrics_, metric->id, &PcpMetric::id) - metrics_.begin();
    if (tally.metric == metrics_.size()) metrics_.push_back(*metric);
    tallies_.push_back(std::move(tally));
  }

  void add_failure(std::size_t event, Problem problem) {
    failures_.emplace_back(event, std::move(problem));
  }

  void start() override {
    attempt([this] { pmcd_->limit_instances(named_instances()); });
    Observations baseline;
    read(baseline);
    started_at_ = asked_at_ = Clock::now();
    delay_ = {};
  }

  void read(Observations& observations) override {
    const Instant asked_at = Clock::now();
    attempt([this] { pmcd_->fetch(metrics_, values_); });
    const Duration earlier_delay = std::exchange(delay_, Clock::now() - asked_at);
    const Problem* late =
        lateness(std::max(delay_, earlier_delay), asked_at - std::exchange(asked_at_, asked_at));
    for (PcpTally& tally : tallies_) {
      tally.was_missing = std::exchange(tally.missing, lost_ ? &*lost_ : nullptr);
      std::span<const PcpValue> now;
      if (!lost_) now = tally.own(values_[tally.metric].values);
      if (!lost_ && now.empty()) tally.missing = &why_missing(tally.metric);
      observations.push_back(tally.advance(now));
      if (tally.is_counter && observations.back().problem == nullptr)
        observations.back().problem = late;
    }
    for (const auto& [event, problem] : failures_)
      observations.push_back({.event = event, .problem = &problem});
  }

  void finish(Observations& whole, Notes& /*notes*/) override {
    for (const PcpTally& tally : tallies_) {
      whole.push_back(tally.whole());
      if (tally.is_counter && whole.back().problem == nullptr)
        whole.back().problem = lateness(delay_, asked_at_ - started_at_);
    }
  }

 private:
  template <typename Request>
  void attempt(const Request& request) {
    try {
      if (!lost_ && !tallies_.empty()) request();
    } catch (const Error& error) {
      lost_ = problem_from(error);
    }
  }

  // A domain can have thousands of instances, as that of the processes does.
  [[nodiscard]] std::map<unsigned, std::vector<int>> named_instances() const {
    std::map<unsigned, std::vector<int>> named;
    std::set<unsigned> summed;
    for (const PcpTally& tally : tallies_) {
      const auto domain = metrics_[tally.metric].instance_domain;
      if (domain && tally.instance) named[*domain].push_back(*tally.instance);
      if (domain && !tally.instance) summed.insert(*domain);
    }
    for (const unsigned domain : summed) named.erase(domain);
    return named;
  }

  const Problem& why_missing(std::size_t metric) {
    const int error = values_[metric].error;
    const auto [entry, added] = explained_.try_emplace({metric, error});
    if (added) entry->second = missing_pcp_value(*pmcd_, metrics_[metric].name, error);
    return entry->second;
  }

  std::shared_ptr<PcpConnection> pmcd_;
  std::vector<PcpMetric> metrics_;
  std::vector<PcpValues> values_;
  std::vector<PcpTally> tallies_;
  std::vector<std::pair<std::size_t, Problem>> failures_;
  std::optional<Problem> lost_;
  Instant started_at_;
  // When the latest fetch began, and how long it took.
  Instant asked_at_;
  Duration delay_{};
  std::map<std::pair<std::size_t, int>, Problem> explained_;
};

}  // namespace

Problem missing_pcp_value(const PcpConnection& pmcd, const std::string& name, int error) {
  return {fmt::format("pmcd at {} has no value of {}{}", pmcd.host(), name,
                      error < 0 ? ": " + pmcd.explain(error) : ""),
          "check its agent with pminfo -f"};
}

std::unique_ptr<Meter> open_pcp_meter(std::shared_ptr<PcpConnection> pmcd, const Events& events,
                                      const std::vector<std::size_t>& own) {
  auto meter = std::make_unique<PcpMeter>(std::move(pmcd));
  for (const std::size_t event : own) {
    try {
      meter->add(event, std::any_cast<const PcpName&>(events[event].detail));
    } catch (const Error& error) {
      meter->add_failure(event, problem_from(error));
    }
  }
  return meter;
}

std::unique_ptr<Meter> failed_pcp_meter(const Problem& problem,
                                        const std::vector<std::size_t>& own) {
  auto meter = std::make_unique<PcpMeter>(nullptr);
  for (const std::size_t event : own) meter->add_failure(event, problem);
  return meter;
}

}  // namespace pm
