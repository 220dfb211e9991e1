#include "profile/sampling/perf/tasks.h"

#include "process/process.h"

namespace pm {

SampledTasks::TrackedProcess& SampledTasks::process_of(pid_t pid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return known->second;
  // The kernel gives 0 for the idle task, and for a task outside our PID namespace.
  TrackedProcess process{{pid, finder_}, pid > 0 ? thread_name(pid, pid) : "[idle or hidden]"};
  process.needs_reload = pid > 0;
  for (const pid_t tid : threads_of(pid)) process.threads[tid].name = thread_name(pid, tid);
  return processes_.emplace(pid, std::move(process)).first->second;
}

SampledTasks::TrackedThread& SampledTasks::thread_of(pid_t pid, pid_t tid) {
  TrackedProcess& process = process_of(pid);
  TrackedThread& thread = process.threads[tid];
  if (thread.name.empty()) thread.name = process.name;
  return thread;
}

AddressSpace& SampledTasks::space_of(pid_t pid) {
  TrackedProcess& process = process_of(pid);
  if (std::exchange(process.needs_reload, false)) {
    // The first thread has no mappings to show once it has ended.
    for (const auto& thread : process.threads) {
      if (process.space.reload(thread.first)) break;
    }
  }
  return process.space;
}

std::uint32_t SampledTasks::recorded_thread(pid_t pid, pid_t tid) {
  TrackedThread& thread = thread_of(pid, tid);
  if (!thread.recorded) {
    thread.recorded = recording_.threads.size();
    recording_.threads.push_back(
        {std::max(pid, 0), std::max(tid, 0), thread.name, process_of(pid).name});
  }
  return *thread.recorded;
}

void SampledTasks::doubt_mappings() {
  for (auto& [pid, process] : processes_) process.needs_reload = pid > 0;
}

void SampledTasks::add_mapping(RingRecord& record) {
  struct MappingFields {
    pid_t pid, tid;
    std::uint64_t start, size, file_offset;
  };
  const auto fields = record.take<MappingFields>();
  CodeMapping mapping{fields.start, fields.start + fields.size, fields.file_offset};
  if ((record.header().misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
    const auto size = record.take<std::array<std::uint8_t, 4>>()[0];
    mapping.build_id = record.take_bytes(20).substr(0, size);
  } else {
    // The device comes first, which overlay and btrfs file systems give differently in stat().
    mapping.inode = record.take<std::array<std::uint64_t, 3>>()[1];
  }
  // The protection and the flags.
  record.take<std::uint64_t>();
  mapping.path = record.take_text();
  if (!record.truncated() && fields.pid > 0) space_of(fields.pid).add(std::move(mapping));
}

void SampledTasks::rename(RingRecord& record) {
  const auto [pid, tid] = record.take<std::array<pid_t, 2>>();
  const std::string name{record.take_text()};
  if (record.truncated() || pid <= 0) return;
  if ((record.header().misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
    processes_.insert_or_assign(pid, TrackedProcess{{pid, finder_}, name});
  TrackedThread& thread = thread_of(pid, tid);
  thread.name = name;
  if (thread.recorded) recording_.threads[*thread.recorded].name = name;
}

void SampledTasks::add_or_remove(RingRecord& record) {
  const auto [pid, parent_pid, tid, parent_tid] = record.take<std::array<pid_t, 4>>();
  if (record.truncated() || pid <= 0) return;
  if (record.header().type == PERF_RECORD_EXIT) {
    const auto known = processes_.find(pid);
    if (known == processes_.end()) return;
    known->second.threads.erase(tid);
    if (known->second.threads.empty()) processes_.erase(known);
    return;
  }
  const std::string name = thread_of(parent_pid, parent_tid).name;
  if (pid != parent_pid)
    processes_.insert_or_assign(pid, TrackedProcess{space_of(parent_pid).forked_as(pid), name});
  process_of(pid).threads[tid] = {name};
}

void SampledTasks::apply(RingRecord record) {
  const std::uint32_t type = record.header().type;
  if (type == PERF_RECORD_MMAP2) add_mapping(record);
  if (type == PERF_RECORD_COMM) rename(record);
  if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) add_or_remove(record);
}

}  // namespace pm
