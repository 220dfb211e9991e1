#include "bench/validate/top_down.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace pm {
namespace {

constexpr std::array first_top_down_level{"retiring", "bad_speculation", "frontend_bound",
                                          "backend_bound"};

// A share of the slots that the longer run adds, which leaves out start-up and preparation.
Value share_of_added_slots(const std::string& name, const WorkloadCount& shorter,
                           const WorkloadCount& longer) {
  const auto slots_of = [&](const WorkloadCount& run) {
    const auto found = run.shares.find(name);
    if (found == run.shares.end())
      return unavailable({fmt::format("the group {} has no {}", top_down_group, name)});
    return derived(found->second.number * run.value.number, run.value, found->second);
  };
  const Value before = slots_of(shorter);
  const Value after = slots_of(longer);
  return derived((after.number - before.number) / (longer.value.number - shorter.value.number),
                 after, before);
}

// The classes that share all slots out with `name`.
std::vector<std::string> top_down_rivals(const KnownAnswer& check, const std::string& name) {
  std::vector<std::string> rivals{first_top_down_level.begin(), first_top_down_level.end()};
  std::erase(rivals, check.events.back());
  if (name != check.events.back()) rivals.push_back(check.sibling_class);
  return rivals;
}

}  // namespace

CheckResult judge_top_down(const KnownAnswer& check, const WorkloadCount& shorter,
                           const WorkloadCount& longer) {
  const auto share = [&](const std::string& name) {
    return share_of_added_slots(name, shorter, longer);
  };
  CheckResult result{.check = check, .event = check.events.front()};
  if (const Value added =
          derived(longer.value.number - shorter.value.number, longer.value, shorter.value);
      added.status == Status::counted && added.number <= 0) {
    result.verdict = CheckResult::Verdict::fail;
    result.problem = {"more turns of the kernel took no more slots"};
    return result;
  }
  // Some CPUs have only the first level.
  if (!share(result.event).available()) result.event = check.events.back();
  const Value own = share(result.event);

  std::string rival;
  Value largest = counted(0);
  for (const std::string& name : top_down_rivals(check, result.event)) {
    const Value other = share(name);
    if (rival.empty() || other.number > largest.number) rival = name;
    largest = derived(std::max(largest.number, other.number), largest, other);
  }
  const Value lead = derived(own.number - largest.number, own, largest);
  if (!lead.available()) {
    result.problem = *lead.problem;
    return result;
  }

  const Value smt = share("smt_contention");
  const Number other_thread = smt.available() ? smt.number : 0;
  Number all = other_thread;
  for (const char* name : first_top_down_level) all += share(name).number;
  std::string fault;
  if (std::abs(all - 1) > top_down_slack) {
    fault = fmt::format("the classes of level 1 add up to {:.0f} % of the slots", 100 * all);
  } else if (own.number > 1 + top_down_slack) {
    fault = result.event + " has more than all the slots";
  } else if (lead.number <= 0) {
    fault = fmt::format("the kernel lands in {}, and not in {}", rival, result.event);
  }

  if (!fault.empty() && lead.status == Status::estimated) {
    result.problem = estimate_too_rough();
  } else if (!fault.empty() && other_thread > std::max(own.number, largest.number)) {
    result.problem = {"the core's other hardware thread took too many slots to judge this",
                      "try again when the machine is less busy"};
  } else {
    result.verdict = fault.empty() ? CheckResult::Verdict::pass : CheckResult::Verdict::fail;
    result.measured = static_cast<double>(own.number);
    result.rival_share = static_cast<double>(largest.number);
    if (!fault.empty()) result.problem = {fault};
  }
  return result;
}

}  // namespace pm
