#include "base/shipped_files.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "os/files.h"

namespace pm {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): as deep as the files nest.
bool same_tree(const JsonNode& a, const JsonNode& b) {
  return a.type == b.type && a.key == b.key && a.text == b.text && a.number == b.number &&
         std::ranges::equal(a.children, b.children, same_tree);
}

}  // namespace

TEST_CASE("each compiled file equals what the JSON parser reads from its source") {
  for (const std::string folder : {"", "cpus/", "likwid/"}) {
    const auto names = shipped_names(folder);
    CHECK(names.size() > 3);
    for (const std::string& name : names) {
      const std::string path = folder + name + ".json";
      CAPTURE(path);
      const auto text = read_file(PM_FIXTURES "/../../groups/" + path, std::size_t{1} << 20);
      CHECK(same_tree(shipped_file(path), JsonDocument{text.value(), path}.top()));
    }
  }
}

}  // namespace pm
