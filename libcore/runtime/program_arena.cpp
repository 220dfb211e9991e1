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
constinit const ReportSettings* default_report = nullptr;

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
  return {report_settings().ask_for_report() ? Watcher::own_report : Watcher::nobody};
}

Attachment& attachment() {
  static Attachment& own = immortal(attach_program());
  return own;
}

}  // namespace

bool ReportSettings::ask_for_report() const { return !trim(events + groups).empty(); }

void set_default_report(ReportSettings report) {
  const LibraryLock lock;
  if (!is_attached) default_report = &immortal(std::move(report));
  if (is_attached && program_watcher() == Watcher::nobody)
    throw UsageError{"it is too late to ask for a report", "ask before any other call of pm"};
}

ReportSettings report_settings() {
  ReportSettings users{environment_text("PM_EVENTS"), environment_text("PM_GROUP"),
                       environment_text("PM_OUTPUT")};
  if (default_report == nullptr || users.ask_for_report()) return users;
  return {default_report->events, {}, trim(users.path).empty() ? default_report->path : users.path};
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
