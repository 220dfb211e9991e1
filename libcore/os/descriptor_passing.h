// Sends descriptors to another process, through a socket that has no name in a file system.
#pragma once

#include <sys/un.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "os/unique_fd.h"

namespace pm {

inline constexpr std::size_t message_descriptor_limit = 128;

using MessageLabel = std::array<std::uint64_t, 4>;

struct DescriptorMessage {
  MessageLabel label{};
  std::vector<UniqueFd> descriptors;
};

// Any local process can send to it, so a label should carry a secret.
class DescriptorReceiver {
 public:
  // Empty on failure.
  explicit DescriptorReceiver(std::uint64_t address);

  // Readable while a message waits.
  [[nodiscard]] int fd() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }
  // Does not wait.
  std::optional<DescriptorMessage> receive();
  // Sends it a message from any thread of its own process. False while its queue is full.
  [[nodiscard]] bool post(const MessageLabel& label) const;

 private:
  sockaddr_un name_;
  UniqueFd socket_;
};

// Waits for at most two seconds while the receiver's queue is full.
bool send_descriptors(std::uint64_t address, const MessageLabel& label,
                      std::span<const int> descriptors);

}  // namespace pm
