#include "runtime/regions/program_regions.h"

#include <memory>
#include <set>

#include "base/immortal.h"
#include "os/library_lock.h"
#include "os/no_cancellation.h"
#include "os/thread_exit.h"

namespace pm {
namespace {

constinit std::atomic<const RegionPlan*> plan_in_force = nullptr;
// The parent's, which a child that goes on to exec must not touch.
constinit thread_local RegionRecorder* inherited_recorder = nullptr;

// Those that hold descriptors. It is used under the LibraryLock, which a fork takes too.
std::set<RegionRecorder*>& descriptor_holders() {
  static auto& holders = immortal(std::set<RegionRecorder*>{});
  return holders;
}

// Once the threads need more descriptors than their share, all give theirs up, so that the program
// can open as many files as it could unmeasured. A region that one thread cannot count has no sum
// in any case.
void account_for_descriptors(RegionRecorder& recorder) {
  static bool ran_out = false;
  const LibraryLock lock;
  descriptor_holders().insert(&recorder);
  ran_out = ran_out || recorder.lacks_descriptors();
  if (!ran_out) return;
  for (RegionRecorder* holder : descriptor_holders()) holder->give_up_descriptors();
  descriptor_holders().clear();
}

void set_recorder_aside() {
  if (thread_recorder == nullptr) return;
  descriptor_holders().erase(thread_recorder);
  inherited_recorder = std::exchange(thread_recorder, nullptr);
  inherited_recorder->close_counters();
}

// It runs after the program's atexit handlers and static destructors, which may end regions.
[[gnu::destructor]] void finish_at_exit() { finish_thread_recorder(); }

}  // namespace

void watch_regions(RegionPlan plan) {
  const LibraryLock lock;
  if (plan_in_force != nullptr) return;
  ::pthread_atfork(nullptr, nullptr, set_recorder_aside);
  plan_in_force = &immortal(std::move(plan));
  regions_are_idle = false;
}

const RegionPlan* watched_plan() { return plan_in_force; }

RegionRecorder* make_thread_recorder() {
  const RegionPlan* plan = plan_in_force;
  if (plan == nullptr) return nullptr;
  std::unique_ptr<RegionRecorder> recorder{std::exchange(inherited_recorder, nullptr)};
  if (recorder) {
    recorder->restart_after_fork();
  } else {
    recorder = std::make_unique<RegionRecorder>(*plan, account_for_descriptors);
  }
  static const ThreadExitHook at_thread_exit{[](void* /*recorder*/) { finish_thread_recorder(); }};
  at_thread_exit.set(recorder.get());
  return thread_recorder = recorder.release();
}

void finish_thread_recorder() {
  const NoCancellation no_cancellation;
  const std::unique_ptr<RegionRecorder> recorder{std::exchange(thread_recorder, nullptr)};
  if (!recorder) return;
  recorder->finish();
  const LibraryLock lock;
  descriptor_holders().erase(recorder.get());
}

}  // namespace pm
