// The owner of a file descriptor.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace pm {

class UniqueFd {
 public:
  UniqueFd() = default;
  // A negative `fd`, as from a failed call, gives an empty owner.
  explicit UniqueFd(int fd) : fd_{fd} {}
  UniqueFd(UniqueFd&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  UniqueFd(const UniqueFd&) = delete;
  UniqueFd& operator=(const UniqueFd&) = delete;
  ~UniqueFd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset() {
    // Unlike close(), this is no cancellation point, so a destructor can call it in any thread.
    if (fd_ >= 0) ::syscall(SYS_close, std::exchange(fd_, -1));
  }

 private:
  int fd_ = -1;
};

}  // namespace pm
