#include "sources/perf/hotplug/cpu_watch.h"

#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/immortal.h"
#include "base/text.h"

namespace pm {
namespace {

UniqueFd listen_to_uevents() {
  UniqueFd socket{
      ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT)};
  const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&from_kernel),
                       sizeof from_kernel) != 0)
    socket.reset();
  return socket;
}

// The number after the prefix.
std::optional<int> cpu_of_uevent(std::string_view uevent, std::string_view prefix) {
  const auto cpu =
      uevent.starts_with(prefix) ? parse_unsigned(uevent.substr(prefix.size())) : std::nullopt;
  return cpu && *cpu < cpu_limit ? std::optional{static_cast<int>(*cpu)} : std::nullopt;
}

// The last comes only once the CPU is gone. On x86, the others' devices are removed before that.
constexpr std::array departure_uevents{
    "remove@/devices/virtual/msr/msr", "remove@/devices/virtual/cpuid/cpu",
    "remove@/devices/system/machinecheck/machinecheck", "offline@/devices/system/cpu/cpu"};
// So that a flood cannot keep pm-stat from its signals.
constexpr int uevents_at_once = 4096;
constexpr const char* arrival_uevent = "online@/devices/system/cpu/cpu";

}  // namespace

CpuWatch::CpuWatch(Sysroot root, bool listens)
    : root_{std::move(root)},
      uevents_{listens ? listen_to_uevents() : UniqueFd{}},
      online_step_{hotplug_step(::sched_getcpu(), "state")},
      offline_at_start_{offline_cpus(root_)},
      awaited_{offline_at_start_.begin(), offline_at_start_.end()} {}

std::optional<std::int64_t> CpuWatch::hotplug_step(int cpu, std::string_view file) const {
  return root_.read_integer(fmt::format("/sys/devices/system/cpu/cpu{}/hotplug/{}", cpu, file));
}

bool CpuWatch::is_up(int cpu) const {
  if (!online_step_) return std::ranges::count(online_cpus(root_), cpu) > 0;
  return hotplug_step(cpu, "target") == online_step_ && hotplug_step(cpu, "state") == online_step_;
}

bool CpuWatch::receive() {
  // Only the first string matters, which is ACTION@PATH.
  std::array<char, 128> start{};
  if (!uevents_) return false;
  if (::recv(uevents_.get(), start.data(), start.size() - 1, 0) < 0) return errno == ENOBUFS;
  if (const auto cpu = cpu_of_uevent(start.data(), arrival_uevent)) {
    arrivals_.insert(*cpu);
    awaited_.erase(*cpu);
  }
  for (const char* prefix : departure_uevents) {
    const auto cpu = cpu_of_uevent(start.data(), prefix);
    // Unloading a driver removes its devices too, and after a suspend the CPUs are back already.
    if (!cpu || is_up(*cpu)) continue;
    departures_.insert(*cpu);
    await(*cpu);
  }
  return true;
}

std::set<int> CpuWatch::take_departures() {
  for (int turn = 0; turn < uevents_at_once && departures_.empty() && receive();) ++turn;
  return std::exchange(departures_, {});
}

std::set<int> CpuWatch::take_arrivals() {
  for (int turn = 0; turn < uevents_at_once && receive();) ++turn;
  for (const int cpu : awaited_.empty() ? CpuList{} : online_cpus(root_)) {
    if (!awaited_.contains(cpu) || !is_up(cpu)) continue;
    awaited_.erase(cpu);
    arrivals_.insert(cpu);
  }
  return std::exchange(arrivals_, {});
}

const Problem& uncounted_arrival() {
  static const Problem& problem = immortal(
      Problem{"a CPU was offline and came online during the measurement, and ran with no counter",
              "keep the CPUs online while measuring"});
  return problem;
}

void note_cpus(const std::set<int>& cpus, std::string_view what_happened, Notes& notes) {
  if (cpus.empty()) return;
  notes.emplace_back(fmt::format("CPU {} {} during the measurement.",
                                 format_cpu_list({cpus.begin(), cpus.end()}), what_happened));
}

}  // namespace pm
