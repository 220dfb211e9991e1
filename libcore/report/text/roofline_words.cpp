#include "report/text/roofline_words.h"

#include "base/text.h"
#include "base/units.h"

namespace pm {

std::string share_words(const RooflinePoint& point, const RooflineBound& bound) {
  const auto percent = static_cast<double>(100 * bound.share);
  return fmt::format(
      "{}{}{} %", bound.ceiling.disturbed ? "≤ " : "", point.is_estimate() ? "~" : "",
      percent < 100 ? fmt::format("{:.3g}", percent) : fmt::format("{:.0f}", percent));
}

std::string kind_words(const RooflinePoint& point) {
  return point.precision + (point.is_stated ? ", stated by the program" : "");
}

std::vector<std::string> roofline_remarks(const RooflinePoints& found, const RecordSet& totals,
                                          const SavedCeilings& saved) {
  // Each remark is made once, however many points need it.
  std::set<std::string> remarks;
  for (const RooflinePoint& point : found.points) {
    if (!point.threads) continue;
    if (!point.intensity)
      remarks.insert("Without an intensity, a rate is compared only with the peak.");
    for (const ThreadCeilings& each : ceilings_for(saved, point.threads)) {
      if (each.is_interpolated) {
        remarks.insert(fmt::format(
            "The ceilings of {0} threads are upper limits, worked out from other numbers of "
            "threads. To measure them, give pm-bench roofline --pin with {0} CPUs.",
            each.threads));
      } else if (each.threads != *point.threads) {
        remarks.insert(fmt::format("A region of {} is compared with the ceilings of {}.",
                                   count_with_noun(*point.threads, "thread"), each.threads));
      }
      if (const auto bound = bound_of(point, each.ceilings); bound && bound->share > 1.05L) {
        remarks.insert(
            "A share over 100 % means that stated bytes came from a cache, or that the ceilings "
            "are too low for this machine.");
      }
    }
  }
  std::vector<std::string> all{remarks.begin(), remarks.end()};
  if (const auto& parts = found.doubtful_parts; !parts.empty()) {
    all.push_back(
        fmt::format("A region whose rate or intensity has a warning gets no point: {}{}.",
                    totals.parts[parts[0]].region,
                    parts.size() == 1 ? "" : fmt::format(" and {} more", parts.size() - 1)));
  }
  return all;
}

}  // namespace pm
