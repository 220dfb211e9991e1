// Reads an hwloc XML file into the narrow form that hwloc's built-in parser accepts.
#pragma once

#include <string>

namespace pm {

inline constexpr std::size_t xml_limit_bytes = std::size_t{64} << 20;

struct HwlocXml {
  std::string text;
  // As in the file, such as "2.0". Empty in files from hwloc 1, which have none.
  std::string version;
  std::size_t cpu_count = 0;
};

// Throws if the file cannot be read or is plainly no whole topology. Errors call it `origin`.
HwlocXml read_hwloc_xml(const std::string& path, const std::string& origin);

}  // namespace pm
