#include "saved/ceilings.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/text.h"
#include "os/files.h"
#include "saved/json_stream.h"

namespace pm {
namespace {

constexpr std::size_t roofline_limit_bytes = std::size_t{1} << 20;
constexpr std::size_t most_thread_counts = 64;
constexpr std::size_t most_ceilings_each = 16;
constexpr const char* roofline_remedy = "give a file that pm-bench roofline --json -o FILE wrote";

void require_roofline_schema(const JsonValue& document) {
  constexpr std::string_view family = "pm.roofline/";
  const JsonValue& schema = document["schema"];
  const std::string name = lowercase(trim(schema.as_text()));
  if (!schema || name == "pm.roofline/1") return;
  if (name.starts_with(family) && parse_finite(name.substr(family.size())) > 1) {
    throw JsonFault{schema.line,
                    fmt::format("its schema, {:.40}, is newer than pm.roofline/1", name),
                    "read it with a newer version of pm"};
  }
  throw JsonFault{schema.line, fmt::format("its schema is '{:.40}', not pm.roofline/1", name)};
}

SavedCeiling read_ceiling(const JsonValue& json) {
  if (json.type != JsonValue::Type::object) json.must_be("a list of objects");
  SavedCeiling ceiling{.name = json["name"].as_text(),
                       .reason = json["reason"].as_text(),
                       .disturbed = json["disturbed"].as_flag()};
  if (ceiling.name.empty()) throw JsonFault{json.line, "a ceiling has no \"name\""};
  ceiling.is_bandwidth = !ceiling.name.starts_with("flops");
  const char* unit = ceiling.is_bandwidth ? "B/s" : "FLOP/s";
  if (json["unit"] && !equal_ignoring_case(json["unit"].as_text(), unit))
    json["unit"].must_be(unit);
  if (const auto value = json["value"].as_number()) {
    if (*value < 1 || *value > 1e30) json["value"].must_be("a rate from 1 to 1e30, or null");
    ceiling.value = static_cast<double>(*value);
  } else if (ceiling.reason.empty()) {
    ceiling.reason = "the saved roofline gives no reason";
  }
  return ceiling;
}

SavedCeilings parse_ceilings(std::string_view text) {
  // The schema says best what is wrong with a foreign file, so the items wait for it.
  std::vector<JsonValue> items;
  std::optional<JsonValue> document;
  const auto take = [&](JsonValue& object, bool complete) {
    if (document) throw JsonFault{object.line, "more follows the end of the document"};
    require_roofline_schema(object);
    if (!complete)
      throw JsonFault{items.empty() ? object.line : items.back().line, "it is cut off"};
    document = std::move(object);
  };
  read_json_stream([&] { return std::exchange(text, {}); },
                   {"ceilings", [&](const JsonValue& item) { items.push_back(item); }, take});
  if (!document) throw JsonFault{1, "it is empty"};
  if (items.empty()) throw JsonFault{document->line, "it has no list of \"ceilings\""};

  SavedCeilings saved{.notes = (*document)["notes"].as_texts()};
  for (const JsonValue& item : items) {
    SavedCeiling ceiling = read_ceiling(item);
    auto& list = saved.by_threads[item["threads"].as_whole(1).value_or(1)];
    // On a machine with one CPU, one thread and all threads are the same.
    const auto same = std::ranges::find(list, ceiling.name, &SavedCeiling::name);
    if (same == list.end()) {
      list.push_back(std::move(ceiling));
    } else if (ceiling.value > same->value) {
      *same = std::move(ceiling);
    }
    if (list.size() > most_ceilings_each || saved.by_threads.size() > most_thread_counts)
      throw JsonFault{item.line, "it has too many ceilings to draw"};
  }
  return saved;
}

}  // namespace

SavedCeilings read_saved_ceilings(const std::string& path) {
  const auto text = read_file(path == "-" ? "/dev/stdin" : path, roofline_limit_bytes);
  if (!text) {
    throw Error{fmt::format("cannot read the roofline '{}': {}", path, error_text(errno)),
                roofline_remedy};
  }
  try {
    return parse_ceilings(*text);
  } catch (const JsonFault& fault) {
    throw Error{
        fmt::format("cannot read the roofline '{}', line {}: {}", path, fault.line(), fault.what()),
        fault.remedy().empty() ? roofline_remedy : fault.remedy()};
  }
}

}  // namespace pm
