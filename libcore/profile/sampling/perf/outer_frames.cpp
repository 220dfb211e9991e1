#include "profile/sampling/perf/outer_frames.h"

#include <utility>

namespace pm {
namespace {

// Outer frames that change faster than this could change and return between two reads.
constexpr Duration outer_frames_settle = std::chrono::milliseconds{40};
// Most callers that come and go that quickly are missed, so one that is seen stands for many to
// come.
constexpr Duration outer_frames_doubt = std::chrono::seconds{2};
// A thread that has ended cannot be read after its last samples.
constexpr Duration outer_frames_lifetime = std::chrono::milliseconds{10};

}  // namespace

void OuterFrames::observe(const UnwoundStack& whole, std::size_t copied_frames, Instant now) {
  last_read_ = now;
  // The last frame in the copy is the link between the two parts.
  const std::size_t count = whole.frames.size() - copied_frames + 1;
  const auto outer = [&](std::size_t i) { return whole.frames[whole.frames.size() - 1 - i]; };
  std::size_t same = 0;
  while (same < std::min(count, known_.size()) && known_[same].frame == outer(same)) ++same;
  if (same < std::min(count, known_.size())) {
    quick_changes_ = now < last_change_ + outer_frames_settle ? quick_changes_ + 1 : 0;
    const bool came_back = std::exchange(replaced_, known_[same].frame) == outer(same);
    // One change can look like two, if a read falls into the middle of it.
    const bool is_restless = quick_changes_ > (came_back ? 0 : 2);
    valid_since_ = std::max(valid_since_, is_restless ? now + outer_frames_doubt : now);
    last_change_ = now;
    known_.resize(same);
  }
  while (known_.size() < count) {
    const UnwoundFrame frame = outer(known_.size());
    known_.push_back({{frame.code, frame.sp}, frame.code.module->shared_from_this()});
  }
}

void OuterFrames::complete(UnwoundStack& stack, Instant taken) const {
  if (taken < valid_since_ || taken > last_read_ + outer_frames_lifetime || stack.frames.empty())
    return;
  auto link = std::ranges::find(known_, stack.frames.back(), &Known::frame);
  if (link == known_.end()) return;
  while (link != known_.begin()) stack.frames.push_back((--link)->frame);
  stack.is_whole = true;
}

}  // namespace pm
