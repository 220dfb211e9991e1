#include "topology/hwloc_xml.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/cpu_list.h"
#include "os/files.h"
#include "pm/error.h"

namespace pm {
namespace {

std::string without_xml_comments(std::string_view text) {
  std::string result;
  while (true) {
    const auto start = text.find("<!--");
    result += text.substr(0, start);
    const auto end = text.find("-->", start);
    if (end == std::string_view::npos) return result;
    text.remove_prefix(end + 3);
  }
}

// Empty if the tag has no such attribute.
std::string_view xml_attribute(std::string_view tag, std::string_view name) {
  auto at = tag.find(name);
  while (at != std::string_view::npos && at > 0 && !trim(tag.substr(at - 1, 1)).empty()) {
    at = tag.find(name, at + 1);
  }
  const auto start = tag.find_first_of("\"'", at);
  if (start == std::string_view::npos) return {};
  return tag.substr(start + 1, tag.find(tag[start], start + 1) - start - 1);
}

// The os_index of each object of a type, or cpu_limit where there is no such number.
std::vector<std::uint64_t> os_indexes_in_xml(std::string_view text, std::string_view type) {
  std::vector<std::uint64_t> numbers;
  for (const auto tag : split(text, '<')) {
    if (tag.starts_with("object") && xml_attribute(tag, "type") == type) {
      numbers.push_back(parse_unsigned(xml_attribute(tag, "os_index")).value_or(cpu_limit));
    }
  }
  return numbers;
}

}  // namespace

HwlocXml read_hwloc_xml(const std::string& path, const std::string& origin) {
  const auto refusal = [&](const std::string& cause,
                           const char* remedy = "make one with: lstopo --disallowed machine.xml") {
    return Error{fmt::format("cannot read {}: {}", origin, cause), remedy};
  };
  const auto file = read_file(path == "-" ? "/dev/stdin" : path, xml_limit_bytes);
  if (!file && errno == EFBIG) {
    throw refusal(fmt::format("it is larger than {} MiB", xml_limit_bytes >> 20),
                  "leave out the devices with: lstopo --no-io machine.xml");
  }
  if (!file) throw refusal(error_text(errno));
  if (trim(*file).empty()) throw refusal("it is empty");
  if (file->starts_with("\xff\xfe") || file->starts_with("\xfe\xff")) {
    throw refusal("it is in UTF-16", "convert it with: iconv -f UTF-16 -t UTF-8");
  }

  // hwloc stops at a byte-order mark, a comment or a carriage return.
  std::string text = without_xml_comments(*file);
  std::erase(text, '\r');
  const auto start = text.find("<topology");
  if (start == std::string::npos) throw refusal("it is not hwloc XML: it has no <topology>");
  if (!contains(text, "</topology>")) {
    throw refusal("it is cut short: it has no </topology>", "copy or export it again");
  }
  text.erase(0, start);
  const auto cpus = os_indexes_in_xml(text, "PU");
  // hwloc would take seconds and gigabytes to make a bit mask that reaches such a number.
  const auto too_high = [](std::uint64_t number) { return number >= cpu_limit; };
  if (std::ranges::any_of(cpus, too_high) ||
      std::ranges::any_of(os_indexes_in_xml(text, "NUMANode"), too_high)) {
    throw refusal(fmt::format("a CPU or NUMA node has no os_index below {}", cpu_limit));
  }
  std::string version{xml_attribute(text.substr(0, text.find('>')), "version")};
  return {.text = std::move(text), .version = std::move(version), .cpu_count = cpus.size()};
}

}  // namespace pm
