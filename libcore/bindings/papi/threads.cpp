// The threads that PAPI knows of, their two pointers, and the program's two locks.
#include <unistd.h>

#include <array>
#include <map>
#include <utility>

#include "library.h"

namespace pm::papi {
namespace {

struct KnownThread {
  PAPI_thread_id_t id = 0;
  std::array<void*, PAPI_NUM_TLS> pointers{};
};
// By the kernel's id. It is used under the library's lock.
using KnownThreads = std::map<pid_t, KnownThread>;

KnownThread& own_thread() {
  const auto id_of_thread = shared<Settings>().id_of_thread;
  KnownThread& thread = shared<KnownThreads>()[::gettid()];
  thread.id = id_of_thread == nullptr ? ::gettid() : id_of_thread();
  return thread;
}

// Either array may be null. `count` is their room, and becomes the number of threads.
void list_threads(int tag, PAPI_thread_id_t* ids, void** pointers, int& count) {
  const auto lock = lock_library();
  const int room = std::exchange(count, 0);
  for (const auto& [tid, thread] : shared<KnownThreads>()) {
    if (count >= room && (ids != nullptr || pointers != nullptr)) break;
    if (ids != nullptr) ids[count] = thread.id;
    if (pointers != nullptr) pointers[count] = thread.pointers.at(tag);
    ++count;
  }
}

std::mutex& user_lock(int number) {
  require(number >= 0 && number < PAPI_NUM_LOCK, PAPI_EINVAL);
  return shared<std::array<std::mutex, PAPI_NUM_LOCK>>().at(number);
}

}  // namespace

void forget_threads() { shared<KnownThreads>().clear(); }

}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_thread_init(unsigned long (*id_of_thread)()) {
  const int result = call([&] { shared<Settings>().id_of_thread = id_of_thread; });
  return result == PAPI_OK ? PAPI_register_thread() : result;
}

unsigned long PAPI_thread_id() {
  const auto id_of_thread = shared<Settings>().id_of_thread;
  return id_of_thread == nullptr ? static_cast<unsigned long>(PAPI_EMISC) : id_of_thread();
}

int PAPI_register_thread() {
  return call([] {
    const auto lock = lock_library();
    own_thread();
  });
}

int PAPI_unregister_thread() {
  return call([] {
    const auto lock = lock_library();
    shared<KnownThreads>().erase(::gettid());
  });
}

int PAPI_list_threads(PAPI_thread_id_t* ids, int* count) {
  return call([&] { list_threads(0, ids, nullptr, given(count)); });
}

int PAPI_get_thr_specific(int tag, void** pointer) {
  return call([&] {
    const int number = tag & ~PAPI_TLS_ALL_THREADS;
    require(pointer != nullptr && number >= 0 && number < PAPI_NUM_TLS, PAPI_EINVAL);
    if (number != tag) {
      auto& all = *reinterpret_cast<PAPI_all_thr_spec_t*>(pointer);
      return list_threads(number, all.id, all.data, all.num);
    }
    const auto lock = lock_library();
    *pointer = own_thread().pointers.at(number);
  });
}

int PAPI_set_thr_specific(int tag, void* pointer) {
  return call([&] {
    require(tag >= 0 && tag < PAPI_NUM_TLS, PAPI_EINVAL);
    const auto lock = lock_library();
    own_thread().pointers.at(tag) = pointer;
  });
}

int PAPI_lock(int lock) {
  return call([&] { user_lock(lock).lock(); });
}
int PAPI_unlock(int lock) {
  return call([&] { user_lock(lock).unlock(); });
}
// NOLINTEND(readability-identifier-naming)
