#include "saved/input_file.h"

#include <fcntl.h>

#include <cerrno>

#include "base/text.h"

namespace pm {

InputFile::InputFile(const std::string& path, std::string remedy)
    : name_{path == "-" ? "standard input" : fmt::format("'{}'", path)},
      remedy_{std::move(remedy)},
      block_(std::size_t{64} << 10, '\0') {
  if (path == "-") return;
  file_ = UniqueFd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file_) fail();
}

void InputFile::fail() const {
  throw Error{fmt::format("cannot read {}: {}", name_, error_text(errno)), remedy_};
}

ByteSource InputFile::source() {
  return [this] {
    const ssize_t size = TEMP_FAILURE_RETRY(
        ::read(file_ ? file_.get() : STDIN_FILENO, block_.data(), block_.size()));
    if (size < 0) fail();
    return std::string_view{block_.data(), static_cast<std::size_t>(size)};
  };
}

}  // namespace pm
