// Sends descriptors to another process, through a socket that has no name in a file system.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "os/unique_fd.h"

namespace pm {

inline constexpr std::size_t parcel_descriptor_limit = 128;

using ParcelLabel = std::array<std::uint64_t, 4>;

struct Parcel {
  ParcelLabel label{};
  std::vector<UniqueFd> descriptors;
};

// Any local process can send to it, so a label should carry a secret.
class PostBox {
 public:
  // Empty on failure.
  explicit PostBox(std::uint64_t address);

  // Readable while a parcel waits.
  [[nodiscard]] int fd() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }
  // Does not wait.
  std::optional<Parcel> receive();

 private:
  UniqueFd socket_;
};

// Waits for at most two seconds while the box is full.
bool post_parcel(std::uint64_t address, const ParcelLabel& label, std::span<const int> descriptors);

}  // namespace pm
