#include "metrics/schedule/packing.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

namespace pm {
namespace {

constexpr std::size_t packing_budget = 20'000;
// For improving on the first answer. A question can cost a trial group.
constexpr std::size_t question_budget = 128;

EventIndices united(const EventIndices& a, const EventIndices& b) {
  EventIndices both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

// Branch and bound. Its first descent is best-fit decreasing, so any budget gives an answer.
class Packer {
 public:
  Packer(const std::vector<EventIndices>& sets, const Fits& fits)
      : sets_{sets}, fits_{fits}, order_(sets.size()), bin_of_(sets.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater{},
                             [&](std::size_t index) { return sets[index].size(); });
  }

  std::vector<std::size_t> solve() {
    place(0);
    // Bins are numbered by their first set, so that what was asked for first is counted first.
    std::map<std::size_t, std::size_t> numbers;
    for (std::size_t& bin : best_) bin = numbers.try_emplace(bin, numbers.size()).first->second;
    return best_;
  }

 private:
  [[nodiscard]] bool worth_going_on() const {
    // pack() has found that one bin is too few, so an answer with two is the best.
    return best_.empty() || (bins_.size() < best_count_ && best_count_ > 2 &&
                             tries_ < packing_budget && later_questions_ < question_budget);
  }

  bool fits(const EventIndices& set) {
    const auto [answer, is_new] = answers_.try_emplace(set);
    if (!is_new) return answer->second;
    if (!best_.empty()) ++later_questions_;
    return answer->second = fits_(set);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as there are sets, which the limits on events bound.
  void place(std::size_t depth) {
    if (depth == order_.size()) {
      best_ = bin_of_;
      best_count_ = bins_.size();
      return;
    }
    const std::size_t index = order_[depth];
    std::vector<std::pair<std::size_t, std::size_t>> growth_and_bin;
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
      growth_and_bin.emplace_back(united(bins_[bin], sets_[index]).size() - bins_[bin].size(), bin);
    }
    std::ranges::sort(growth_and_bin);
    for (const auto& [growth, bin] : growth_and_bin) {
      if (!worth_going_on()) return;
      EventIndices grown = united(bins_[bin], sets_[index]);
      ++tries_;
      if (growth > 0 && !fits(grown)) continue;
      bin_of_[index] = bin;
      bins_[bin].swap(grown);
      place(depth + 1);
      bins_[bin].swap(grown);
      // Nothing is better than a bin that holds the set already.
      if (growth == 0) return;
    }
    bin_of_[index] = bins_.size();
    bins_.push_back(sets_[index]);
    if (worth_going_on()) place(depth + 1);
    bins_.pop_back();
  }

  const std::vector<EventIndices>& sets_;
  const Fits& fits_;
  std::vector<std::size_t> order_;
  std::vector<EventIndices> bins_;
  std::vector<std::size_t> bin_of_;
  std::vector<std::size_t> best_;
  std::size_t best_count_ = 0;
  std::size_t tries_ = 0;
  std::map<EventIndices, bool> answers_;
  std::size_t later_questions_ = 0;
};

}  // namespace

std::vector<std::size_t> pack(const std::vector<EventIndices>& sets, const Fits& fits) {
  const EventIndices all = std::accumulate(sets.begin(), sets.end(), EventIndices{}, united);
  if (all.empty() || fits(all)) return std::vector<std::size_t>(sets.size());
  return Packer{sets, fits}.solve();
}

}  // namespace pm
