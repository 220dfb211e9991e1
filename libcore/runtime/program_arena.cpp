#include "runtime/program_arena.h"

#include <sys/auxv.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/immortal.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/library_lock.h"
#include "pm/error.h"

namespace pm {
namespace {

struct Attachment {
  Watcher watcher = Watcher::nobody;
  std::optional<Arena> arena;
};

constinit bool is_attached = false;
constinit const DefaultReport* default_report = nullptr;

Attachment attach_program() {
  is_attached = true;
  if (::getauxval(AT_SECURE) != 0) return {};
  const int programs_errno = std::exchange(errno, 0);
  auto arena = Arena::attach(environment_text(arena_variable));
  const int error = std::exchange(errno, programs_errno);
  if (arena) return {Watcher::pm_stat, std::move(arena)};
  // pm-stat cannot know that this process is missing from its report.
  if (error == ENOMEM || error == EACCES) {
    std::fprintf(
        stderr,
        "pm: this process's regions and counters cannot reach pm-stat's shared memory: %s\n",
        error_text(error).c_str());
  }
  const bool asked = !trim(report_setting("PM_EVENTS") + report_setting("PM_GROUP")).empty();
  return {asked ? Watcher::own_report : Watcher::nobody};
}

Attachment& attachment() {
  static Attachment& own = immortal(attach_program());
  return own;
}

}  // namespace

void set_default_report(DefaultReport report) {
  const LibraryLock lock;
  if (!is_attached) default_report = &immortal(std::move(report));
  if (is_attached && program_watcher() == Watcher::nobody)
    throw UsageError{"it is too late to ask for a report", "ask before any other call of pm"};
}

std::string report_setting(const char* variable) {
  std::string text = environment_text(variable);
  const bool is_users = !trim(environment_text("PM_EVENTS") + environment_text("PM_GROUP")).empty();
  if (default_report == nullptr || is_users || !trim(text).empty()) return text;
  const std::string_view name = variable;
  return name == "PM_EVENTS"   ? default_report->events
         : name == "PM_OUTPUT" ? default_report->path
                               : text;
}

Watcher program_watcher() {
  const LibraryLock lock;
  return attachment().watcher;
}

const Arena* program_arena() {
  constexpr std::size_t unwatched_bytes = std::size_t{16} << 20U;
  const LibraryLock lock;
  Attachment& own = attachment();
  if (own.watcher != Watcher::nobody) {
    if (!own.arena) own.arena = Arena::create_private();
    return own.arena ? &*own.arena : nullptr;
  }
  // A server's children would fill an arena that they shared. The parent's stays mapped, as event
  // sets may point into it.
  static std::vector<std::optional<Arena>*>& arenas =
      immortal(std::vector<std::optional<Arena>*>{});
  static pid_t owner = 0;
  if (std::exchange(owner, ::getpid()) != ::getpid())
    arenas.push_back(&immortal(Arena::create_private(unwatched_bytes)));
  return *arenas.back() ? &**arenas.back() : nullptr;
}

}  // namespace pm
