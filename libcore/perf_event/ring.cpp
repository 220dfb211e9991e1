#include "perf_event/ring.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "model/reading.h"

namespace pm {

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

std::string_view RingRecord::take_bytes(std::size_t size_bytes) {
  truncated_ = truncated_ || size_bytes > rest_.size();
  if (truncated_) return {};
  const std::string_view bytes = rest_.substr(0, size_bytes);
  rest_.remove_prefix(size_bytes);
  return bytes;
}

std::string_view RingRecord::take_text() {
  const std::size_t length = std::min(rest_.find('\0'), rest_.size());
  return take_bytes(length / 8 * 8 + 8).substr(0, length);
}

Ring::Ring(int fd, std::size_t data_pages)
    : fd_{fd}, mapping_{fd, (data_pages + 1) * page_bytes()} {}

void Ring::add_writer(int fd) {
  if (!mapping_ || ::ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, fd_) != 0) lost_ = true;
}

std::string_view Ring::data() const {
  if (!mapping_) return {};
  return {static_cast<const char*>(mapping_.data()) + control().data_offset, control().data_size};
}

std::string_view Ring::bytes_at(std::uint64_t position, std::size_t size_bytes) {
  const std::string_view all = data();
  const std::string_view before_end = all.substr(position % all.size(), size_bytes);
  if (before_end.size() == size_bytes) return before_end;
  return joined_.assign(before_end).append(all.substr(0, size_bytes - before_end.size()));
}

const std::vector<RingRecord>& Ring::waiting() {
  waiting_.clear();
  if (!mapping_) return waiting_;
  const std::uint64_t head = __atomic_load_n(&control().data_head, __ATOMIC_ACQUIRE);
  std::uint64_t tail = control().data_tail;
  while (tail != head && head - tail <= size_bytes()) {
    perf_event_header header{};
    std::memcpy(&header, bytes_at(tail, sizeof header).data(), sizeof header);
    if (header.size < sizeof header || header.size > head - tail) break;
    lost_ = lost_ || header.type == PERF_RECORD_LOST;
    waiting_.emplace_back(header, bytes_at(tail + sizeof header, header.size - sizeof header));
    tail += header.size;
  }
  lost_ = lost_ || tail != head;
  damage_start_ = tail;
  damage_end_ = head;
  if (waiting_.empty() && tail != head) move_tail(tail);
  return waiting_;
}

void Ring::move_tail(std::uint64_t tail) {
  const std::uint64_t before = control().data_tail;
  // After a damaged header, the next record that can be found is the one at the head.
  __atomic_store_n(&control().data_tail, tail == damage_start_ ? damage_end_ : tail,
                   __ATOMIC_SEQ_CST);
  // The kernel went on writing, and saw no room freed until that store.
  const std::uint64_t fullest = __atomic_load_n(&control().data_head, __ATOMIC_ACQUIRE) - before;
  least_free_bytes_ = std::min(least_free_bytes_, excess(size_bytes(), fullest));
}

void Ring::release(const RingRecord& record) {
  move_tail(control().data_tail + record.header().size);
}

void Ring::drain(const std::function<void(RingRecord)>& handle) {
  for (const RingRecord& record : waiting()) {
    handle(record);
    release(record);
  }
}

std::vector<Ring> map_rings(std::vector<RingSpec> specs) {
  const auto can_shrink = [](const RingSpec& spec) { return spec.data_pages > 1; };
  std::vector<Ring> rings;
  while (rings.size() < specs.size()) {
    const RingSpec& next = specs[rings.size()];
    if (rings.emplace_back(next.writers[0], next.data_pages)) continue;
    if (std::ranges::none_of(specs, can_shrink)) continue;
    rings.clear();
    for (RingSpec& spec : specs) spec.data_pages = std::max<std::size_t>(spec.data_pages / 2, 1);
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    for (const int writer : std::span{specs[i].writers}.subspan(1)) rings[i].add_writer(writer);
  }
  return rings;
}

}  // namespace pm
