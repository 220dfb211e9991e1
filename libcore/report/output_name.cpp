#include "report/output_name.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <functional>

#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/output/claim.h"
#include "os/output/output.h"
#include "pm/error.h"

namespace pm {
namespace {

using PlaceholderText = std::function<std::string(char letter, int digits)>;

std::string with_placeholders(std::string_view pattern, const PlaceholderText& text_of) {
  std::string name;
  while (!pattern.empty()) {
    const auto at = [&](std::size_t i) { return i < pattern.size() ? pattern[i] : '\0'; };
    const std::size_t zero = at(1) == '0' ? 1 : 0;
    std::size_t length = 1;
    if (at(0) == '%' && at(1 + zero) >= '1' && at(1 + zero) <= '9' && at(2 + zero) == 'r') {
      name += text_of('r', at(1 + zero) - '0');
      length = 3 + zero;
    } else if (at(0) == '%' && std::isalpha(static_cast<unsigned char>(at(1))) != 0) {
      name += text_of(at(1), 1);
      length = 2;
    } else {
      name += at(0);
      length = pattern.starts_with("%%") ? 2 : 1;
    }
    pattern.remove_prefix(length);
  }
  return name;
}

// Ranks can share a pipe or a device, and each has its own standard streams.
bool names_a_stream(const std::string& path) {
  struct stat file {};
  return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/") ||
         (::stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode));
}

std::string link_target(const char* path) {
  std::array<char, 32> target{};
  return ::readlink(path, target.data(), target.size() - 1) < 0 ? "" : target.data();
}

// Whether the launcher seems to be outside this PID namespace, as with a container for each rank.
// A container around the whole job has a first process that is no rank.
bool has_own_process_ids() {
  // The kernel gives the host's namespace a fixed number, PROC_PID_INIT_INO.
  if (link_target("/proc/self/ns/pid") == "pid:[4026531836]") return false;
  if (link_target("/proc/self") != std::to_string(::getpid())) return true;
  const auto first = read_file("/proc/1/environ");
  if (!first) return ::getsid(0) == 0;
  return contains(*first, "_RANK=") || contains(*first, "_RANKID=") ||
         contains(*first, "PMI_ID=") || contains(*first, "SLURM_PROCID=");
}

std::string with_rank_before_extension(std::string pattern) {
  const std::size_t start = pattern.rfind('/') + 1;
  const std::size_t dot = pattern.rfind('.');
  return pattern.insert(dot == std::string::npos || dot <= start ? pattern.size() : dot, ".%r");
}

std::string expanded_for(const std::string& pattern, const std::optional<RankLaunch>& launch) {
  return with_placeholders(pattern, [&](char letter, int digits) {
    if (letter == 'r') return fmt::format("{:0{}}", launch ? launch->rank.number : 0, digits);
    if (letter == 'p') return std::to_string(::getpid());
    std::string text = launch ? launch->rank.job : batch_job();
    if (letter == 'h') text = launch && !launch->host.empty() ? launch->host : host_name();
    return text.empty() ? "0" : replaced(text, "/", "_");
  });
}

bool holds_finished_report(const OutputName& name) {
  return name.path && !names_a_stream(*name.path) && !stamp_of_report(*name.path).empty() &&
         !is_report_locked(*name.path);
}

// Takes NAME=VALUE.
bool looks_like_a_rank(std::string_view entry) {
  const std::string_view name = entry.substr(0, entry.find('='));
  const std::string_view last_word = name.substr(name.rfind('_') + 1);
  return (last_word == "RANK" || last_word == "RANKID") && name != entry &&
         parse_unsigned(entry.substr(name.size() + 1));
}

}  // namespace

OutputName name_output(const std::optional<std::string>& pattern, const char* setting,
                       bool each_rank_writes) {
  std::string used;
  with_placeholders(pattern.value_or(""), [&](char letter, int /*digits*/) {
    if (!contains("rhpj", {&letter, 1})) {
      throw UsageError{
          fmt::format("{} '{}' has the unknown placeholder %{}", setting, *pattern, letter),
          "use %r (rank), %h (host), %p (process), %j (job), or %% for a percent sign"};
    }
    return used += letter;
  });
  OutputName name{find_launch()};
  if (!pattern) return name;
  const auto& launch = name.launch;
  name.path = expanded_for(*pattern, launch);
  if (!each_rank_writes || !launch || launch->rank.is_alone() || pattern->empty()) return name;
  // Process ids repeat between hosts, and between containers.
  const bool distinct =
      contains(used, "r") || (contains(used, "p") && (contains(used, "h") || launch->on_one_host) &&
                              !has_own_process_ids());
  if (distinct || names_a_stream(*name.path)) return name;
  name.amended = with_rank_before_extension(*pattern);
  name.path = expanded_for(name.amended, launch);
  return name;
}

bool has_earlier_report(const OutputName& name) {
  return name.launch && !name.launch->rank.is_alone() && holds_finished_report(name);
}

std::optional<Problem> risk_of_unknown_launcher(const OutputName& name) {
  if (name.launch || !holds_finished_report(name)) return std::nullopt;
  for (const std::string& entry : environment_entries()) {
    if (!looks_like_a_rank(entry)) continue;
    return Problem{
        fmt::format("'{}' will be replaced, and may be another rank's: {} comes from no launcher "
                    "that pm knows",
                    *name.path, entry),
        "put that variable, or %h and %p, in the file's name"};
  }
  return std::nullopt;
}

void clear_earlier_report(const OutputName& name) {
  if (has_earlier_report(name)) Output{name.path, STDERR_FILENO}.flush();
}

}  // namespace pm
