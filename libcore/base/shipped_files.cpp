#include "base/shipped_files.h"

#include <array>
#include <map>
#include <mutex>

#include "base/json_file.h"
#include "base/text.h"

namespace pm {
namespace {

using namespace std::string_view_literals;

struct ShippedFile {
  std::string_view path;
  std::string_view text;
};

constexpr std::array shipped_files{
#include "shipped_files.inc"
};

}  // namespace

std::optional<std::string_view> shipped_text(std::string_view path) {
  for (const ShippedFile& file : shipped_files) {
    if (equal_ignoring_case(file.path, path)) return file.text;
  }
  return std::nullopt;
}

const Json& shipped_file(std::string_view path) {
  static std::mutex mutex;
  // Never freed, since a report at exit may still use them.
  static auto& parsed = *new std::map<std::string, JsonFile>;
  const std::lock_guard lock{mutex};
  const std::string key = lowercase(path);
  return parsed.try_emplace(key, shipped_text(path).value_or("null"), key).first->second.top();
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
