#include "base/shipped_files.h"

#include <array>

#include "base/text.h"

namespace pm {
namespace {

using namespace std::string_view_literals;

struct ShippedFile {
  std::string_view path;
  JsonNode top;
};
using Type = JsonNode::Type;

#include "shipped_files.inc"

}  // namespace

const JsonNode& shipped_file(std::string_view path) {
  static constexpr JsonNode missing;
  for (const ShippedFile& file : shipped_files) {
    if (equal_ignoring_case(file.path, path)) return file.top;
  }
  return missing;
}

std::vector<std::string> shipped_names(std::string_view folder) {
  std::vector<std::string> names;
  for (const ShippedFile& file : shipped_files) {
    if (!file.path.starts_with(folder)) continue;
    const std::string_view name = file.path.substr(folder.size());
    if (!contains(name, "/")) names.emplace_back(name.substr(0, name.rfind('.')));
  }
  return names;
}

}  // namespace pm
