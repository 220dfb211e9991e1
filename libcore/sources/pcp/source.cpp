#include "sources/pcp/source.h"

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"
#include "sources/pcp/listing.h"
#include "sources/pcp/meter.h"

namespace pm {
namespace {

Event pcp_event(const PcpMetric& metric, const std::optional<std::string>& instance) {
  const std::string name =
      instance ? pcp_event_name(metric.name, *instance) : "pcp::" + metric.name;
  Event event{.name = name,
              .canonical = name,
              .unit = metric.unit.name,
              .scale = metric.unit.scale,
              .aggregate = metric.is_counter ? Aggregate::sum : Aggregate::last,
              .scope = Scope::machine,
              .detail = PcpName{metric.name, instance}};
  if (!metric.is_number) event.problem = pcp_metric_is_no_number(metric.name);
  return event;
}

// None if it has no such instance.
Events pcp_events_of(PcpConnection& pmcd, const PcpMetric& metric,
                     const std::optional<std::string>& instance) {
  // Counters add up over their instances. Levels, such as the three load averages, do not.
  if (!instance && (!metric.instance_domain || metric.is_counter || !metric.is_number))
    return {pcp_event(metric, std::nullopt)};
  if (!metric.instance_domain) return {};
  Events events;
  const auto& instances = pmcd.instances(*metric.instance_domain);
  for (const PcpInstance& each : match_pcp_instances(instances, instance.value_or("*")))
    events.push_back(pcp_event(metric, each.name));
  return events;
}

Events resolve_pcp_metric(PcpConnection& pmcd, const PcpMetric& metric, const PcpName& name) {
  Events events = pcp_events_of(pmcd, metric, name.instance);
  if (!events.empty()) return events;
  if (!metric.instance_domain)
    throw UsageError{metric.name + " has no instances", "leave the instance out"};
  std::vector<std::string> known;
  for (const PcpInstance& each : pmcd.instances(*metric.instance_domain))
    known.push_back(each.name);
  if (known.empty())
    throw Error{fmt::format("pmcd at {} has no instance of {}", pmcd.host(), metric.name)};
  throw UsageError{
      fmt::format("{} has no instance '{}' at {}", metric.name, *name.instance, pmcd.host()),
      did_you_mean(*name.instance, known,
                   fmt::format("pm-list events pcp::{} lists them", metric.name))};
}

// A wildcard, an inner node of the namespace, or a name in another letter case.
Events resolve_pcp_pattern(PcpConnection& pmcd, const PcpName& name) {
  auto names = match_pcp_metrics(pmcd, name.metric);
  if (names.empty()) names = match_pcp_metrics(pmcd, name.metric + ".*");
  Events events;
  for (const std::string& each : names) {
    std::optional<PcpMetric> metric;
    try {
      metric = pmcd.metric(each);
    } catch (const Error&) {
      if (pmcd.is_lost() || names.size() == 1) throw;
    }
    if (metric && names.size() == 1) return resolve_pcp_metric(pmcd, *metric, name);
    if (metric && metric->is_number)
      std::ranges::move(pcp_events_of(pmcd, *metric, name.instance), std::back_inserter(events));
  }
  if (!events.empty()) return events;
  if (!names.empty()) {
    throw UsageError{fmt::format("no PCP metric of '{}' has such numbers", name.metric),
                     "pm-list events --all 'pcp::*' lists the metrics and their instances"};
  }
  const bool from_perfevent = lowercase(name.metric).starts_with("perfevent.");
  throw UsageError{
      fmt::format("pmcd at {} has no metric '{}'", pmcd.host(), name.metric),
      did_you_mean(name.metric, pmcd.names_under(""),
                   from_perfevent ? "install pmdaperfevent, and name the event in perfevent.conf"
                                  : "pm-list events 'pcp::*' lists them")};
}

class PcpSource final : public Source {
 public:
  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::pcp; }
  [[nodiscard]] std::string description() const override {
    return "Performance Co-Pilot's metrics, which pm-list events 'pcp::*' asks pmcd for";
  }

  EventListing list(bool /*everything*/) override { return {}; }
  std::optional<EventListing> search(const std::string& pattern) override {
    const auto name = parse_pcp_name(pattern);
    return name ? std::optional{list_pcp_events(*name)} : std::nullopt;
  }

  Events resolve(const std::string& typed) override {
    const auto name = parse_pcp_name(typed);
    if (!name) return {};
    if (name->metric.empty() || name->instance == "") {
      throw UsageError{fmt::format("'{}' is no PCP name", typed),
                       "write pcp::METRIC or pcp::METRIC:INSTANCE"};
    }
    try {
      if (!pmcd_ && !unreachable_) connect();
      if (unreachable_) return {{.name = typed, .scope = Scope::machine, .problem = unreachable_}};
      const auto metric = has_wildcard(name->metric) ? std::nullopt : pmcd_->metric(name->metric);
      Events events =
          metric ? resolve_pcp_metric(*pmcd_, *metric, *name) : resolve_pcp_pattern(*pmcd_, *name);
      if (events.size() == 1 && !contains(typed, "*") && !contains(typed, "?"))
        events[0].name = typed;
      return events;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      return {{.name = typed, .scope = Scope::machine, .problem = problem_from(error)}};
    }
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& /*target*/) override {
    if (!pmcd_ || pmcd_->is_lost()) connect();
    return unreachable_ ? failed_pcp_meter(*unreachable_, own) : open_pcp_meter(pmcd_, events, own);
  }

 private:
  void connect() {
    pmcd_.reset();
    unreachable_.reset();
    try {
      pmcd_ = connect_to_pmcd();
    } catch (const Error& error) {
      unreachable_ = problem_from(error);
    }
  }

  std::shared_ptr<PcpConnection> pmcd_;
  // Remembered, so that many names wait for one timeout.
  std::optional<Problem> unreachable_;
};

}  // namespace

std::unique_ptr<Source> make_pcp_source() { return std::make_unique<PcpSource>(); }

Problem pcp_metric_is_no_number(const std::string& metric) {
  return {fmt::format("the PCP metric {} is not a number", metric), "pminfo -f shows it"};
}

}  // namespace pm
