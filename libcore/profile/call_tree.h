// Stacks that share their outer frames, so that each distinct stack costs one node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace pm {

// A node stands for the stack from the root down to it, and comes after its parent.
class CallTree {
 public:
  struct Node {
    std::uint32_t parent = 0;
    // The owner of the tree says what it indexes.
    std::uint32_t frame = 0;
  };
  // The stack with no frames.
  static constexpr std::uint32_t root = 0;

  // Adds it if it is new.
  std::uint32_t child(std::uint32_t parent, std::uint32_t frame) {
    const auto [entry, is_new] =
        children_.try_emplace(std::uint64_t{parent} << 32U | frame, size());
    if (is_new) nodes_.push_back({parent, frame});
    return entry->second;
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }

  // From the outermost.
  [[nodiscard]] std::vector<std::uint32_t> frames_of(std::uint32_t node) const {
    std::vector<std::uint32_t> frames;
    for (; node != root; node = nodes_[node].parent) frames.push_back(nodes_[node].frame);
    std::ranges::reverse(frames);
    return frames;
  }

 private:
  std::vector<Node> nodes_{1};
  std::unordered_map<std::uint64_t, std::uint32_t> children_;
};

}  // namespace pm
