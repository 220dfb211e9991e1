#include "process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "pm/error.h"

namespace pm {
namespace {

std::optional<std::string> process_status(pid_t pid) {
  return read_file(fmt::format("/proc/{}/status", pid));
}

}  // namespace

std::vector<std::string> executable_paths(const std::string& name) {
  if (name.empty() || contains(name, "/")) return {name};
  const char* search_path = std::getenv("PATH");
  std::vector<std::string> paths;
  for (const auto folder : split(search_path == nullptr ? "/bin:/usr/bin" : search_path, ':'))
    paths.push_back(folder.empty() ? name : fmt::format("{}/{}", folder, name));
  return paths;
}

std::optional<std::string> find_executable(const std::string& name) {
  for (std::string& path : executable_paths(name)) {
    struct stat file {};
    if (::access(path.c_str(), X_OK) == 0 && ::stat(path.c_str(), &file) == 0 &&
        S_ISREG(file.st_mode))
      return std::move(path);
  }
  return std::nullopt;
}

pid_t fork_unnoticed() { return static_cast<pid_t>(::syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L)); }

int shell_exit_code(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool has_children() {
  siginfo_t any{};
  return TEMP_FAILURE_RETRY(::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT)) == 0 ||
         errno != ECHILD;
}

bool add_descendants(std::vector<pid_t>& pids) {
  bool complete = true;
  pids = with_descendants(std::move(pids), [&](pid_t /*pid*/, int /*error*/) { complete = false; });
  return complete;
}

std::optional<int> wait_for(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, __WALL)) != child) return std::nullopt;
  return status;
}

bool proc_is_of_other_namespace() {
  std::array<char, 32> self{};
  return ::readlink("/proc/self", self.data(), self.size() - 1) > 0 &&
         self.data() != std::to_string(::getpid());
}

bool process_exists(pid_t pid) { return ::kill(pid, 0) == 0 || errno != ESRCH; }

std::vector<pid_t> threads_of(pid_t pid) {
  const std::string folder = fmt::format("/proc/{}/task", pid);
  // The folder has two links and one for each thread, which is much quicker to ask than to list.
  if (struct stat about{}; ::stat(folder.c_str(), &about) == 0 && about.st_nlink == 3) return {pid};
  std::vector<pid_t> threads;
  for (const auto& name : list_folder(folder)) {
    if (const auto id = parse_unsigned(name)) threads.push_back(static_cast<pid_t>(*id));
  }
  std::ranges::sort(threads);
  return threads;
}

std::optional<std::vector<pid_t>> children_of(pid_t pid) {
  std::optional<std::vector<pid_t>> children;
  for (const pid_t thread : threads_of(pid)) {
    const auto text = read_file(fmt::format("/proc/{}/task/{}/children", pid, thread));
    if (!text && errno != ENOENT && errno != ESRCH) return std::nullopt;
    if (!text) continue;
    if (!children) children.emplace();
    for (const auto word : words(*text)) {
      if (const auto id = parse_unsigned(word)) children->push_back(static_cast<pid_t>(*id));
    }
  }
  return children;
}

StatFields::StatFields(const std::optional<std::string>& text, std::size_t last) {
  // The second field is the name in parentheses, which can hold anything.
  const std::size_t name_end = text ? text->rfind(") ") : std::string::npos;
  if (name_end == std::string::npos || name_end + 2 == text->size()) return;
  fields_[3] = static_cast<unsigned char>((*text)[name_end + 2]);
  end_ = 4;
  const char* rest = text->c_str() + name_end + 3;
  const char* const end = text->c_str() + text->size();
  while (*rest == ' ' && end_ <= std::min(last, most_fields))
    rest = std::find(std::from_chars(rest + 1, end, fields_.at(end_++)).ptr, end, ' ');
}

std::optional<std::uint64_t> stat_field(pid_t pid, std::size_t number) {
  return StatFields{read_file(fmt::format("/proc/{}/stat", pid)), number}[number];
}

