#include "base/shipped_files.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/immortal.h"
#include "base/json_file.h"
#include "base/suggest.h"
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

const JsonFile* shipped_source(std::string_view path) {
  const auto text = shipped_text(path);
  if (!text) return nullptr;
  static std::mutex mutex;
  // Never freed, since a report at exit may still use them.
  static auto& parsed = *new std::map<std::string, JsonFile>;
  const std::lock_guard lock{mutex};
  const std::string key = lowercase(path);
  return &parsed.try_emplace(key, *text, key).first->second;
}

const Json& shipped_file(std::string_view path) {
  static const Json& none = immortal(Json{});
  const JsonFile* file = shipped_source(path);
  return file == nullptr ? none : file->top();
}

std::vector<const JsonFile*> with_bases(
    const JsonFile& file, std::string_view folder,
    const std::function<const JsonFile*(const std::string&)>& find_other) {
  std::vector<const JsonFile*> files{&file};
  while (has_value_at(files.back()->top(), "extends")) {
    const JsonFile& last = *files.back();
    const Json& extends = value_at(last.top(), "extends");
    const std::string& name = string_at(extends);
    if (name.empty()) last.refuse(extends, "'extends' is not a name", "give one name, in quotes");
    const JsonFile* base = shipped_source(fmt::format("{}{}.json", folder, name));
    if (base == nullptr && find_other) base = find_other(name);
    if (base == nullptr) {
      const auto names = shipped_names(folder);
      last.refuse(extends, fmt::format("there is no file '{}' to extend", name),
                  did_you_mean(name, names, "choose from " + join(names, ", ")));
    }
    if (std::ranges::count(files, base) > 0) {
      last.refuse(extends, fmt::format("extending '{}' leads back to this file", name),
                  "remove 'extends' from one file of the cycle");
    }
    files.push_back(base);
  }
  return files;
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
