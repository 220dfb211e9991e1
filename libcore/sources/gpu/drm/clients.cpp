#include "sources/gpu/drm/clients.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "model/reading.h"
#include "sources/gpu/drm/fdinfo.h"
#include "sources/gpu/process_tree.h"

namespace pm {
namespace {

struct DrmTime {
  std::string_view metric;
  // As drm_engine_class() gives it; empty for all engines.
  std::string_view engine_class;
  // Whether ROCm's queues run on these engines, unseen by the kernel's accounting.
  bool runs_rocm;
};

constexpr std::array drm_times{
    DrmTime{"engine_time", "", true}, DrmTime{"graphics_time", "graphics", false},
    DrmTime{"compute_time", "compute", true}, DrmTime{"copy_time", "copy", true},
    DrmTime{"video_time", "video", false}};

// A process's fdinfo is gone once it exits, so it must be polled.
class DrmClientProbe final : public GpuProbe {
 public:
  DrmClientProbe(Sysroot root, GpuDevice device, GpuTallies tallies, const Target& target)
      : GpuProbe{std::move(tallies)},
        root_{std::move(root)},
        device_{std::move(device)},
        processes_{target} {}

  [[nodiscard]] Duration period() const override { return std::chrono::milliseconds{20}; }

  // What a client did before now does not count.
  void start() override {
    engines_.clear();
    seconds_.clear();
    has_memory_ = uses_kfd_ = false;
    for (const auto& entry : clients()) account(entry.second);
    for (auto& entry : engines_) entry.second.pending_cycles = 0;
    for (auto& entry : seconds_) entry.second = 0;
  }

  void sample(Moment /*moment*/) override {
    if (!root_.exists(device_.drm_card)) throw Error{"the GPU has disappeared", "see dmesg"};
    long double bytes = 0;
    for (const auto& [id, client] : clients()) {
      account(client);
      bytes += client.memory_bytes.value_or(0);
      has_memory_ = has_memory_ || client.memory_bytes;
    }
    for (GpuTally* tally : tallies()) {
      const auto* time = std::ranges::find(drm_times, tally->metric().name, &DrmTime::metric);
      if (time != drm_times.end()) {
        report_time(*time, *tally);
      } else if (has_memory_) {
        tally->add(bytes, {});
      }
    }
    for (auto& entry : seconds_) entry.second = 0;
  }

 private:
  struct Engine {
    std::uint64_t latest = 0;
    std::uint64_t pending_cycles = 0;
    std::optional<std::pair<std::uint64_t, Instant>> first_clock;
  };

  void report_time(const DrmTime& time, GpuTally& tally) const {
    if (uses_kfd_ && time.runs_rocm) {
      tally.fail({"the command uses ROCm's queues, whose time the kernel does not account",
                  "use gpu::device.utilization"});
    }
    if (seconds_.empty()) return;
    long double sum = 0;
    for (const auto& [engine, seconds] : seconds_) {
      if (time.engine_class.empty() || time.engine_class == drm_engine_class(engine))
        sum += seconds;
    }
    tally.add(sum, {});
  }

  // The kernel allows a counter to fall back for a while.
  static std::uint64_t advance(Engine& engine, std::uint64_t count) {
    const std::uint64_t increase = excess(count, engine.latest);
    engine.latest += increase;
    return increase;
  }

  void account(const DrmClient& client) {
    for (const auto& [name, ns] : client.busy_ns)
      seconds_[name] += advance(engines_[{client.id, name}], ns) / 1e9L;
    const Instant now = Clock::now();
    for (const auto& [name, cycles] : client.busy_cycles) {
      const auto clock = client.clock_cycles.find(name);
      if (client.busy_ns.contains(name) || clock == client.clock_cycles.end()) continue;
      Engine& engine = engines_[{client.id, name}];
      engine.pending_cycles += advance(engine, cycles);
      if (!engine.first_clock) engine.first_clock = {clock->second, now};
      const auto [first, since] = *engine.first_clock;
      // The clock's rate is known only after some time.
      if (clock->second <= first || now - since < period()) continue;
      seconds_[name] += static_cast<long double>(engine.pending_cycles) * to_seconds(now - since) /
                        (clock->second - first);
      engine.pending_cycles = 0;
    }
  }

  // A link is much cheaper to read than fdinfo.
  bool may_be_drm(const std::string& link) {
    std::array<char, 32> text{};
    if (::readlink(root_.path(link).c_str(), text.data(), text.size() - 1) < 0) return true;
    const std::string_view file{text.data()};
    uses_kfd_ = uses_kfd_ || (file == "/dev/kfd" && device_.driver == "amdgpu");
    return file.starts_with("/dev/dri/") || file.starts_with("/dev/accel/");
  }

  std::map<std::uint64_t, DrmClient> clients() {
    std::map<std::uint64_t, DrmClient> found;
    for (const pid_t pid : processes_.members()) {
      const std::string folder = fmt::format("/proc/{}/fdinfo", pid);
      errno = 0;
      const auto descriptors = root_.list(folder);
      // The folder of a process that is ending gives EACCES too, but its cmdline is empty.
      if (descriptors.empty() && errno == EACCES &&
          !root_.read(fmt::format("/proc/{}/cmdline", pid)).value_or("").empty()) {
        throw Error{fmt::format("there is no permission to read {}", folder),
                    "run as the owner of the process, or with sudo"};
      }
      for (const std::string& fd : descriptors) {
        if (!may_be_drm(fmt::format("/proc/{}/fd/{}", pid, fd))) continue;
        const auto client =
            parse_drm_fdinfo(root_.read(fmt::format("{}/{}", folder, fd)).value_or(""));
        if (client && is_ours(*client)) found[client->id] = *client;
      }
    }
    return found;
  }

  [[nodiscard]] bool is_ours(const DrmClient& client) const {
    return client.pci_address.empty() ? client.driver == device_.driver
                                      : client.pci_address == device_.pci_address;
  }

  Sysroot root_;
  GpuDevice device_;
  ProcessTree processes_;
  // By client and engine.
  std::map<std::pair<std::uint64_t, std::string>, Engine> engines_;
  // For each engine seen so far, since the previous sample.
  std::map<std::string, long double> seconds_;
  bool has_memory_ = false;
  bool uses_kfd_ = false;
};

}  // namespace

void open_drm_clients(const Sysroot& root, const GpuDevice& device, const GpuTallies& tallies,
                      const Target& target, GpuProbes& probes) {
  GpuTallies own;
  for (GpuTally* tally : tallies) {
    if (tally->metric().scope == Scope::command) own.push_back(tally);
  }
  if (own.empty()) return;
  try {
    probes.push_back(std::make_unique<DrmClientProbe>(root, device, own, target));
  } catch (const Error& error) {
    for (GpuTally* tally : own) tally->refuse(error);
    return;
  }
  for (GpuTally* tally : own) {
    tally->serve();
    tally->explain_no_values(
        {"no measured process was seen to use the device, or its driver does not account this",
         "a process must have it open for over 20 ms"});
  }
}

}  // namespace pm
