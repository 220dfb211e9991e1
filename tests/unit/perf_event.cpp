#include <doctest/doctest.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

#include "base/text.h"
#include "perf_event/counter.h"
#include "perf_event/diagnosis.h"
#include "perf_event/ring.h"
#include "process/process.h"

namespace pm {
namespace {

doctest::skip needs_perf_event() noexcept {
  const bool denied = !open_event({unprivileged_software_event()}).fd;
  if (denied) std::puts("SKIPPED a case of tests/unit/perf_event.cpp: perf_event_open is denied");
  return doctest::skip{denied};
}

struct Written {
  std::uint32_t type = 0;
  std::string fields;

  bool operator==(const Written&) const = default;
};

// Plays the kernel's part, on a file in memory that a Ring maps too.
class MadeUpRing {
 public:
  static constexpr std::size_t size_bytes = std::size_t{128} << 10;

  explicit MadeUpRing(std::uint64_t start = 0) {
    REQUIRE(::ftruncate(file_.get(), static_cast<off_t>(page_bytes() + size_bytes)) == 0);
    control().data_offset = page_bytes();
    control().data_size = size_bytes;
    control().data_head = control().data_tail = start;
  }

  perf_event_mmap_page& control() { return *static_cast<perf_event_mmap_page*>(memory_.data()); }
  std::size_t free_bytes() { return size_bytes - (control().data_head - control().data_tail); }

  void write(const Written& record, std::optional<std::size_t> claimed_bytes = {}) {
    const perf_event_header header{
        .type = record.type,
        .size = static_cast<std::uint16_t>(claimed_bytes.value_or(8 + record.fields.size()))};
    append({reinterpret_cast<const char*>(&header), sizeof header});
    append(record.fields);
  }

  std::vector<Written> drain() {
    std::vector<Written> found;
    ring.drain([&](RingRecord record) {
      const std::string_view fields = record.take_bytes(record.header().size - 8U);
      found.push_back({record.header().type, std::string{fields}});
    });
    return found;
  }

 private:
  void append(std::string_view bytes) {
    char* data = static_cast<char*>(memory_.data()) + page_bytes();
    const std::size_t at = control().data_head % size_bytes;
    const std::size_t before_end = bytes.copy(data + at, size_bytes - at);
    bytes.substr(before_end).copy(data, size_bytes);
    control().data_head += bytes.size();
  }

  UniqueFd file_{::memfd_create("ring", MFD_CLOEXEC)};
  Mapping memory_{file_.get(), page_bytes() + size_bytes};

