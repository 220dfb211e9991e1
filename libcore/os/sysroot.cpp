#include "os/sysroot.h"

#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "os/files.h"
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

bool Sysroot::exists(std::string_view absolute) const {
  const std::string file = path(absolute);
  if (path_exists(file)) return true;
  require_true_absence(file);
  return false;
}

std::optional<std::string> Sysroot::read(std::string_view absolute) const {
  const std::string file = path(absolute);
  if (const auto text = read_file(file)) return std::string{trim(*text)};
  require_true_absence(file);
  return std::nullopt;
}

std::optional<std::int64_t> Sysroot::read_integer(std::string_view absolute) const {
  const auto text = read(absolute);
  return text ? parse_signed(*text) : std::nullopt;
}

std::vector<std::string> Sysroot::list(std::string_view absolute) const {
  const std::string folder = path(absolute);
  auto names = list_folder(folder);
  if (names.empty()) require_true_absence(folder);
  return names;
}

}  // namespace pm
