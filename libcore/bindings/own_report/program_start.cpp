#include "bindings/own_report/program_start.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/escape.h"
#include "base/text.h"
#include "bindings/c/guard.h"
#include "bindings/own_report/own_measurement.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/library_lock.h"
#include "os/no_cancellation.h"
#include "os/output/claim.h"
#include "pm/error.h"
#include "report/output_name.h"
#include "report/stat_writers.h"
#include "runtime/program_arena.h"

namespace pm {
namespace {

struct OwnReport {
  pid_t process;
  Format format;
  std::optional<std::string> path;
  OwnMeasurement measurement;
  std::string stamp_at_start;
};

OwnReport* own_report = nullptr;

// The user asked for a report, so its failure is theirs to hear of.
void tell_failure() {
  fail_call_by_exception();
  std::fputs(fmt::format("pm: no report: {}\n", printable(pm_last_error())).c_str(), stderr);
}

Format format_from_environment() {
  const std::string name = lowercase(trim(environment_text("PM_FORMAT")));
  const auto implied = format_of_file(report_settings().path);
  if (name.empty() && (implied == Format::csv || implied == Format::json)) return *implied;
  if (name.empty() || name == "table") return Format::table;
  if (name == "csv") return Format::csv;
  if (name == "json") return Format::json;
  throw UsageError{fmt::format("PM_FORMAT cannot be '{}'", name), "choose from table, csv, json"};
}

// Absolute, since the file is opened only at exit, when no descriptor can have been closed under
// us.
std::optional<std::string> checked_path(const std::string& path) {
  if (path.empty()) return std::nullopt;
  try {
    const Output trial{path, STDERR_FILENO};
  } catch (const Error& error) {
    throw Error{error.what(), "name a writable file in PM_OUTPUT"};
  }
  return path == "-" ? path : std::filesystem::absolute(path).string();
}

Request request_from_environment(std::optional<RankLaunch> launch) {
  Request request{.launch = std::move(launch)};
  const std::string line = read_file("/proc/self/cmdline").value_or("");
  for (const auto word : split(line, '\0')) request.command.emplace_back(word);
  request.command.pop_back();
  const ReportSettings settings = report_settings();
  if (!trim(settings.events).empty()) request.event_lists = {settings.events};
  if (!trim(settings.groups).empty()) request.groups = {settings.groups};
  return request;
}

// A program may give up its user or its environment before its first region.
[[gnu::constructor]] void join_pm_stat() {
  if (std::getenv(arena_variable) != nullptr)
    guarded([] { return static_cast<int>(program_watcher()); });
}

// It runs after the program's atexit handlers and static destructors, which may end regions.
[[gnu::destructor]] void write_own_report() {
  if (own_report == nullptr || own_report->process != ::getpid()) return;
  const NoCancellation no_cancellation;
  try {
    finish_thread_recorder();
    std::fflush(stdout);
    // A plug-in with its own copy of the library, or a child process, has the same PM_OUTPUT.
    Output output{own_report->path, STDERR_FILENO, own_report->stamp_at_start};
    if (own_report->measurement.has_other_ranks()) output.keep_lines_whole();
    own_report->measurement.report(*make_stat_writer(own_report->format, output));
  } catch (...) {
    tell_failure();
  }
}

}  // namespace

void start_program() {
  static bool started = false;
  const LibraryLock lock;
  if (std::exchange(started, true)) return;
  if (program_watcher() == Watcher::pm_stat) {
    if (auto plan = read_region_plan(*program_arena())) watch_regions(std::move(*plan));
  } else if (program_watcher() == Watcher::own_report) {
    try {
      const OutputName output = name_output(report_settings().path, "PM_OUTPUT");
      own_report = new OwnReport{::getpid(), format_from_environment(), checked_path(*output.path),
                                 OwnMeasurement{request_from_environment(output.launch)}};
      clear_earlier_report(output);
      own_report->stamp_at_start = stamp_of_report(own_report->path.value_or(""));
      if (const auto risk = risk_of_unknown_launcher(output))
        std::fputs(fmt::format("pm: {}\n", printable(risk->text())).c_str(), stderr);
    } catch (...) {
      tell_failure();
    }
  }
  regions_are_idle = watched_plan() == nullptr;
}

RegionRecorder* start_thread_recorder() noexcept {
  const NoCancellation no_cancellation;
  const int programs_errno = errno;
  RegionRecorder* recorder = nullptr;
  guarded([&] {
    start_program();
    recorder = make_thread_recorder();
    return PM_OK;
  });
  errno = programs_errno;
  return recorder;
}

int region_status(RegionRecorder::Outcome outcome) noexcept {
  constexpr std::array<std::string_view, mistake_kinds> messages{
      "no region of that name has begun in this thread", "that marker is already running",
      "regions are nested too deep", "a region's name must have 1 to 4096 bytes"};
  return outcome ? fail_call(PM_ERROR_USAGE, messages.at(static_cast<std::size_t>(*outcome)))
                 : PM_OK;
}

}  // namespace pm
