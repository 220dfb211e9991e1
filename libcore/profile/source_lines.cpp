#include "profile/source_lines.h"

#include <sys/stat.h>

#include <set>

#include "base/escape.h"
#include "base/text.h"
#include "os/files.h"

namespace pm {
namespace {

constexpr std::size_t hot_function_limit = 20;
constexpr double least_hot_share = 0.005;
constexpr std::uint32_t context_lines = 2;
constexpr std::size_t source_line_limit_bytes = 200;

std::vector<HotFunction> hot_functions_in(const Profile& profile,
                                          const std::set<std::uint32_t>& files) {
  const auto has_source = [&](std::uint32_t node) {
    return files.contains(profile.frames[profile.calls[node].frame].file);
  };
  const auto sums = sums_by_node(profile);
  std::map<std::uint32_t, HotFunction> by_function;
  for (const auto& [stack, sum] : sums) {
    std::uint32_t node = stack;
    while (node != CallTree::root && !has_source(node)) node = profile.calls[node].parent;
    if (node != CallTree::root) by_function[profile.function_at(node)].self += sum.amount;
  }
  std::erase_if(by_function, [&](const auto& entry) {
    return profile.sampled.share_of(entry.second.self) < least_hot_share;
  });

  for (const auto& [stack, sum] : sums) {
    std::set<const HotLine*> seen;
    for (std::uint32_t node = stack; node != CallTree::root; node = profile.calls[node].parent) {
      const ProfileFrame& frame = profile.frames[profile.calls[node].frame];
      const auto hot = by_function.find(frame.function);
      if (hot == by_function.end() || !has_source(node)) continue;
      HotLine& line = hot->second.lines[{frame.file, frame.line}];
      if (node == stack) line.self += sum.amount;
      if (seen.insert(&line).second) line.total += sum.amount;
    }
  }
  std::vector<HotFunction> hot;
  for (auto& [function, entry] : by_function) {
    entry.function = function;
    hot.push_back(std::move(entry));
  }
  std::ranges::stable_sort(hot, std::greater{}, &HotFunction::self);
  hot.resize(std::min(hot.size(), hot_function_limit));
  return hot;
}

bool is_current_source(const std::string& path, std::int64_t built_s) {
  struct stat facts {};
  // A relative path is of the machine that built the code. The system's headers are not for
  // editing.
  return path.starts_with('/') && !path.starts_with("/usr/include/") &&
         !path.starts_with("/usr/lib/") && ::stat(path.c_str(), &facts) == 0 &&
         S_ISREG(facts.st_mode) && facts.st_mtim.tv_sec <= built_s;
}

}  // namespace

std::vector<HotFunction> hot_functions(const Profile& profile) {
  std::set<std::uint32_t> files;
  for (const auto& entry : profile.source_lines) files.insert(entry.first.first);
  return hot_functions_in(profile, files);
}

void add_source_lines(Profile& profile, const std::map<std::uint32_t, std::int64_t>& built_s) {
  std::set<std::uint32_t> files;
  for (const auto& [file, time_s] : built_s) {
    if (is_current_source(profile.files[file], time_s)) files.insert(file);
  }
  std::map<std::uint32_t, std::set<std::uint32_t>> wanted;
  for (const HotFunction& hot : hot_functions_in(profile, files)) {
    for (const auto& entry : hot.lines) {
      const auto [file, line] = entry.first;
      for (std::uint32_t i = 0; i <= 2 * context_lines; ++i)
        wanted[file].insert(line + i - context_lines);
    }
  }
  for (const auto& [file, numbers] : wanted) {
    const std::string text = read_file(profile.files[file]).value_or("");
    const std::vector<std::string_view> lines = split(text, '\n');
    for (const std::uint32_t number : numbers) {
      if (number == 0 || number > lines.size()) continue;
      std::string_view line = lines[number - 1];
      if (line.ends_with('\r')) line.remove_suffix(1);
      profile.source_lines[{file, number}] = valid_utf8(line.substr(0, source_line_limit_bytes));
    }
  }
}

}  // namespace pm
