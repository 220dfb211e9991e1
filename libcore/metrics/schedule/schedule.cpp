#include "metrics/schedule/schedule.h"

#include <map>
#include <set>

#include "base/text.h"
#include "metrics/schedule/packing.h"
#include "model/copy_names.h"
#include "sources/perf/counting/capacity.h"

namespace pm {
namespace {

// A bank is the counters that are packed together: the cores', or one kind of uncore unit's.
// A bin is a set of a bank's events that fit at once. This gives an item's bin in each bank.
using Placement = std::map<std::string, std::size_t>;

// NOLINTBEGIN(misc-no-recursion): as deep as metrics build on each other, which the selector
// bounds.
class Scheduler {
 public:
  Scheduler(Selection asked, Machine& machine, bool exact)
      : asked_{std::move(asked)}, capacity_{machine}, exact_{exact} {
    all_fit_ = capacity_.fits(competing([](const Event&) { return true; }));
    if (!exact) {
      pinned_ = competing(is_pinned);
      split_weak_groups();
    }
    for (const Event& event : asked_.events) {
      std::string bank = counter_bank(event);
      // The user's own {groups} are kept, and a pinned event is never multiplexed.
      if (!exact && (event.grouping || is_pinned(event))) bank.clear();
      banks_.push_back(exact && !bank.empty() ? "all" : bank);
      if (event.grouping) next_group_ = std::max(next_group_, event.grouping->id + 1);
    }
  }

  Selection run() {
    result_.group_summaries = asked_.group_summaries;
    result_.likwid_events = asked_.likwid_events;
    collect_needs();
    for (const std::string& bank : std::set<std::string>{banks_.begin(), banks_.end()}) {
      if (!bank.empty()) pack_bank(bank);
    }
    // Events first, and then what was asked for, so that these keep their plain names and order.
    for (const Item item : asked_.shown) {
      if (item.kind == Item::Kind::event) shown_[item] = instantiate(item, {});
    }
    for (const Item item : asked_.shown) {
      if (item.kind == Item::Kind::metric) shown_[item] = instantiate(item, {});
      result_.shown.push_back(shown_[item]);
    }
    for (std::size_t i = 0; i < asked_.metrics.size(); ++i) {
      if (asked_.metrics[i].role == Metric::Role::verdict) instantiate({Item::Kind::metric, i}, {});
    }
    for (const Item item : unused_likwid_events()) instantiate(item, {});
    for (std::size_t pass = 0; pass < result_.passes; ++pass) unite_core_events(pass);
    return std::move(result_);
  }

 private:
  // Events that must be counted together, and the items that are computed from them.
  struct Need {
    std::vector<Item> items;
    EventIndices events;
  };

  [[nodiscard]] std::vector<const Event*> competing(
      const std::function<bool(const Event&)>& wanted) const {
    std::vector<const Event*> events;
    for (const Event& event : asked_.events) {
      if (!counter_bank(event).empty() && wanted(event)) events.push_back(&event);
    }
    return events;
  }

  // The kernel may accept a {group}:W that then never runs.
  void split_weak_groups() {
    std::set<int> weak;
    for (const Event& event : asked_.events) {
      if (event.grouping && event.grouping->weak) weak.insert(event.grouping->id);
    }
    for (const int id : weak) {
      const auto is_member = [id](const Event& event) {
        return event.grouping && event.grouping->id == id;
      };
      if (fit_beside_pinned(competing(is_member))) continue;
      for (Event& event : asked_.events) {
        if (is_member(event)) event.grouping.reset();
      }
    }
  }

  bool fit_beside_pinned(std::vector<const Event*> events) {
    if (all_fit_ || events.size() < 2) return true;
    for (const Event* event : pinned_) {
      if (std::ranges::count(events, event) == 0) events.push_back(event);
    }
    return capacity_.fits(events);
  }

  bool fits(const EventIndices& set) {
    std::vector<const Event*> events;
    for (const std::size_t index : set) {
      if (!banks_[index].empty()) events.push_back(&asked_.events[index]);
    }
    return fit_beside_pinned(std::move(events));
  }

  // A metric with more events than there are counters at least keeps each operand's together.
  void add_need(Item item) {
    if (!needed_.insert(item).second) return;
    const EventIndices events = events_behind(asked_, item);
    if (item.kind == Item::Kind::event || fits(events)) return needs_.push_back({{item}, events});
    for (const Operand& operand : asked_.metrics[item.index].operands) {
      if (operand.kind == Operand::Kind::item) add_need(operand.item);
    }
  }

  // No metric needs them, but a program can ask for any event of a LIKWID file's EVENTSET.
  [[nodiscard]] std::vector<Item> unused_likwid_events() const {
    std::vector<Item> unused;
    if (asked_.likwid_events.empty()) return unused;
    std::set<std::size_t> used;
    for (const Item item : asked_.shown) {
      for (const std::size_t event : events_behind(asked_, item)) used.insert(event);
    }
    for (std::size_t i = 0; i < asked_.events.size(); ++i) {
      if (!used.contains(i) && std::ranges::count(asked_.likwid_events, asked_.events[i].name) > 0)
        unused.push_back({Item::Kind::event, i});
    }
    return unused;
  }