 public:
  Ring ring{file_.get(), size_bytes / page_bytes()};
};

// Gives an address that is on the stack during the faults.
[[gnu::noinline]] const void* fault_while_enabled(int fd, char* first_page, std::size_t pages) {
  enable_counter(fd);
  for (std::size_t i = 0; i < pages; ++i)
    *static_cast<volatile char*>(first_page + i * page_bytes()) = 1;
  disable_counter(fd);
  return __builtin_return_address(0);
}

}  // namespace

TEST_CASE("a ring gives back records of every size, wherever they wrap") {
  std::mt19937_64 random{13};
  std::string noise(std::size_t{128} << 10, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  // The positions themselves wrap around too.
  MadeUpRing buffer{UINT64_MAX - 1'000'000};
  std::vector<Written> waiting;
  for (std::size_t size = 8; size <= UINT16_MAX; ++size) {
    if (buffer.free_bytes() <= size || random() % 4 == 0)
      REQUIRE(buffer.drain() == std::exchange(waiting, {}));
    const auto type = static_cast<std::uint32_t>(PERF_RECORD_COMM + random() % 100);
    buffer.write(waiting.emplace_back(Written{type, noise.substr(random() % 65'536, size - 8)}));
  }
  CHECK(buffer.drain() == waiting);
  CHECK(buffer.free_bytes() == MadeUpRing::size_bytes);
  CHECK_FALSE(buffer.ring.may_lack_records(0));
}

TEST_CASE("a record can wrap at each of its bytes, those of its header included") {
  const Written record{PERF_RECORD_SAMPLE, "0123456789abcdef"};
  for (std::size_t before_end = 0; before_end <= 24; ++before_end) {
    MadeUpRing buffer{MadeUpRing::size_bytes - before_end};
    buffer.write(record);
    CHECK(buffer.drain() == std::vector{record});
  }
}

TEST_CASE("a damaged header costs the records that were waiting behind it, and no others") {
  std::mt19937_64 random{13};
  const Written good{PERF_RECORD_SAMPLE, "12345678"};
  for (int round = 0; round < 200; ++round) {
    MadeUpRing buffer{random()};
    buffer.write(good);
    // Shorter than a header, or longer than the 32 bytes that are left.
    buffer.write(good, round % 2 == 0 ? random() % 8 : 33 + random() % (UINT16_MAX - 32));
    buffer.write(good);
    CHECK(buffer.drain() == std::vector{good});
    CHECK(buffer.ring.may_lack_records(0));
    buffer.write(good);
    CHECK(buffer.drain() == std::vector{good});
  }
  MadeUpRing overrun;
  overrun.write(good);
  overrun.control().data_head += MadeUpRing::size_bytes;
  CHECK(overrun.drain().empty());
  CHECK(overrun.ring.may_lack_records(0));
}

TEST_CASE("a ring may lack records if the kernel says so, or if one would not have fitted") {
  MadeUpRing told;
  const Written lost{PERF_RECORD_LOST, std::string(16, '\1')};
  told.write(lost);
  CHECK(told.drain() == std::vector{lost});
  CHECK(told.ring.may_lack_records(0));

  MadeUpRing full;
  for (int i = 0; i < 2; ++i) full.write({PERF_RECORD_SAMPLE, std::string(65'536 - 8 - 48, 'x')});
  CHECK(full.drain().size() == 2);
  // The kernel always leaves a byte free.
  CHECK(full.ring.may_lack_records(96));
  CHECK_FALSE(full.ring.may_lack_records(88));
}

TEST_CASE("a record's fields are never read past its end") {
  using namespace std::string_view_literals;
  RingRecord record{{}, "\7\0\0\0eight ch\0\0\0\0\0\0\0\0\5\0\0\0"sv};
  CHECK(record.take<std::uint32_t>() == 7);
  CHECK(std::string{record.take_text()} == "eight ch");
  CHECK_FALSE(record.truncated());
  CHECK(record.take<std::uint64_t>() == 0);
  CHECK(record.take<std::uint32_t>() == 0);
  CHECK(record.truncated());

  RingRecord unended{{}, "no ended"};
  CHECK(unended.take_text().empty());
  CHECK(unended.truncated());
  CHECK(RingRecord{{}, "12345678"}.take_bytes(SIZE_MAX).empty());
}

TEST_CASE("the kernel's samples of 60 kB come whole, and those that it drops are counted" *
          needs_perf_event()) {
  constexpr std::size_t stack_bytes = 60'000;
  constexpr std::size_t pages = 40;
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_PAGE_FAULTS);
  attr.disabled = attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_STACK_USER;
  attr.sample_stack_user = stack_bytes;
  const UniqueFd event = open_event({attr}).fd;
  REQUIRE(event);
  std::vector<Ring> rings = map_rings({{{event.get()}, (std::size_t{512} << 10) / page_bytes()}});
  REQUIRE(rings[0]);
  const Mapping fresh{-1, (2 * pages + 1) * page_bytes()};
  char* page = static_cast<char*>(fresh.data());

  const void* on_stack = nullptr;
  std::vector<std::uint64_t> addresses;
  std::uint64_t lost = 0;
  const auto take = [&](RingRecord record) {
    const auto first_field = record.take<std::uint64_t>();
    if (record.header().type == PERF_RECORD_LOST) lost += record.take<std::uint64_t>();
    if (record.header().type != PERF_RECORD_SAMPLE) return;
    addresses.push_back(first_field);
    const std::string_view stack = record.take_bytes(record.take<std::uint64_t>());
    CHECK(stack.size() == stack_bytes);
    CHECK(contains(stack.substr(0, record.take<std::uint64_t>()),
                   {reinterpret_cast<const char*>(&on_stack), sizeof on_stack}));
    CHECK_FALSE(record.truncated());
  };
  // These go round the ring several times.
  for (std::size_t i = 0; i < pages; ++i, page += page_bytes()) {
    on_stack = fault_while_enabled(event.get(), page, 1);
    rings[0].drain(take);
    CHECK(std::ranges::count(addresses, reinterpret_cast<std::uintptr_t>(page)) == 1);
  }
  CHECK_FALSE(rings[0].may_lack_records(0));

  on_stack = fault_while_enabled(event.get(), page, pages);
  rings[0].drain(take);
  CHECK(rings[0].may_lack_records(UINT16_MAX));
  on_stack = fault_while_enabled(event.get(), page + pages * page_bytes(), 1);
  rings[0].drain(take);
  CHECK(lost >= pages - 8);
  CHECK(addresses.size() + lost == read_counter(event.get())->count);
}

TEST_CASE("rings shrink to the limit on locked memory" * needs_perf_event()) {
  const UniqueFd first = open_event({unprivileged_software_event()}).fd;
  const UniqueFd second = open_event({unprivileged_software_event()}).fd;
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit little{.rlim_cur = 4 * page_bytes(), .rlim_max = 4 * page_bytes()};
    ::setrlimit(RLIMIT_MEMLOCK, &little);
    // Root has no limit.
    std::ignore = ::setuid(65534);
    const auto rings = map_rings({{{first.get()}, 16'384}, {{second.get()}, 16'384}});
    ::_exit(rings[0] && rings[1] ? 0 : 1);
  }
  CHECK(wait_for(child) == 0);
}

TEST_CASE("an event that its group refuses opens alone, if its spec allows it" *
          needs_perf_event()) {
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_TASK_CLOCK);
  const UniqueFd leader = open_event({attr}).fd;
  attr.disabled = 1;
  // A member must be on its leader's CPU.
  EventSpec spec{.attr = attr, .cpu = ::sched_getcpu(), .leader = leader.get()};
  CHECK(open_event(spec).failure.error == EINVAL);
  spec.may_leave_group = true;
  const OpenResult alone = open_event(spec);
  CHECK(alone.left_group);
  CHECK(read_counter(alone.fd.get()) == Reading{});
  spec.cpu = any_cpu;
  const OpenResult member = open_event(spec);
  CHECK(member.fd);
  CHECK_FALSE(member.left_group);
}

TEST_CASE("a failed open is traced to its actual cause") {
  const Pmu core{"cpu", 4, PmuRole::core};
  const Encoding cycles = make_encoding(PERF_TYPE_HARDWARE, 0, &core);
  const auto says = [](const Problem& problem, std::string_view words) {
    return contains(problem.text(), words);
  };
  CHECK(says(diagnose({EACCES}, cycles, {4}), "paranoid is 4"));
  CHECK(says(diagnose({EACCES}, cycles, {2}, {TargetKind::cpus}), "perf_event_paranoid=0"));
  CHECK(says(diagnose({EACCES, true}, cycles, {2}), "perf_event_paranoid=1"));
  CHECK(says(diagnose({EACCES}, cycles, {2}, {TargetKind::process}), "another user"));
  CHECK(says(diagnose({EACCES}, cycles, {2, true}), "SELinux"));
  CHECK(says(diagnose({ENOSYS}, cycles, {.syscall = SyscallState::filtered}), "seccomp"));
  CHECK(says(diagnose({ENOSYS}, cycles, {.syscall = SyscallState::missing}), "CONFIG_PERF_EVENTS"));
  CHECK(says(diagnose({EMFILE}, cycles, {2}), "ulimit -Hn"));
  CHECK(says(diagnose({ENXIO}, cycles, {2}), "virtual machines"));
  CHECK(says(diagnose({ENOENT}, cycles, {2}), "no such event"));
  CHECK(says(diagnose({EACCES}, make_encoding(PERF_TYPE_HARDWARE, 0), {3}), "no hardware PMU"));

  const Pmu msr{"msr", 9};
  const OpenFailure after_narrowing{.error = EINVAL, .narrowed_after = EACCES};
  CHECK(says(diagnose(after_narrowing, make_encoding(9, 0, &msr), {2}), "perf_event_paranoid=1"));
  CHECK(says(diagnose(after_narrowing, cycles, {2}), "no such event"));
}

}  // namespace pm
