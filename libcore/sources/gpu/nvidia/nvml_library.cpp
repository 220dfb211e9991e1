#include "sources/gpu/nvidia/nvml_library.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "process/process.h"

namespace pm {
namespace {

constexpr const char* nvidia_driver_remedy =
    "install NVIDIA's driver; a container needs its GPUs passed in, as with --gpus all";

}  // namespace

Nvml::Nvml() : library_{"libnvidia-ml.so.1", nvidia_driver_remedy} {
  // The toolkit's stub prints a banner on standard output, where a report may go. Moving that
  // descriptor for a moment is safe only if no other thread can write to it.
  const bool alone = threads_of(::getpid()).size() == 1;
  const UniqueFd output{alone ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1};
  const auto send_output_to = [&](int fd) {
    if (output.get() < 0) return;
    std::fflush(stdout);
    ::dup2(fd, STDOUT_FILENO);
  };
  send_output_to(STDERR_FILENO);
  const nvml::Status status = attempt("nvmlInit_v2");
  send_output_to(output.get());
  check(status, "nvmlInit_v2");
}

Nvml::~Nvml() { attempt("nvmlShutdown"); }

std::string Nvml::text(const char* function, void* device) const {
  std::array<char, nvml::text_size + 1> buffer{};
  if (attempt(function, device, buffer.data(), nvml::text_size) != nvml::success) return "";
  return buffer.data();
}

void Nvml::check(nvml::Status status, const char* function) const {
  switch (status) {
    case nvml::success:
      return;
    case nvml::not_supported:
      throw GpuLacks{"NVML does not support it on this device"};
    case nvml::function_not_found:
      throw GpuLacks{fmt::format("this NVML has no {}", function), "update NVIDIA's driver"};
    case nvml::no_permission:
      throw Error{"NVML refuses this user permission",
                  "run with sudo, or ask for access to /dev/nvidia*"};
    case nvml::driver_not_loaded:
      throw Error{"NVIDIA's driver is not loaded, or libnvidia-ml.so.1 is the toolkit's stub",
                  nvidia_driver_remedy};
    case nvml::version_mismatch:
      throw Error{"NVML and NVIDIA's kernel driver differ in version", "reboot after an update"};
    case nvml::gpu_is_lost:
      throw Error{"the GPU is lost: it has disappeared from the bus", "see dmesg for Xid errors"};
    default:
      const char* text = library_.function<const char*(nvml::Status)>("nvmlErrorString")(status);
      throw Error{fmt::format("{} failed: {}", function, text == nullptr ? "no reason" : text)};
  }
}

}  // namespace pm