  void collect_needs() {
    std::map<int, Need> braces;
    for (std::size_t i = 0; i < asked_.events.size(); ++i) {
      const auto& grouping = asked_.events[i].grouping;
      if (!exact_ || !grouping) continue;
      braces[grouping->id].items.push_back({Item::Kind::event, i});
      braces[grouping->id].events.push_back(i);
    }
    for (const auto& [id, need] : braces) {
      if (!fits(need.events) && asked_.events[need.events[0]].grouping->weak) continue;
      needed_.insert(need.items.begin(), need.items.end());
      needs_.push_back(need);
    }
    std::set<std::size_t> operands;
    for (const Item item : asked_.shown) {
      if (item.kind == Item::Kind::event) continue;
      add_need(item);
      for (const std::size_t event : events_behind(asked_, item)) operands.insert(event);
    }
    // On its own, an event that no metric uses can take whichever counter is free.
    for (const Item item : asked_.shown) {
      if (item.kind == Item::Kind::event && (exact_ || operands.contains(item.index)))
        add_need(item);
    }
    for (const Item item : exact_ ? unused_likwid_events() : std::vector<Item>{}) add_need(item);
  }

  void pack_bank(const std::string& bank) {
    std::vector<EventIndices> sets;
    std::vector<const Need*> owners;
    for (const Need& need : needs_) {
      EventIndices set = need.events;
      std::erase_if(set, [&](std::size_t index) { return banks_[index] != bank; });
      if (set.empty()) continue;
      sets.push_back(std::move(set));
      owners.push_back(&need);
    }
    const auto bins = pack(sets, [this](const EventIndices& set) { return fits(set); });
    for (std::size_t i = 0; i < bins.size(); ++i) {
      for (const Item item : owners[i]->items) placements_[item][bank] = bins[i];
      if (exact_) result_.passes = std::max(result_.passes, bins[i] + 1);
    }
  }

  // If all of a pass's core events fit, they become one kernel group. They are then read at once,
  // and the counters that a thread opens for its regions displace all of them or none.
  void unite_core_events(std::size_t pass) {
    std::vector<const Event*> core;
    std::set<int> groups;
    std::size_t loose = 0;
    for (const Event& event : result_.events) {
      if (event.pass != pass || !needs_core_counter(event)) continue;
      if (is_pinned(event) || perf_detail(event).encodings[0].attr.exclusive != 0) return;
      core.push_back(&event);
      if (event.grouping) groups.insert(event.grouping->id);
      if (!event.grouping) ++loose;
    }
    if (groups.size() + loose < 2 || !(all_fit_ || capacity_.fits(core))) return;
    const Grouping united{next_group_ + static_cast<int>(group_ids_.size() + pass), true};
    for (Event& event : result_.events) {
      const bool braced = event.grouping && groups.contains(event.grouping->id);
      if (event.pass == pass && (braced || needs_core_counter(event))) event.grouping = united;
    }
  }

  [[nodiscard]] std::size_t pass_of(const Placement& placement) const {
    return exact_ && !placement.empty() ? placement.begin()->second : 0;
  }

  std::string next_copy_name(Item item) { return copy_name(asked_.name_of(item), ++copies_[item]); }

  // Adds the item to the result as it is counted in those bins, unless it is there already.
  Item instantiate(Item item, Placement placement) {
    if (const auto own = placements_.find(item); placement.empty() && own != placements_.end())
      placement = own->second;
    return item.kind == Item::Kind::event ? instantiate_event(item, placement)
                                          : instantiate_metric(item, placement);
  }

  Item instantiate_event(Item item, const Placement& placement) {
    const std::string& bank = banks_[item.index];
    const auto bin = placement.find(bank);
    const bool binned = bin != placement.end();
    const auto [entry, added] =
        instances_.try_emplace({item, {binned ? bin->second : pass_of(placement)}},
                               Item{Item::Kind::event, result_.events.size()});
    if (!added) return entry->second;
    Event event = asked_.events[item.index];
    event.name = next_copy_name(item);
    event.pass = pass_of(placement);
    if (binned && (!event.grouping || copies_[item] > 1)) {
      const auto id =
          static_cast<int>(group_ids_.try_emplace(*bin, group_ids_.size()).first->second);
      event.grouping = {next_group_ + id, true};
    }
    result_.events.push_back(std::move(event));
    return entry->second;
  }

  Item instantiate_metric(Item item, const Placement& placement) {
    const auto [memo, unseen] = visited_.try_emplace({item, placement});
    if (!unseen) return memo->second;
    Metric metric = asked_.metrics[item.index];
    std::vector<std::size_t> identity;
    for (Operand& operand : metric.operands) {
      if (operand.kind == Operand::Kind::time)
        identity.push_back(operand.pass = pass_of(placement));
      if (operand.kind != Operand::Kind::item) continue;
      operand.item = instantiate(operand.item, placement);
      identity.push_back(operand.item.index);
    }
    const auto [entry, added] =
        instances_.try_emplace({item, identity}, Item{Item::Kind::metric, result_.metrics.size()});
    if (added) {
      metric.name = next_copy_name(item);
      result_.metrics.push_back(std::move(metric));
    }
    return memo->second = entry->second;
  }

  Selection asked_;
  CounterCapacity capacity_;
  bool exact_;
  // In the usual case, this one trial answers every question.
  bool all_fit_ = false;
  // They keep their counters while the other events take turns.
  std::vector<const Event*> pinned_;
  // By event; empty for one that is not packed.
  std::vector<std::string> banks_;
  int next_group_ = 0;

  std::set<Item> needed_;
  std::vector<Need> needs_;
  std::map<Item, Placement> placements_;

  Selection result_;
  std::map<std::pair<Item, Placement>, Item> visited_;
  std::map<std::pair<Item, std::vector<std::size_t>>, Item> instances_;
  std::map<Item, int> copies_;
  std::map<Item, Item> shown_;
  std::map<std::pair<std::string, std::size_t>, std::size_t> group_ids_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Selection schedule(Selection asked, Machine& machine, bool exact) {
  return Scheduler{std::move(asked), machine, exact}.run();
}

}  // namespace pm
