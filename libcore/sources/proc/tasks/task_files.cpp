#include "sources/proc/tasks/task_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/text.h"
#include "os/descriptors.h"
#include "os/files.h"

namespace pm {
namespace {

// Enough for a compiler's command line. A result holds one in each record of the process.
constexpr std::size_t command_limit_bytes = 4096;

using Amount = std::optional<std::uint64_t>;

void set_faults(Usage& usage, Amount minor, Amount major) {
  if (!minor || !major) return;
  usage[Account::minor_faults] = minor;
  usage[Account::major_faults] = major;
  usage[Account::faults] = *minor + *major;
}

void set_storage(Usage& usage, const std::optional<std::string>& io) {
  usage[Account::read_bytes] = keyed_number(io, "read_bytes:");
  usage[Account::write_bytes] = keyed_number(io, "write_bytes:");
}

char state_in(const std::optional<std::string>& status) {
  const auto word = status ? find_field(*status, "State") : std::nullopt;
  return word && !word->empty() ? word->front() : '\0';
}

}  // namespace

std::string TaskFiles::path_of(File file) const {
  constexpr std::array names{"status", "schedstat", "io", "cmdline", "stat", "stat"};
  const char* const name = names.at(static_cast<std::size_t>(file));
  // The process's folder is quicker to reach, but its stat and io are sums over its threads.
  const bool is_same = thread_ == pid_ && file != File::io && file != File::thread_stat;
  return is_same || file == File::process_stat
             ? fmt::format("/proc/{}/{}", pid_, name)
             : fmt::format("/proc/{}/task/{}/{}", pid_, thread_, name);
}

UniqueFd TaskFiles::open(File file) const {
  return UniqueFd{::open(path_of(file).c_str(), O_RDONLY | O_CLOEXEC)};
}

void TaskFiles::start_next_look() {
  for (Slot& slot : slots_) slot.text.reset();
  thread_stat_.reset();
  process_stat_.reset();
  process_cpu_ns_.reset();
}

const std::optional<std::string>& TaskFiles::text_of(File file) {
  Slot& slot = slots_.at(static_cast<std::size_t>(file));
  if (slot.text) return *slot.text;
  // /proc gives all of such a file in one read, if there is room.
  std::array<char, 4096> block;
  const auto read = [&](const UniqueFd& fd) {
    return fd ? ::pread(fd.get(), block.data(), block.size(), 0) : -1;
  };
  const ssize_t size = slot.fd ? read(slot.fd) : read(open(file));
  if (size >= 0 && size < std::ssize(block))
    return slot.text.emplace(std::in_place, block.data(), static_cast<std::size_t>(size));
  return slot.text.emplace(read_file(path_of(file)));
}

std::vector<TaskFiles::File> TaskFiles::perishable_files(Accounts wanted, bool with_command) {
  std::vector<File> files;
  if (wanted.has_any(switch_accounts | memory_accounts)) files.push_back(File::status);
  if (wanted.has_any(wait_accounts)) files.push_back(File::schedstat);
  if (wanted.has_any(storage_accounts)) files.push_back(File::io);
  if (with_command) files.push_back(File::cmdline);
  return files;
}

void TaskFiles::open_ahead(Accounts wanted, bool with_command) {
  if (!has_descriptors_to_spare()) return;
  std::vector<File> files = perishable_files(wanted, with_command);
  if (wanted.has_any(fault_accounts)) files.push_back(File::process_stat);
  for (const File file : files) {
    UniqueFd& fd = slots_.at(static_cast<std::size_t>(file)).fd;
    if (!fd) fd = open(file);
  }
}

void TaskFiles::read_ahead(Accounts wanted, bool with_command) {
  for (const File file : perishable_files(wanted, with_command)) text_of(file);
}

Amount TaskFiles::stat(bool whole_process, std::size_t number) {
  auto& fields = whole_process ? process_stat_ : thread_stat_;
  constexpr std::size_t last_field = 24;
  if (!fields)
    fields.emplace(text_of(whole_process ? File::process_stat : File::thread_stat), last_field);
  return (*fields)[number];
}

Usage TaskFiles::of_thread(Accounts wanted) {
  Usage usage;
  if (wanted.has_any(wait_accounts | cpu_time_accounts)) {
    if (const auto times = parse_schedstat(text_of(File::schedstat).value_or(""))) {
      usage[Account::cpu_ns] = times->running_ns;
      usage[Account::queued_ns] = times->queued_ns;
    }
  }
  if (wanted.has_any(mode_accounts) && stat(false, 15))
    split_by_mode(usage, stat(false, 14), *stat(false, 14) + *stat(false, 15));
  if (wanted.has_any(fault_accounts)) set_faults(usage, stat(false, 10), stat(false, 12));
  if (wanted.has_any(switch_accounts)) {
    const Amount waits = keyed_number(status(), "voluntary_ctxt_switches:");
    const Amount preemptions = keyed_number(status(), "nonvoluntary_ctxt_switches:");
    usage[Account::voluntary_switches] = waits;
    usage[Account::involuntary_switches] = preemptions;
    if (waits && preemptions) usage[Account::switches] = *waits + *preemptions;
  }
  if (wanted.has_any(storage_accounts)) set_storage(usage, text_of(File::io));
  return usage;
}

char TaskFiles::state() {
  // The status is the dearest file by far.
  return thread_ == pid_ && process_stat_ ? static_cast<char>(stat(true, 3).value_or(0))
                                          : state_in(status());
}

Amount TaskFiles::sleeps_if_ready() {
  // It can have fallen asleep since its stat was read, and the count would then have that sleep.
  if (state() != 'R' || state_in(status()) != 'R') return std::nullopt;
  return keyed_number(status(), "voluntary_ctxt_switches:");
}

std::string TaskFiles::name() const { return thread_name(pid_, thread_); }

std::optional<Instant> TaskFiles::thread_start() {
  const Amount ticks = stat(false, 22);
  return ticks ? std::optional{instant_of_start(*ticks)} : std::nullopt;
}

Amount TaskFiles::process_cpu_ns() {
  if (!process_cpu_ns_) process_cpu_ns_ = process_clock_ns(pid_, CpuClock::exact);
  return process_cpu_ns_;
}

Usage TaskFiles::of_process(Accounts wanted) {
  Usage usage;
  usage[Account::cpu_ns] = process_cpu_ns();
  if (wanted.has_any(mode_accounts)) {
    // A process that mostly sleeps seldom meets a tick.
    const Amount both = process_clock_ns(pid_, CpuClock::sampled);
    if (std::exchange(sampled_ns_, both) != both || !sampled_user_ns_)
      sampled_user_ns_ = process_clock_ns(pid_, CpuClock::sampled_user);
    split_by_mode(usage, sampled_user_ns_, both);
  }
  if (wanted.has_any(fault_accounts)) set_faults(usage, stat(true, 10), stat(true, 12));
  if (wanted.has_any(memory_accounts)) {
    usage[Account::max_rss_bytes] = keyed_number(status(), "VmHWM:", 1024);
    usage[Account::rss_bytes] = keyed_number(status(), "VmRSS:", 1024);
  }
  return usage;
}

Usage TaskFiles::of_reaped(Accounts wanted) {
  Usage usage;
  set_faults(usage, stat(true, 11), stat(true, 13));
  if (stat(true, 17)) {
    usage[Account::user_ns] = *stat(true, 16) * tick_ns();
    usage[Account::system_ns] = *stat(true, 17) * tick_ns();
    usage[Account::cpu_ns] = *usage[Account::user_ns] + *usage[Account::system_ns];
  }
  if (wanted.has_any(storage_accounts))
    set_storage(usage, read_file(fmt::format("/proc/{}/io", pid_)));
  return usage;
}

std::uint64_t TaskFiles::memory_stamp() {
  // Its minor faults, its size, and its resident pages.
  return stat(true, 10).value_or(0) * 1'000'003 + stat(true, 23).value_or(0) +
         stat(true, 24).value_or(0);
}

pid_t TaskFiles::parent() { return static_cast<pid_t>(stat(true, 4).value_or(0)); }

std::vector<pid_t> TaskFiles::threads() {
  return stat(true, 20) == 1U ? std::vector{pid_} : threads_of(pid_);
}

bool TaskFiles::has_ended() { return stat(true, 3) == 'Z' || stat(true, 3) == 'X'; }

bool TaskFiles::is_exiting() {
  constexpr std::uint64_t pf_exiting = 4;
  return (stat(true, 9).value_or(0) & pf_exiting) != 0;
}

Amount TaskFiles::process_start_ticks() {
  // A process that is reaped during the read shows no threads, and no parent either.
  return stat(true, 20) == 0U ? std::nullopt : stat(true, 22);
}

std::string TaskFiles::command() {
  std::string line = text_of(File::cmdline).value_or("");
  // A program that sets its title, as nginx does, leaves padding that looks like empty arguments.
  constexpr std::size_t most_empty_arguments = 3;
  const std::size_t end = line.find_last_not_of('\0') + 1;
  const bool is_title = line.size() - end > most_empty_arguments + 1 ||
                        (line.find('\0') == end && contains(line, " "));
  if (line.ends_with('\0')) line.erase(is_title || end == 0 ? end : line.size() - 1);
  const auto arguments = split(line, '\0');
  std::string text = arguments.size() == 1 ? std::string{trim(line)}
                                           : shell_words({arguments.begin(), arguments.end()});
  if (text.size() > command_limit_bytes) text = text.substr(0, command_limit_bytes) + "...";
  return text;
}

Instant instant_of_start(std::uint64_t ticks_since_boot) {
  const Duration since_boot = time_on(CLOCK_BOOTTIME);
  return Clock::now() - since_boot + Duration{ticks_since_boot * tick_ns() + tick_ns() / 2};
}

bool kernel_keeps_scheduler_times() {
  // A kernel that has them turned off shows zeros, even for how often this thread got a CPU.
  const auto times = read_file("/proc/self/schedstat");
  return times ? !times->ends_with(" 0\n") : errno != ENOENT;
}

}  // namespace pm
