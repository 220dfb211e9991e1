#include "report/listings/read_cost.h"

#include "base/text.h"
#include "base/units.h"
#include "report/data/json.h"
#include "report/listings/listing.h"
#include "report/table/live.h"

namespace pm {
namespace {

Fields operation_fields(const OperationCost& cost) {
  const auto quantile = [&](double share) {
    return cost.seconds.empty() ? FieldValue{} : FieldValue{cost.quantile(share)};
  };
  return {{"name", cost.name},
          {"path", text_or_null(cost.path)},
          {"samples", std::uint64_t{cost.seconds.size()}},
          {"min", quantile(0)},
          {"median", quantile(0.5)},
          {"p99", quantile(0.99)},
          {"unit", std::string{"s"}}};
}

Cell time_cell(double seconds) {
  const Scaled text = scale_for_reading(seconds, "s");
  return {text.number + " " + text.unit};
}

std::string read_cost_table(const ReadCosts& costs, const Display& display) {
  std::vector<Row> rows{heading_row({"", "minimum", "median", "p99", "min to p99", "through"})};
  for (const OperationCost& cost : costs.operations) {
    std::deque<std::optional<double>> heights;
    for (const HistogramBin& bin : cost_histogram(cost)) heights.emplace_back(bin.count);
    heights.pop_back();
    rows.push_back({{cost.description},
                    time_cell(cost.quantile(0)),
                    time_cell(cost.quantile(0.5)),
                    time_cell(cost.quantile(0.99)),
                    {sparkline(heights, heights.size()), Style::good},
                    {cost.path, Style::dim}});
  }
  std::vector<Column> columns{
      {Align::left, 1}, {Align::right}, {Align::right}, {Align::right}, {}, {}};
  return "\n " + styled(costs.names, Style::bold, display.colour) + "\n\n" +
         fitted_table(columns, rows, display, {.ends_in_words = true}) +
         note_paragraphs(costs.notes, display.width) + "\n";
}

}  // namespace

void write_mean_read_cost(const MeanReadCost& cost, Format format, Output& output) {
  if (format == Format::json) {
    output.write(json_text(json_object({{"schema", std::string{"pm.read-mean/1"}},
                                        {"initialize_s", cost.initialise_s},
                                        {"read_s", cost.read_s}})) +
                 "\n");
  } else {
    output.write(fmt::format("{:.1f}, {:.3f}\n", cost.initialise_s * 1e6, cost.read_s * 1e6));
  }
  output.flush();
}

void write_read_costs(const ReadCosts& costs, Format format, Output& output) {
  Listing listing = listing_of("operations", "pm.read/1", costs.operations, operation_fields);
  listing.notes = costs.notes;
  listing.nested_key = "histogram";
  for (const OperationCost& cost : costs.operations) {
    auto& bins = listing.nested.emplace_back();
    for (const HistogramBin& bin : cost_histogram(cost))
      bins.push_back({{"up_to", bin.up_to_s}, {"count", std::uint64_t{bin.count}}});
  }
  listing.table = std::bind_front(read_cost_table, std::cref(costs));
  write_listing(listing, format, output);
}

}  // namespace pm
