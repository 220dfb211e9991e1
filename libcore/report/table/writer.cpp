// A measurement for people: any timeline, and then the summary.
#include "report/stat_writers.h"
#include "report/table/fit.h"
#include "report/table/live.h"
#include "report/table/summary.h"
#include "report/table/timeline.h"

namespace pm {
namespace {

class TableWriter final : public Sink {
 public:
  TableWriter(Output& output, const SavedCeilings* ceilings)
      : output_{output}, ceilings_{ceilings} {}

  void begin(const Header& header) override {
    header_ = &header;
    display_ = display_of(output_);
    if (!header.interval) return;
    // A command's own output would be drawn over.
    if (display_.is_terminal && header.command.empty() && !header.replayed && !header.rank) {
      live_.emplace(header, display_.colour);
    } else {
      timeline_.emplace(header, display_);
    }
  }

  void interval(const RecordSet& record_set) override {
    output_.write(
        live_ ? live_->frame_for(record_set, output_.terminal().value_or(TerminalSize{80, 24}))
              : timeline_->rows_for(record_set));
    output_.flush();
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    output_.write(summary_text(*header_, totals, outcome, display_, ceilings_));
    output_.flush();
  }

 private:
  Output& output_;
  const SavedCeilings* ceilings_;
  const Header* header_ = nullptr;
  Display display_;
  std::optional<LiveView> live_;
  std::optional<TimelineTable> timeline_;
};

}  // namespace

std::unique_ptr<Sink> make_table_writer(Output& output, const SavedCeilings* ceilings) {
  return std::make_unique<TableWriter>(output, ceilings);
}

}  // namespace pm
