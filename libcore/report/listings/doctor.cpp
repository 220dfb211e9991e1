// The listing of the doctor's findings.
#include "base/text.h"
#include "report/listings/listing.h"

namespace pm {
namespace {

Fields finding_fields(const Finding& finding) {
  return {{"name", finding.name},
          {"ok", !finding.limits},
          {"detail", finding.detail},
          {"fix", text_or_null(finding.fix)}};
}

}  // namespace

Listing doctor_listing(const std::vector<Finding>& findings) {
  Listing listing = listing_of("checks", "pm.doctor/1", findings, finding_fields);
  listing.table = [&findings](const Display& display) {
    const std::string indent(27, ' ');
    std::string text;
    std::vector<Finding> limits_first = findings;
    std::ranges::stable_sort(limits_first, std::greater{}, &Finding::limits);
    for (const Finding& finding : limits_first) {
      text += " " + styled(finding.limits ? "limited" : "ok     ",
                           finding.limits ? Style::warning : Style::good, display.colour);
      text += fmt::format(" {:18}", finding.name) +
              paragraph(indent, finding.detail, display.width).substr(indent.size());
      if (!finding.fix.empty())
        text += indent + styled("-> " + finding.fix, Style::bold, display.colour) + "\n";
    }
    return text;
  };
  return listing;
}

}  // namespace pm
