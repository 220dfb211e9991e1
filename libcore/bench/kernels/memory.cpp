#include "bench/kernels/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::uint64_t huge_page_bytes = 2 * mebibyte;
constexpr std::uint64_t no_memory_limit = std::numeric_limits<std::uint64_t>::max();

// The least memory that a cgroup or any above it has left. The page cache counts as free, since the
// kernel reclaims it.
std::uint64_t room_in_cgroup(const Sysroot& root, std::string path, bool unified) {
  std::uint64_t room = no_memory_limit;
  while (true) {
    const std::string folder = (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory") + path;
    const auto limit =
        root.read_integer(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"));
    if (limit) {
      const std::string stat = root.read(folder + "/memory.stat").value_or("");
      const auto fields = words(stat);
      const auto key = std::ranges::find(fields, unified ? "anon" : "total_rss");
      const std::int64_t taken = fields.end() - key > 1 ? parse_signed(key[1]).value_or(0) : 0;
      room = std::min<std::uint64_t>(room, std::max<std::int64_t>(*limit - taken, 0));
    }
    const auto slash = path.rfind('/');
    if (slash == std::string::npos) return room;
    path.resize(slash);
  }
}

}  // namespace

KernelBuffer::KernelBuffer(std::uint64_t size_bytes, Pages pages)
    : size_bytes_{size_bytes},
      mapped_bytes_{size_bytes + 2 * huge_page_bytes},
      mapping_{::mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)},
      data_{static_cast<std::byte*>(mapping_)} {
  if (mapping_ == MAP_FAILED) {
    throw Error{fmt::format("cannot map {} bytes for a kernel: {}", size_bytes, error_text(errno)),
                "free some memory, or raise the limit that ulimit -v shows"};
  }
  data_ += -reinterpret_cast<std::uintptr_t>(mapping_) % huge_page_bytes;
  ::madvise(mapping_, mapped_bytes_, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

KernelBuffer::~KernelBuffer() { ::munmap(mapping_, mapped_bytes_); }

void KernelBuffer::fill(unsigned char value) const {
  std::memset(data_, value, size_bytes_);
  // A hypervisor would merge equal pages, and the caches would then hold all of them.
  for (std::uint64_t at = 0; at + sizeof at <= size_bytes_; at += 4 * kibibyte) {
    const auto mark = reinterpret_cast<std::uintptr_t>(data_ + at);
    std::memcpy(data_ + at, &mark, sizeof mark);
  }
}

void KernelBuffer::discard() const { ::madvise(mapping_, mapped_bytes_, MADV_DONTNEED); }

std::uint64_t spare_memory_bytes(const Sysroot& root) {
  std::uint64_t room = no_memory_limit;
  const std::string meminfo = root.read("/proc/meminfo").value_or("");
  if (const auto available = words(find_field(meminfo, "MemAvailable").value_or(""));
      !available.empty()) {
    room = parse_unsigned(available[0]).value_or(0) * kibibyte;
  }
  const std::string cgroups = root.read("/proc/self/cgroup").value_or("");
  for (const auto line : split(cgroups, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() == 3 && (parts[1].empty() || contains(parts[1], "memory")))
      room = std::min(room, room_in_cgroup(root, std::string{parts[2]}, parts[1].empty()));
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0) room = std::min<std::uint64_t>(room, limit.rlim_cur);
  }
  return room / 2;
}

}  // namespace pm
