#include "sources/perf/source.h"

#include "sources/perf/counting/meter.h"
#include "sources/perf/names/resolver.h"

namespace pm {
namespace {

class PerfSource final : public Source {
 public:
  explicit PerfSource(Machine& machine) : resolver_{machine} {}

  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::perf; }
  [[nodiscard]] std::string description() const override {
    return "CPU counters, kernel events, tracepoints and breakpoints, through perf_event";
  }

  EventListing list(bool everything) override { return resolver_.list(everything); }
  Events resolve(const std::string& name) override { return resolver_.resolve(name); }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    return open_counters(events, own, target, resolver_.pmus());
  }

 private:
  PerfResolver resolver_;
};

}  // namespace

std::unique_ptr<Source> make_perf_source(Machine& machine) {
  return std::make_unique<PerfSource>(machine);
}

}  // namespace pm
