// A measurement as CSV: a row for each record.
#include "report/data/stat_fields.h"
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
    write_records(slice);
    output_.flush();
  }

  void end(const Slice& totals, const Outcome& outcome) override {
    for_each_further_slice(*header_, outcome, [this](const Slice& slice) { write_records(slice); });
    interval(totals);
  }

 private:
  void write_records(const Slice& slice) {
    for (const Record& record : slice.records)
      output_.write(csv_line(record_fields(*header_, slice, record)));
  }

  Output& output_;
  const Header* header_ = nullptr;
};

}  // namespace

std::unique_ptr<Sink> make_csv_writer(Output& output) {
  return std::make_unique<CsvWriter>(output);
}

}  // namespace pm
