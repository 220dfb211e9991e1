// A measurement as CSV: a row for each record.
#include "report/stat_fields.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

class CsvWriter final : public Sink {
 public:
  explicit CsvWriter(Output& output) : output_{output} {}

  void begin(const Header& header) override {
    header_ = &header;
    output_.write(csv_header(record_fields(header, Slice{.parts = {Part{}}}, Record{})));
  }

  void interval(const Slice& slice) override {
    for (const Record& record : slice.records)
      output_.write(csv_line(record_fields(*header_, slice, record)));
    if (!slice.run) output_.flush();
  }

  void end(const Slice& totals, const Outcome& outcome) override {
    for (const Slice& run : outcome.runs) interval(run);
    interval(totals);
  }

 private:
  Output& output_;
  const Header* header_ = nullptr;
};

}  // namespace

std::unique_ptr<Sink> make_csv_writer(Output& output) {
  return std::make_unique<CsvWriter>(output);
}

}  // namespace pm
