// The sections of the HTML report. Each gives its markup, or nothing if there is no data for it.
#pragma once

#include "report/html/markup.h"
#include "report/html/series.h"
#include "saved/ceilings.h"

namespace pm {

// The subject, the machine and how the measurement ended.
std::string html_page_header(const HtmlPage& page);
std::string html_summary(HtmlPage& page);
// The notes, and the explanations that have been asked for so far.
std::string html_notes(const HtmlPage& page);

std::string html_timelines(HtmlPage& page, const ReducedTimeline& whole);
std::string html_part_timelines(HtmlPage& page, const ReducedTimeline& parts);
// Of CPUs, cores, sockets and nodes.
std::string html_heat_maps(HtmlPage& page);
std::string html_processes(HtmlPage& page);
std::string html_regions(HtmlPage& page);
std::string html_part_table(HtmlPage& page, std::span<const std::size_t> parts);
// The same of all parts but the first, of a record set other than the page's totals.
std::string html_record_table(HtmlPage& page, const RecordSet& record_set);
std::string html_ranks(HtmlPage& page);
std::string html_application_counters(HtmlPage& page);
std::string html_top_down(HtmlPage& page);
std::string html_runs(HtmlPage& page);
std::string html_roofline(HtmlPage& page, const SavedCeilings& saved);

// By socket, node, core and number, as far as the parts say.
bool before_in_topology(const Part& a, const Part& b);

}  // namespace pm
