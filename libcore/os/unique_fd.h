// The owner of a file descriptor.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

namespace pm {

class UniqueFd {
 public:
  // Gives a number that tells the file under `fd` from others. It must be harmless on any file.
  using Identify = std::uint64_t (*)(int fd);

  UniqueFd() = default;
  // A negative `fd`, as from a failed call, gives an empty owner.
  explicit UniqueFd(int fd) : fd_{fd} {}
  UniqueFd(UniqueFd&& other) noexcept { *this = std::move(other); }
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(identify_, other.identify_);
    std::swap(identity_, other.identity_);
    return *this;
  }
  UniqueFd(const UniqueFd&) = delete;
  UniqueFd& operator=(const UniqueFd&) = delete;
  ~UniqueFd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset() {
    // Unlike close(), this is no cancellation point, so a destructor can call it in any thread.
    if (fd_ >= 0 && !is_lost()) ::syscall(SYS_close, fd_);
    fd_ = -1;
  }

  // For a descriptor that the library keeps between its calls. The program may close it meanwhile,
  // and have a file of its own under that number, which reset() then leaves open.
  void remember_identity(Identify identify) {
    identify_ = identify;
    identity_ = identify(fd_);
  }
  [[nodiscard]] std::uint64_t identity() const { return identity_; }
  [[nodiscard]] bool is_lost() const {
    return fd_ >= 0 && identify_ != nullptr && identify_(fd_) != identity_;
  }

 private:
  int fd_ = -1;
  Identify identify_ = nullptr;
  std::uint64_t identity_ = 0;
};

}  // namespace pm
