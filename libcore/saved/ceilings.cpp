#include "saved/ceilings.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/json_stream.h"
#include "base/text.h"
#include "os/files.h"
#include "saved/fields.h"

namespace pm {
namespace {

constexpr std::size_t roofline_limit_bytes = std::size_t{1} << 20;
constexpr std::size_t most_thread_counts = 64;
constexpr std::size_t most_ceilings_each = 16;
constexpr const char* roofline_remedy = "give a file that pm-bench roofline --json -o FILE wrote";

SavedCeiling read_ceiling(const JsonValue& json) {
  if (!json->is_object()) json.must_be("a list of objects");
  SavedCeiling ceiling{.name = json["name"].as_text(),
                       .reason = json["reason"].as_text(),
                       .disturbed = json["disturbed"].as_flag()};
  if (ceiling.name.empty()) json.refuse("a ceiling has no \"name\"");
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
  // The items are read only after the schema, which explains a file of another kind best.
  std::vector<ParsedJson> items;
  std::string key;
  std::optional<ParsedJson> whole;
  const auto take_item = [&](ParsedJson& item, std::string_view list) {
    items.push_back(item);
    key = list;
  };
  const auto take = [&](ParsedJson& object, bool complete) {
    if (whole) JsonValue{object}.refuse("more follows the end of the document");
    if (const JsonValue schema = JsonValue{object}["schema"])
      require_schema(schema, "pm.roofline/", "", roofline_remedy);
    if (!complete) JsonValue{items.empty() ? object : items.back()}.refuse("it is cut off");
    whole = std::move(object);
  };
  read_json_stream([&] { return std::exchange(text, {}); }, {{"ceilings"}, take_item, take});
  if (!whole) throw JsonFault{1, "it is empty"};
  const JsonValue document{*whole};
  if (items.empty()) document.refuse("it has no list of \"ceilings\"");

  SavedCeilings saved{.notes = document["notes"].as_texts()};
  for (const ParsedJson& parsed : items) {
    const JsonValue item{parsed, key};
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
      item.refuse("it has too many ceilings to draw");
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