std::string thread_name(pid_t pid, pid_t thread) {
  auto name = read_file(fmt::format("/proc/{}/task/{}/comm", pid, thread)).value_or("");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

bool is_thread_of(pid_t pid, pid_t thread) {
  return ::syscall(SYS_tgkill, pid, thread, 0) == 0 || errno != ESRCH;
}

std::vector<pid_t> with_descendants(std::vector<pid_t> pids,
                                    const std::function<void(pid_t, int)>& on_failure) {
  std::set<pid_t> found{pids.begin(), pids.end()};
  found.insert(::getpid());
  for (std::size_t i = 0; i < pids.size(); ++i) {
    const auto children = children_of(pids[i]);
    if (const int error = errno; !children && on_failure && process_exists(pids[i]))
      on_failure(pids[i], error);
    for (const pid_t child : children.value_or(std::vector<pid_t>{})) {
      if (found.insert(child).second) pids.push_back(child);
    }
  }
  return pids;
}

std::vector<pid_t> named_processes(std::vector<pid_t> pids, bool tree) {
  if (!tree) return pids;
  return with_descendants(std::move(pids), [](pid_t pid, int error) {
    throw Error{fmt::format("cannot list the children of process {}: {}", pid, error_text(error)),
                "leave out --tree and give each process to -p, or measure their cgroup with -G"};
  });
}

bool has_other_children(const std::vector<pid_t>& pids) {
  return with_descendants(pids).size() > pids.size();
}

std::optional<SchedulerTimes> parse_schedstat(std::string_view text) {
  const auto fields = words(text);
  if (fields.size() < 3) return std::nullopt;
  const auto number = [&](std::size_t index) { return parse_unsigned(fields[index]).value_or(0); };
  return SchedulerTimes{number(0), number(1), number(2)};
}

LoadFile::LoadFile() : fd_{::open("/proc/loadavg", O_RDONLY | O_CLOEXEC)} {}

LoadFile::Load LoadFile::read() const {
  // It reads "0.10 0.20 0.30 2/180 4711", where 2 threads are ready and 4711 is the newest.
  std::array<char, 128> text{};
  if (::pread(fd_.get(), text.data(), text.size() - 1, 0) <= 0) return {};
  const auto fields = words(text.data());
  if (fields.size() < 5) return {};
  return {parse_unsigned(split(fields[3], '/')[0]).value_or(0),
          parse_unsigned(fields[4]).value_or(0)};
}

std::string pid_list(const std::vector<pid_t>& pids) {
  std::string list;
  for (const pid_t pid : pids) list += fmt::format("{}{}", list.empty() ? "" : ",", pid);
  return list;
}

std::optional<std::uint64_t> process_clock_ns(pid_t pid, CpuClock clock) {
  // As clock_getcpuclockid() makes it, which gives only the exact clock.
  const auto id =
      static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3U | static_cast<unsigned>(clock));
  timespec time{};
  if (::clock_gettime(id, &time) != 0) return std::nullopt;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

TaskIds task_ids_of(pid_t thread) {
  const std::string status = process_status(thread).value_or("");
  const auto id = [&](std::string_view key) {
    return static_cast<pid_t>(parse_signed(find_field(status, key).value_or("")).value_or(0));
  };
  return {id("Tgid"), id("PPid")};
}

ProcessWatch::ProcessWatch(pid_t pid)
    : pid_{pid}, pidfd_{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0U))} {
  const pid_t process = task_ids_of(pid).process;
  if (const int error = errno; process == 0 && process_exists(pid)) {
    throw Error{fmt::format("cannot read /proc/{}/status: {}", pid, error_text(error)),
                error == ENOENT || error == EACCES || error == EPERM
                    ? "if /proc is mounted with hidepid, run pm-stat as the process's owner"
                    : ""};
  }
  if (process != 0 && process != pid) {
    throw UsageError{fmt::format("{} is a thread of process {}", pid, process),
                     fmt::format("use -p {} --per thread", process)};
  }
  if (process == 0 || ended()) {
    throw UsageError{fmt::format("no process {} is running", pid), "pgrep NAME finds process ids"};
  }
}

bool ProcessWatch::ended() const {
  pollfd gone{.fd = pidfd_.get(), .events = POLLIN};
  if (const int ready = pidfd_ ? ::poll(&gone, 1, 0) : -1; ready >= 0) return ready == 1;
  const auto status = process_status(pid_);
  if (!status) return !process_exists(pid_);
  // The first thread can be a zombie while the others run.
  return find_field(*status, "State").value_or("Z").starts_with('Z') &&
         parse_unsigned(find_field(*status, "Threads").value_or("")).value_or(0) <= 1;
}

}  // namespace pm
