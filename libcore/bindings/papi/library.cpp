// Starts and ends the library, and words its results.
#include "library.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "pm/pm.h"

namespace pm::papi {
namespace {

constinit std::atomic<bool> is_initialized = false;

// By the negated result.
constexpr std::array<const char*, PAPI_NUM_ERRORS> result_words{
    "No error",
    "An argument is invalid",
    "There is not enough memory",
    "A system call failed",
    "The component does not support this",
    "The counters were lost, or could not be read",
    "An internal error",
    "The event does not exist, or cannot be counted here",
    "The event does not fit beside the others of its set",
    "The event set is not running",
    "The event set is running",
    "There is no such event set",
    "The event is no preset",
    "The hardware has no counters",
    "An unknown error",
    "Permission is denied",
    "PAPI_library_init has not been called",
    "There is no such component",
    "This is not supported",
    "This is not implemented",
    "A buffer is too small",
    "The domain does not suit this event",
    "An attribute of the event is invalid or missing",
    "There are too many events",
    "These features cannot be combined",
    "The component is disabled",
    "The component starts later",
    "The event needs several passes"};

// It has no destructor, so that a call while the thread ends is safe.
constinit thread_local std::array<char, 512> last_failure{};

int remember(int result, std::string_view cause) {
  const std::string_view words = cause.empty() ? PAPI_strerror(result) : cause;
  copy_text(words, last_failure.data(), last_failure.size());
  if (shared<Settings>().debug_level != PAPI_QUIET) PAPI_perror("PAPI (pm)");
  return result;
}

}  // namespace

int result_of_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return remember(failure.result, failure.cause);
  } catch (const std::bad_alloc&) {
    return remember(PAPI_ENOMEM, {});
  } catch (const UsageError& error) {
    return remember(PAPI_EINVAL, error.what());
  } catch (const std::exception& error) {
    return remember(PAPI_ESYS, error.what());
  }
}

void require_initialized() {
  require(is_initialized.load(std::memory_order_relaxed), PAPI_ENOINIT);
}

std::unique_lock<std::recursive_mutex> lock_library() {
  static auto* mutex = [] {
    // pm's own lock is taken inside this one, so its fork handlers must be registered first.
    pm_counter_count(PM_COUNTER_GLOBAL);
    ::pthread_atfork([] { shared<std::recursive_mutex>().lock(); },
                     [] { shared<std::recursive_mutex>().unlock(); },
                     // The child's thread has another id, and so cannot unlock it.
                     [] { new (&shared<std::recursive_mutex>()) std::recursive_mutex; });
    return &shared<std::recursive_mutex>();
  }();
  return std::unique_lock{*mutex};
}

}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_library_init(int version) {
  if (PAPI_VERSION_MAJOR(version) != PAPI_VERSION_MAJOR(PAPI_VERSION) ||
      PAPI_VERSION_MINOR(version) != PAPI_VERSION_MINOR(PAPI_VERSION))
    return remember(PAPI_EINVAL, "the program was compiled with another papi.h");
  is_initialized = true;
  return PAPI_VER_CURRENT;
}

int PAPI_is_initialized() {
  if (!is_initialized) return PAPI_NOT_INITED;
  const bool has_threads = shared<Settings>().id_of_thread != nullptr;
  return PAPI_LOW_LEVEL_INITED | (has_threads ? PAPI_THREAD_LEVEL_INITED : 0);
}

void PAPI_shutdown() {
  call([] {
    const auto lock = lock_library();
    forget_event_sets();
    forget_threads();
    shared<Settings>() = {};
    is_initialized = false;
  });
}

char* PAPI_strerror(int result) {
  if (result > 0 || result <= -PAPI_NUM_ERRORS) return nullptr;
  // NOLINTNEXTLINE(*-const-cast): PAPI's signature has no const.
  return const_cast<char*>(result_words.at(static_cast<std::size_t>(-result)));
}

void PAPI_perror(const char* prefix) {
  const bool has_prefix = prefix != nullptr && *prefix != '\0';
  std::fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "",
               last_failure[0] == '\0' ? result_words[0] : last_failure.data());
}

// pm never ends the program, so PAPI_VERB_ESTOP only prints too.
int PAPI_set_debug(int level) {
  if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP) return PAPI_EINVAL;
  shared<Settings>().debug_level = level;
  return PAPI_OK;
}

int PAPI_overflow(int /*set*/, int /*code*/, int /*threshold*/, int /*flags*/,
                  PAPI_overflow_handler_t /*handler*/) {
  return remember(PAPI_ENOSUPP, "pm has no overflow handlers; sample with pm-profile -e EVENT");
}
int PAPI_get_overflow_event_index(int set, long long /*overflows*/, int* /*indices*/,
                                  int* /*count*/) {
  return PAPI_overflow(set, 0, 0, 0, nullptr);
}
int PAPI_profil(void* /*buffer*/, unsigned /*size*/, vptr_t /*offset*/, unsigned /*scale*/, int set,
                int code, int threshold, int flags) {
  return PAPI_overflow(set, code, threshold, flags, nullptr);
}
int PAPI_sprofil(PAPI_sprofil_t* /*buffers*/, int /*count*/, int set, int code, int threshold,
                 int flags) {
  return PAPI_overflow(set, code, threshold, flags, nullptr);
}
int PAPI_write(int /*set*/, long long* /*values*/) {
  return remember(PAPI_ENOSUPP, "the kernel lets nobody write to a counter");
}
// NOLINTEND(readability-identifier-naming)
