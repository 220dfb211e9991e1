// The exceptions that pm throws.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#pragma GCC visibility push(default)
namespace pm {

// what() names the object and the cause. remedy() says what to do, and is empty if nothing helps.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string remedy = {})
      : std::runtime_error{message}, remedy_{std::move(remedy)} {}

  [[nodiscard]] const std::string& remedy() const noexcept { return remedy_; }

 private:
  std::string remedy_;
};

// The request itself is wrong, such as an unknown name or a malformed flag.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace pm
#pragma GCC visibility pop
