// A saved file, or standard input for "-", as the bytes that the JSON reader takes.
#pragma once

#include "base/json_stream.h"
#include "os/unique_fd.h"

namespace pm {

class InputFile {
 public:
  // This and the source throw an Error with that remedy if the file cannot be read.
  InputFile(const std::string& path, std::string remedy);

  // For messages: the path in quotes, or "standard input".
  [[nodiscard]] const std::string& name() const { return name_; }
  // It must not outlive this object.
  ByteSource source();

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::string remedy_;
  // Empty for standard input.
  UniqueFd file_;
  std::string block_;
};

}  // namespace pm
