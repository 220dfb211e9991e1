#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "os/shared_library.h"
#include "pm/error.h"
#include "topology/allowed_cpus.h"
#include "topology/cpu_domains.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

TEST_CASE("loading the topology leaves the environment and the affinity alone") {
  const auto environment = environment_entries();
  const auto affinity = allowed_cpus({});
  const Topology topology = load_topology({});
  CHECK(cpus_of(topology.threads) == online_cpus({}));
  CHECK(cpus_of(only_allowed(topology.threads)) == affinity);
  CHECK_THROWS_AS(load_topology(Sysroot{PM_FIXTURES "/topology/arm64"}), Error);
  CHECK(environment_entries() == environment);
  CHECK(allowed_cpus({}) == affinity);
}

TEST_CASE("another thread never sees the environment change while a topology loads") {
  const Topology alone = load_topology({});
  char** const original = environ;
  std::atomic<bool> done = false;
  std::atomic<bool> changed = false;
  std::thread watcher{[&] {
    while (!done) changed = changed || environ != original;
  }};
  // The second root is this machine's too, but only a variable can give it to hwloc.
  for (const Sysroot& root : {Sysroot{}, Sysroot{"/proc/self/root"}}) {
    const Topology topology = load_topology(root);
    CHECK(cpus_of(topology.threads) == cpus_of(alone.threads));
    CHECK(topology.caches.size() == alone.caches.size());
  }
  done = true;
  watcher.join();
  CHECK_FALSE(changed);
}

TEST_CASE("CPU numbers are checked without hwloc") {
  // This root has too little for hwloc.
  const Sysroot root{PM_FIXTURES "/topology/arm64"};
  CHECK_THROWS_WITH(select_cpus("N:0", root, CpuUse::run), doctest::Contains("PM_SYSROOT"));
  CHECK(select_cpus("3,2", root, CpuUse::run) == CpuList{3, 2});
  CHECK(select_cpus("1@7", root, CpuUse::observe) == CpuList{1, 7});
  CHECK_THROWS_WITH(select_cpus("2-4", root, CpuUse::run), doctest::Contains("CPU 4 is outside"));
  CHECK_THROWS_WITH(select_cpus("0", root, CpuUse::observe), doctest::Contains("CPU 0 is offline"));
}

TEST_CASE("a missing library or function is named") {
  CHECK_THROWS_WITH(SharedLibrary("libpm-absent.so.1", ""),
                    doctest::Contains("cannot load libpm-absent.so.1"));
  const SharedLibrary libc{"libc.so.6", ""};
  CHECK(libc.function<pid_t()>("getpid")() == ::getpid());
  CHECK_THROWS_WITH((void)libc.function<void()>("pm_absent"), doctest::Contains("pm_absent"));
}

}  // namespace
}  // namespace pm
