// A measurement as one HTML page, which is written when the measurement ends.
#include "base/text.h"
#include "report/html/sections.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

// The charts' fills for what was estimated, and for what has no value.
constexpr std::string_view html_patterns = R"x(<svg class="patterns" aria-hidden="true"><defs>
<pattern id="stripes" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2" height="7"/></pattern>
<pattern id="dots" width="5" height="5" patternUnits="userSpaceOnUse"><circle cx="2.5" cy="2.5" r="0.9"/></pattern>
</defs></svg>
)x";

constexpr std::string_view html_key = R"(<ul class="key">
<li><i class="solid"></i>counted</li>
<li><i class="striped"></i>~ estimated</li>
<li><i class="gap"></i>no value</li>
</ul>
)";

class HtmlWriter final : public Sink {
 public:
  HtmlWriter(Output& output, const SavedCeilings* ceilings)
      : output_{output}, ceilings_{ceilings} {}

  void begin(const Header& header) override {
    header_ = &header;
    whole_.emplace(header, ReducedTimeline::Of::whole);
    parts_.emplace(header, ReducedTimeline::Of::parts);
    regions_.emplace(header, ReducedTimeline::Of::regions);
  }

  void interval(const RecordSet& record_set) override {
    whole_->add(record_set);
    parts_->add(record_set);
    regions_->add(record_set);
  }

  void end(const RecordSet& totals, const Outcome& outcome) override {
    HtmlPage page{*header_, totals, outcome};
    const std::vector<HtmlSection> sections = sections_of(page);
    const std::string subject = html_excerpt(subject_of(*header_), 80);
    output_.write(html_page_start(subject.empty() ? "pm-stat" : "pm-stat: " + subject));
    output_.write(fmt::format("{}<header>{}</header>\n", html_patterns, html_page_header(page)));
    output_.write(html_sections(sections, html_key));
    output_.write("</body>\n</html>\n");
    output_.flush();
  }

 private:
  std::vector<HtmlSection> sections_of(HtmlPage& page) const {
    std::vector<HtmlSection> sections;
    const auto add = [&](const char* id, std::string title, std::string body) {
      if (!body.empty()) sections.push_back({id, std::move(title), std::move(body)});
    };
    // A section for each dimension of that origin, unless it has charts of its own.
    const auto add_tables = [&](Origin origin) {
      for (const DimensionInfo& info : dimensions) {
        if (info.origin != origin || info.is_hardware || info.dimension == Dimension::process)
          continue;
        const std::string table = html_part_table(page, page.parts_by(info.dimension));
        if (!table.empty()) add(info.plural, info.heading, html_card("", table));
      }
    };
    add("summary", "Summary", html_summary(page));
    add("ranks", "Ranks", html_ranks(page));
    add("top-down", "Top-down", html_top_down(page));
    if (ceilings_ != nullptr) add("roofline", "Roofline", html_roofline(page, *ceilings_));
    add("processes", "Processes", html_processes(page));
    add("timelines", "Timelines", html_timelines(page, *whole_));

    add("parts-over-time", fmt::format("Each {} over time", dimension_info(header_->split).noun),
        html_part_timelines(page, *parts_));
    add("heat-map", "Heat map", html_heat_maps(page));
    add("regions", "Regions", html_regions(page));
    add("regions-over-time", "Regions over time", html_part_timelines(page, *regions_));
    add_tables(Origin::per_flag);
    add("counters", "Application counters", html_application_counters(page));
    add_tables(Origin::devices);
    add("runs", "Runs", html_runs(page));
    // Last, since any section may refer to an explanation.
    sections.front().body += html_notes(page);
    return sections;
  }

  Output& output_;
  const SavedCeilings* ceilings_;
  const Header* header_ = nullptr;
  std::optional<ReducedTimeline> whole_;
  std::optional<ReducedTimeline> parts_;
  std::optional<ReducedTimeline> regions_;
};

}  // namespace

std::unique_ptr<Sink> make_html_writer(Output& output, const SavedCeilings* ceilings) {
  return std::make_unique<HtmlWriter>(output, ceilings);
}

}  // namespace pm
