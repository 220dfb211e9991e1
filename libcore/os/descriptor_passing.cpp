#include "os/descriptor_passing.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace pm {
namespace {

sockaddr_un abstract_address(std::uint64_t address) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format("pm-{:016x}", address).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  return name;
}

struct MessageBuffers {
  explicit MessageBuffers(MessageLabel& label)
      : part{label.data(), sizeof label},
        message{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()} {}

  alignas(cmsghdr) std::array<char, CMSG_SPACE(message_descriptor_limit * sizeof(int))> control{};
  iovec part;
  msghdr message;
};

}  // namespace

DescriptorReceiver::DescriptorReceiver(std::uint64_t address)
    : name_{abstract_address(address)},
      socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)} {
  if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&name_), sizeof name_) != 0)
    socket_.reset();
}

bool DescriptorReceiver::post(const MessageLabel& label) const {
  return ::sendto(socket_.get(), label.data(), sizeof label, 0,
                  reinterpret_cast<const sockaddr*>(&name_), sizeof name_) >= 0;
}

std::optional<DescriptorMessage> DescriptorReceiver::receive() {
  DescriptorMessage message;
  MessageBuffers buffers{message.label};
  if (TEMP_FAILURE_RETRY(::recvmsg(socket_.get(), &buffers.message, MSG_CMSG_CLOEXEC)) < 0)
    return std::nullopt;
  const cmsghdr* head = CMSG_FIRSTHDR(&buffers.message);
  if (head == nullptr || head->cmsg_type != SCM_RIGHTS) return message;
  for (std::size_t at = 0; CMSG_LEN(at) < head->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(head) + at, sizeof fd);
    message.descriptors.emplace_back(fd);
  }
  return message;
}

bool send_descriptors(std::uint64_t address, const MessageLabel& label,
                      std::span<const int> descriptors) {
  if (descriptors.size() > message_descriptor_limit) return false;
  const UniqueFd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{.tv_sec = 2};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);

  MessageLabel copy = label;
  MessageBuffers buffers{copy};
  sockaddr_un name = abstract_address(address);
  buffers.message.msg_name = &name;
  buffers.message.msg_namelen = sizeof name;
  cmsghdr* head = CMSG_FIRSTHDR(&buffers.message);
  head->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  head->cmsg_level = SOL_SOCKET;
  head->cmsg_type = SCM_RIGHTS;
  if (!descriptors.empty())
    std::memcpy(CMSG_DATA(head), descriptors.data(), descriptors.size_bytes());
  buffers.message.msg_controllen = descriptors.empty() ? 0 : CMSG_SPACE(descriptors.size_bytes());
  return TEMP_FAILURE_RETRY(::sendmsg(socket.get(), &buffers.message, MSG_NOSIGNAL)) >= 0;
}

}  // namespace pm
