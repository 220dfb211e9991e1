#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <string_view>

#include "base/text.h"
#include "os/unique_fd.h"
#include "pm/error.h"

namespace pm {
namespace {

std::optional<std::string> read_to_end(int fd, std::size_t limit_bytes) {
  std::string text;
  std::array<char, 4096> block;
  while (text.size() <= limit_bytes) {
    const ssize_t size = ::read(fd, block.data(), block.size());
    if (size == 0) return text;
    if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
    if (size < 0 && errno != EINTR) return std::nullopt;
  }
  errno = EFBIG;
  return std::nullopt;
}

struct FolderCloser {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t limit_bytes) {
  const UniqueFd file{
      static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), O_RDONLY | O_CLOEXEC)))};
  return file ? read_to_end(file.get(), limit_bytes) : std::nullopt;
}

std::vector<std::string> list_folder(const std::string& path, Entries wanted) {
  std::vector<std::string> names;
  std::unique_ptr<DIR, FolderCloser> folder{::opendir(path.c_str())};
  while (!folder && errno == EINTR) folder.reset(::opendir(path.c_str()));
  if (!folder) return names;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name{entry->d_name};
    if (name == "." || name == ".." || (wanted == Entries::folders && entry->d_type == DT_REG)) {
      continue;
    }
    names.emplace_back(name);
  }
  if (errno != 0) names.clear();
  std::ranges::sort(names);
  return names;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

void require_true_absence(const std::string& path) {
  const int error = errno;
  if (error != EMFILE && error != ENFILE && error != ENOMEM && error != EIO) return;
  throw Error{
      fmt::format("cannot read {}: {}", path, error_text(error)),
      error == EIO ? "see dmesg" : "check free memory, and the limit on open files (ulimit -n)"};
}

}  // namespace pm
