#include "base/shipped_files.h"

#include <doctest/doctest.h>

#include "base/json.h"
#include "os/files.h"

namespace pm {

TEST_CASE("each compiled file equals what the JSON parser reads from its source") {
  for (const std::string folder : {"", "cpus/", "likwid/"}) {
    const auto names = shipped_names(folder);
    CHECK(names.size() > 3);
    for (const std::string& name : names) {
      const std::string path = folder + name + ".json";
      CAPTURE(path);
      const auto text = read_file(PM_FIXTURES "/../../groups/" + path, std::size_t{1} << 20);
      CHECK(shipped_file(path) == Json::parse(text.value()));
    }
  }
}

}  // namespace pm
