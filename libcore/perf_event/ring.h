// The ring buffers that perf events write their records to, read record by record.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "os/mapping.h"

namespace pm {

// One record, whose fields are taken in the order of perf_event_open(2). A field that would pass
// the record's end is zero or empty, as are all later ones, and truncated() then says so.
class RingRecord {
 public:
  RingRecord(const perf_event_header& header, std::string_view fields)
      : header_{header}, rest_{fields} {}

  [[nodiscard]] const perf_event_header& header() const { return header_; }
  [[nodiscard]] bool truncated() const { return truncated_; }

  std::string_view take_bytes(std::size_t size_bytes);
  // A string that ends in NUL, and is padded to a multiple of 8 bytes.
  std::string_view take_text();
  template <typename Field>
  Field take() {
    Field value{};
    const std::string_view bytes = take_bytes(sizeof value);
    if (!truncated_) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

 private:
  perf_event_header header_;
  std::string_view rest_;
  bool truncated_ = false;
};

class Ring {
 public:
  // `data_pages` is a power of two. Empty if the limit on locked memory forbids it.
  Ring(int fd, std::size_t data_pages);

  explicit operator bool() const { return static_cast<bool>(mapping_); }

  // Makes another event of the same CPU write here too.
  void add_writer(int fd);

  [[nodiscard]] std::size_t size_bytes() const { return data().size(); }

  // The records that wait, oldest first. Each lasts until it is released, or this is called again.
  const std::vector<RingRecord>& waiting();
  // Gives the room of the oldest record back to the kernel.
  void release(const RingRecord& record);

  // Hands over each waiting record, of any type and size. Its bytes last only for that call.
  void drain(const std::function<void(RingRecord)>& handle);

  // Whether the records drained so far may be incomplete. The kernel writes PERF_RECORD_LOST only
  // with its next record, which may never come. So a ring also counts as incomplete if it was ever
  // too full for a record of `largest_record_bytes`.
  [[nodiscard]] bool may_lack_records(std::size_t largest_record_bytes) const {
    return !mapping_ || lost_ || least_free_bytes_ <= largest_record_bytes;
  }

 private:
  [[nodiscard]] perf_event_mmap_page& control() const {
    return *static_cast<perf_event_mmap_page*>(mapping_.data());
  }
  [[nodiscard]] std::string_view data() const;
  std::string_view bytes_at(std::uint64_t position, std::size_t size_bytes);
  void move_tail(std::uint64_t tail);

  int fd_;
  Mapping mapping_;
  // A copy of a record that wraps around the ring's end.
  std::string joined_;
  std::vector<RingRecord> waiting_;
  // Where the records end and the head was, if a damaged header lies between.
  std::uint64_t damage_start_ = 0;
  std::uint64_t damage_end_ = 0;
  std::uint64_t least_free_bytes_ = UINT64_MAX;
  bool lost_ = false;
};

struct RingSpec {
  // The events that write to it. There is at least one, and the ring is mapped from the first.
  std::vector<int> writers;
  std::size_t data_pages = 1;
};

// A ring for each spec. All are halved until the limit on locked memory allows them. If one page
// each is still too much, the last ones are empty.
std::vector<Ring> map_rings(std::vector<RingSpec> specs);

std::size_t page_bytes();

}  // namespace pm
