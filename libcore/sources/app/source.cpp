#include "sources/app/source.h"

#include <cmath>

#include "base/immortal.h"
#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"
#include "sources/app/counter_reader.h"
#include "sources/event_list.h"

namespace pm {
namespace {

constexpr std::string_view app_prefix = "app::";

class AppMeter final : public Meter {
 public:
  AppMeter(Events& events, const std::vector<std::size_t>& own, const Target& target)
      : events_{events}, reader_{*target.arena, target.child == nullptr ? target.pid : 0} {
    for (const std::size_t index : own)
      watched_.push_back({index, std::any_cast<std::string>(events[index].detail)});
  }

  void start() override {
    reader_.update();
    for (Watched& each : watched_) {
      if (const ArenaCounter* counter = reader_.find(each.name))
        each.first = each.last = counter->values();
    }
  }

  void read(Observations& observations) override {
    reader_.update();
    for (Watched& each : watched_) {
      const ArenaCounter* counter = reader_.find(each.name);
      const Values before = std::move(each.last);
      each.last = counter == nullptr ? Values{} : counter->values();
      add_observations(each, before, observations);
    }
  }

  // Intervals before a counter was registered, or before it was first set, must not spoil its
  // total.
  void finish(Observations& whole, Notes& /*notes*/) override {
    std::vector<std::string> names;
    for (const ArenaCounter* counter : reader_.counters())
      names.push_back(counter->description.name);
    for (Watched& each : watched_) {
      if (reader_.find(each.name) == nullptr) {
        each.missing = {
            fmt::format("the program registered no counter '{}'", each.name),
            did_you_mean(each.name, names, "pm-list counters -- PROGRAM lists its counters")};
      }
      add_observations(each, each.first, whole);
    }
  }

 private:
  using Values = std::map<int, long double>;
  struct Watched {
    std::size_t event;
    std::string name;
    Values first;
    Values last;
    Problem missing{"the program has not registered this counter yet"};
  };

  static const Problem* problem_of(const ArenaCounter& counter, const Values& values) {
    static const Problem& ambiguous = immortal(
        Problem{"two processes gave this counter different scopes", "give each its own name"});
    static const Problem& not_finite =
        immortal(Problem{"the program gave this counter a value that is not finite"});
    if (counter.ambiguous) return &ambiguous;
    for (const auto& entry : values) {
      if (!std::isfinite(entry.second)) return &not_finite;
    }
    return nullptr;
  }

  void add_observations(const Watched& each, const Values& before, Observations& observations) {
    const ArenaCounter* counter = reader_.find(each.name);
    Observation total{.event = each.event, .problem = reader_.problem()};
    if (total.problem == nullptr)
      total.problem = counter == nullptr ? &each.missing : problem_of(*counter, each.last);
    if (total.problem != nullptr) return observations.push_back(total);
    const CounterUse use = counter->use();
    const CounterScope scope = counter->description.scope;
    events_[each.event].aggregate = use == CounterUse::total   ? Aggregate::sum
                                    : use == CounterUse::level ? Aggregate::last
                                                               : Aggregate::max;
    for (const auto& [index, value] : each.last) {
      const auto earlier = before.find(index);
      Observation part{.event = each.event,
                       .level = value,
                       .amount = value - (earlier == before.end() ? 0 : earlier->second)};
      const bool highest = index == each.last.begin()->first || value > total.level;
      total.level = use != CounterUse::peak ? total.level + value : highest ? value : total.level;
      total.amount += part.amount;
      if (scope == CounterScope::global) continue;
      part.place.app_split =
          scope == CounterScope::per_worker ? Dimension::worker : Dimension::codelet;
      part.place.app_index = index;
      if (scope == CounterScope::per_codelet) part.place.app_name = reader_.codelet_name(index);
      observations.push_back(part);
    }
    observations.push_back(total);
  }

  Events& events_;
  CounterReader reader_;
  std::vector<Watched> watched_;
};

class AppSource final : public Source {
 public:
  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::app; }
  [[nodiscard]] std::string description() const override {
    return "A program's own counters; pm-list counters -- PROGRAM lists them";
  }

  EventListing list(bool /*everything*/) override { return {}; }

  Events resolve(const std::string& name) override {
    if (!equal_ignoring_case(name.substr(0, app_prefix.size()), app_prefix)) return {};
    const std::string_view typed = trim(std::string_view{name}.substr(app_prefix.size()));
    if (typed.empty() || (has_wildcard(typed) && without_quotes(typed) == typed)) {
      throw UsageError{
          fmt::format("'{}' names no one counter, and a program's are known only once it runs",
                      name),
          "leave it out: with no app:: event, pm-stat shows all of them"};
    }
    Event event = app_event(without_quotes(typed));
    event.name = name;
    return {event};
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    const bool probed = target.kind == TargetKind::command && target.pid == 0;
    for (const std::size_t index : own) {
      Event& event = events[index];
      if (target.child != nullptr && target.kind != TargetKind::command)
        event.scope = Scope::command;
      if (target.arena != nullptr || probed) continue;
      event.problem = target.child == nullptr
                          ? Problem{"only a program that pm-stat starts shares its counters",
                                    "run it as pm-stat's command"}
                          : Problem{"pm-stat could not make System V shared memory for the command",
                                    "see ipcs -l for the limits"};
    }
    return target.arena == nullptr ? nullptr : std::make_unique<AppMeter>(events, own, target);
  }
};

}  // namespace

Event app_event(const std::string& counter) {
  const std::string name = std::string{app_prefix} + counter;
  return {.name = name, .canonical = name, .source = &source_traits::app, .detail = counter};
}

std::unique_ptr<Source> make_app_source() { return std::make_unique<AppSource>(); }

}  // namespace pm
