// Feeds arbitrary text to each parser, and on through binding, packing and planning.
#pragma once

#include "measure/records.h"
#include "metrics/likwid_file.h"
#include "pm/error.h"
#include "support/fixture_machine.h"

namespace pm {

// Bad text may be refused, and nothing else: false if it was. Any other exception is a fault.
inline bool feed_parser(std::string_view parser, std::string_view text) {
  static FixtureMachine server{"sapphirerapids"};
  static FixtureMachine laptop{"alderlake"};
  FixtureMachine& fixture = text.size() % 2 == 0 ? server : laptop;
  std::vector<std::string> saved;
  try {
    Selector selector{fixture.catalog(), Target{}};
    if (parser == "events") selector.add_events(std::string{text});
    if (parser == "formula") selector.add_metric("m=" + std::string{text});
    if (parser == "group") selector.add_group(parse_group(text, "file"));
    if (parser == "likwid") selector.add_group(parse_likwid_group(text, "NAME", "file"));
    selector.add_default_metrics();
    const Selection selection = schedule(selector.take(), fixture.machine(), text.size() % 3 == 0);
    fixture.plan(selection);

    Samples samples;
    for (std::size_t i = 0; i < selection.events.size(); ++i)
      samples.push_back({i, {}, {i * 1000, 2, 1}});
    Sheet sheet{selection.events.size()};
    sheet.add(samples, selection.events, Partition{Split::none, nullptr});
    Header header;
    define(selection, header);
    make_slice(selection, sheet, std::vector<Value>(selection.passes, counted(1)), std::nullopt);
    for (const Definition& definition : header.definitions) {
      if (!definition.formula.empty() && definition.formula.size() < 4000)
        saved.push_back(definition.formula);
    }
  } catch (const Error&) {
    return false;
  }
  // A formula in a result must be readable again.
  return std::ranges::all_of(
      saved, [](const std::string& formula) { return !Formula{formula}.text().empty(); });
}

}  // namespace pm
