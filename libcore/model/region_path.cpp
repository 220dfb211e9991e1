#include "model/region_path.h"

namespace pm {

std::string region_path(std::string_view outer, std::string_view name) {
  std::string path{outer};
  if (!path.empty()) path += '/';
  for (const char letter : name) {
    if (letter == '/' || letter == '\\') path += '\\';
    path += letter;
  }
  return path;
}

std::vector<std::string> region_names(std::string_view path) {
  std::vector<std::string> names(1);
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (path[i] == '/') {
      names.emplace_back();
      continue;
    }
    if (path[i] == '\\' && i + 1 < path.size()) ++i;
    names.back() += path[i];
  }
  return names;
}

}  // namespace pm
