// Pinned threads that run a kernel at the same time, and the rate that they reach.
#pragma once

#include <atomic>
#include <barrier>
#include <exception>
#include <thread>
#include <vector>

#include "bench/kernels/kernels.h"
#include "bench/kernels/memory.h"
#include "os/clock.h"
#include "os/cpu_list.h"

namespace pm {

struct KernelJob {
  KernelCode* code = nullptr;
  // Of a FLOP kernel.
  std::uint64_t flops_per_turn = 0;
  // Of a reading kernel: how much of its buffer each thread reads.
  std::vector<std::uint64_t> bytes;
  // The buffer is cut into this many parts, which are read side by side.
  std::uint64_t streams = 1;
};

struct KernelTiming {
  // All threads' operations or bytes, over the time from the first start to the last end.
  double rate = 0;
  // The share of that time in which the threads had their CPUs.
  double running = 0;
};

class KernelThreads {
 public:
  // Each thread gets a buffer in its own NUMA node. Throws if a CPU or the memory is refused.
  KernelThreads(const CpuList& cpus, const std::vector<std::uint64_t>& buffer_bytes);
  KernelThreads(const KernelThreads&) = delete;
  KernelThreads& operator=(const KernelThreads&) = delete;
  ~KernelThreads() { stop(); }

  // Lasts at least `window`, and until each thread has read all of its bytes.
  KernelTiming run(const KernelJob& job, Duration window);

 private:
  struct ThreadResult {
    Instant start;
    Instant end;
    Duration cpu_time{};
    double work = 0;
    std::exception_ptr failure;
  };

  void thread_main(std::size_t index, int cpu, std::uint64_t buffer_bytes);
  void work(std::size_t index, std::byte* data);
  void stop();

  std::vector<ThreadResult> results_;
  // The threads and their owner meet here before and after each job.
  std::barrier<> barrier_;
  // Null tells the threads to end.
  const KernelJob* job_ = nullptr;
  Duration window_{};
  std::atomic<std::size_t> unready_;
  std::atomic<std::size_t> unfinished_;
  std::vector<std::thread> threads_;
};

}  // namespace pm
