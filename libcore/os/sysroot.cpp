#include "os/sysroot.h"

#include <cerrno>
#include <cstdlib>

#include "os/files.h"
#include "os/text.h"
#include "pm/error.h"

namespace pm {

Sysroot Sysroot::from_environment() {
  const char* folder = std::getenv("PM_SYSROOT");
  if (folder == nullptr || *folder == '\0') return {};
  Sysroot root{folder};
  if (!root.exists("/.")) {
    throw UsageError{fmt::format("cannot use PM_SYSROOT={}: {}", folder, error_text(errno)),
                     "point it at a folder that holds sys/ and proc/, or unset it"};
  }
  return root;
}

std::string Sysroot::path(std::string_view absolute) const {
  return folder_ + std::string{absolute};
}

bool Sysroot::exists(std::string_view absolute) const { return path_exists(path(absolute)); }

std::optional<std::string> Sysroot::read(std::string_view absolute) const {
  const auto text = read_file(path(absolute));
  if (!text) return std::nullopt;
  return std::string{trim(*text)};
}

std::optional<std::int64_t> Sysroot::read_integer(std::string_view absolute) const {
  const auto text = read(absolute);
  return text ? parse_signed(*text) : std::nullopt;
}

std::vector<std::string> Sysroot::list(std::string_view absolute) const {
  return list_folder(path(absolute));
}

}  // namespace pm
