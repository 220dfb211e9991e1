#include "os/shared_memory.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include <utility>

namespace pm {

SharedMemory::SharedMemory(int id, std::size_t size_bytes) : id_{id} {
  void* address = ::shmat(id, nullptr, 0);
  if (address != MAP_FAILED) bytes_ = {static_cast<std::byte*>(address), size_bytes};
}

SharedMemory SharedMemory::create(std::size_t size_bytes) {
  const int id = ::shmget(IPC_PRIVATE, size_bytes, IPC_CREAT | SHM_NORESERVE | 0600);
  if (id < 0) return {};
  SharedMemory memory{id, size_bytes};
  // Linux lets a removed segment be attached for as long as any process has it.
  ::shmctl(id, IPC_RMID, nullptr);
  return memory;
}

SharedMemory SharedMemory::attach(int id) {
  shmid_ds status{};
  if (::shmctl(id, IPC_STAT, &status) != 0) return {};
  SharedMemory memory{id, status.shm_segsz};
  // A core dump would touch every page.
  if (memory) ::madvise(memory.bytes_.data(), memory.bytes_.size(), MADV_DONTDUMP);
  return memory;
}

SharedMemory::SharedMemory(SharedMemory&& other) noexcept { *this = std::move(other); }

SharedMemory& SharedMemory::operator=(SharedMemory&& other) noexcept {
  std::swap(id_, other.id_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

bool SharedMemory::is_unshared() const {
  shmid_ds state{};
  return ::shmctl(id_, IPC_STAT, &state) == 0 && state.shm_nattch == 1 &&
         state.shm_lpid == state.shm_cpid;
}

SharedMemory::~SharedMemory() {
  if (*this) ::shmdt(bytes_.data());
}

}  // namespace pm
