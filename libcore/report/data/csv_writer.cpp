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
    output_.write(csv_header(record_fields(header, RecordSet{.parts = {Part{}}}, Record{})));
  }

  void interval(const RecordSet& record_set) override {
    write_records(record_set);
    output_.flush();
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    for_each_further_record_set(*header_, outcome,
                                [this](const RecordSet& record_set) { write_records(record_set); });
    interval(totals);
  }

 private:
  void write_records(const RecordSet& record_set) {
    for (const Record& record : record_set.records)
      output_.write(csv_line(record_fields(*header_, record_set, record)));
  }

  Output& output_;
  const Header* header_ = nullptr;
};

}  // namespace

std::unique_ptr<Sink> make_csv_writer(Output& output) {
  return std::make_unique<CsvWriter>(output);
}

}  // namespace pm
