// The interface to one vendor library, or to the kernel's DRM files.
#pragma once

#include <csignal>
#include <memory>

#include "model/target.h"
#include "os/sysroot.h"
#include "sources/gpu/track.h"

namespace pm {

// Its number is its place in the list. Several back ends can serve one device.
struct GpuDevice {
  std::string name;
  std::string driver;
  // As in 0000:3b:00.0; empty if it is not on PCI.
  std::string pci_address;
  void* nvml = nullptr;
  // CUPTI's name for it, once that is loaded.
  std::string chip;
  // Its folder in /sys/class/drm.
  std::string drm_card;
  void* level_zero = nullptr;
};
using GpuDevices = std::vector<GpuDevice>;

// Feeds some tracks of one device. Its calls never overlap. If one throws an Error, its tracks
// are unavailable from then on.
class GpuProbe {
 public:
  // A poll is on the probe's own thread; an interval or the measurement ends with the others.
  enum class Moment { poll, interval, end };

  explicit GpuProbe(GpuTracks tracks) : tracks_{std::move(tracks)} {}
  GpuProbe(const GpuProbe&) = delete;
  GpuProbe& operator=(const GpuProbe&) = delete;
  virtual ~GpuProbe() = default;

  [[nodiscard]] const GpuTracks& tracks() const { return tracks_; }
  // Zero for no polls.
  [[nodiscard]] virtual Duration period() const = 0;
  // Whether a sample takes so long that an interval's end must not wait for one.
  [[nodiscard]] virtual bool blocks() const { return false; }
  virtual void start() = 0;
  virtual void sample(Moment moment) = 0;

 private:
  GpuTracks tracks_;
};
using GpuProbes = std::vector<std::unique_ptr<GpuProbe>>;

class GpuBackend {
 public:
  GpuBackend() = default;
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  virtual ~GpuBackend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  // If not, it is loaded only for its own metrics.
  [[nodiscard]] virtual bool finds_devices() const { return true; }

  // Adds its devices, and gives its version if it has one. Throws an Error that says what is
  // missing. The others are called only after it succeeded.
  virtual std::string load(GpuDevices& devices) = 0;
  // The vendor's own metrics.
  virtual GpuGroups groups() { return {}; }
  // Serves or refuses the tracks that it knows.
  virtual void open(const GpuDevice& device, const GpuTracks& tracks, const Target& target,
                    GpuProbes& probes) = 0;
};

std::unique_ptr<GpuBackend> make_nvml_backend();
std::unique_ptr<GpuBackend> make_cupti_backend();
std::unique_ptr<GpuBackend> make_drm_backend(const Sysroot& root);
std::unique_ptr<GpuBackend> make_level_zero_backend();

// Threads inherit the mask, and neither ours nor a vendor's may take a signal meant for the
// program.
class SignalsHeldBack {
 public:
  SignalsHeldBack() {
    sigset_t all;
    ::sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&all, fault);
    ::pthread_sigmask(SIG_BLOCK, &all, &original_);
  }
  SignalsHeldBack(const SignalsHeldBack&) = delete;
  SignalsHeldBack& operator=(const SignalsHeldBack&) = delete;
  ~SignalsHeldBack() { ::pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

 private:
  sigset_t original_{};
};

}  // namespace pm
