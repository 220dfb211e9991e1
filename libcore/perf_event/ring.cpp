#include "perf_event/ring.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include <string>

namespace pm {

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

Ring::Ring(int fd, std::size_t data_pages) : mapping_{fd, (data_pages + 1) * page_bytes()} {}

void Ring::drain(const Handler& handle) {
  // The kernel says that it lost records only when it next has one to write, which may be never.
  constexpr std::uint64_t largest_record_bytes = 128;
  if (!mapping_) return;
  auto* control = static_cast<perf_event_mmap_page*>(mapping_.data());
  const std::string_view data{static_cast<const char*>(mapping_.data()) + control->data_offset,
                              control->data_size};
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  const std::uint64_t first = control->data_tail;

  std::string joined;
  for (std::uint64_t tail = first; tail < head;) {
    // Records are multiples of 8 bytes, so a header never wraps.
    const auto header = field_at<perf_event_header>(data, tail % data.size());
    if (header.size < sizeof header) break;
    std::string_view record = data.substr(tail % data.size(), header.size);
    if (record.size() < header.size) {
      record = joined.assign(record).append(data.substr(0, header.size - record.size()));
    }
    handle(header.type, record.substr(sizeof header));
    tail += header.size;
  }
  __atomic_store_n(&control->data_tail, head, __ATOMIC_SEQ_CST);
  const std::uint64_t fullest = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) - first;
  overflowed_ = overflowed_ || fullest + largest_record_bytes > data.size();
}

}  // namespace pm
