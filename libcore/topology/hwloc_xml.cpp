#include "topology/hwloc_xml.h"

#include <cerrno>

#include "os/files.h"
#include "os/text.h"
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

std::string version_in_root_tag(std::string_view text) {
  const auto tag = text.substr(0, text.find('>'));
  const auto start = tag.find_first_of("\"'", tag.find("version"));
  if (start == std::string_view::npos) return {};
  return std::string{tag.substr(start + 1, tag.find(tag[start], start + 1) - start - 1)};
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
  return {.text = text, .version = version_in_root_tag(text)};
}

}  // namespace pm
