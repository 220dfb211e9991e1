#include "sources/gpu/nvidia/cupti_library.h"

#include "base/text.h"
#include "os/environment.h"
#include "pm/error.h"

namespace pm {
namespace {

SharedLibrary find_cupti_library() {
  const std::string remedy =
      "install CUDA 12.6 or newer, and set CUDA_HOME or put libcupti's folder in LD_LIBRARY_PATH";
  std::vector<std::string> folders{""};
  for (const std::string& toolkit : {environment_text("CUDA_HOME"), environment_text("CUDA_PATH"),
                                     std::string{"/usr/local/cuda"}, std::string{"/opt/cuda"}}) {
    for (const char* inner : {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"}) {
      if (!toolkit.empty()) folders.push_back(toolkit + inner);
    }
  }
  std::string cause = "cannot load libcupti.so.13, libcupti.so.12 or libcupti.so";
  for (const std::string& folder : folders) {
    for (const char* file : {"libcupti.so.13", "libcupti.so.12", "libcupti.so"}) {
      bool loaded = false;
      try {
        SharedLibrary library{folder + file, remedy};
        loaded = true;
        static_cast<void>(library.function<void()>(cupti::HostInitialize::function));
        return library;
      } catch (const Error&) {
        if (loaded) cause = fmt::format("{}{} is too old to list or sample metrics", folder, file);
      }
    }
  }
  throw Error{cause, remedy};
}

}  // namespace

Cupti::Cupti() : library_{find_cupti_library()} {}

void Cupti::check(cupti::Status status, const char* function, bool claims_counters) const {
  if (status == cupti::success) return;
  if (status == cupti::insufficient_privileges ||
      status == cupti::virtual_insufficient_privileges) {
    throw Error{"NVIDIA's driver refuses this user permission to read hardware counters",
                "run with sudo, or load the driver with NVreg_RestrictProfilingToAdminUsers=0"};
  }
  const char* text = nullptr;
  library_.function<cupti::Status(cupti::Status, const char**)>("cuptiGetResultString")(status,
                                                                                        &text);
  throw Error{
      fmt::format("{} failed: {}", function, text == nullptr ? std::to_string(status) : text),
      claims_counters || status == cupti::hardware_busy
          ? "only one profiler can use a GPU's counters: end Nsight or pause DCGM"
          : ""};
}

std::string Cupti::version() const {
  std::uint32_t number = 0;
  library_.function<cupti::Status(std::uint32_t*)>("cuptiGetVersion")(&number);
  return fmt::format("API {}", number);
}

CuptiHost::CuptiHost(const Cupti& cupti, const std::string& chip, cupti::Profiler profiler,
                     const std::uint8_t* availability)
    : cupti_{cupti},
      handle_{cupti
                  .call(cupti::HostInitialize{
                      .profiler = profiler, .chip = chip.c_str(), .availability = availability})
                  .host} {}

CuptiHost::~CuptiHost() {
  cupti::HostDeinitialize parameters{.host = handle_};
  cupti_.attempt(parameters);
}

CuptiHost::Config CuptiHost::configure(std::vector<const char*> names) const {
  cupti_.call(
      cupti::HostConfigAddMetrics{.host = handle_, .names = names.data(), .count = names.size()});
  const std::size_t bytes = cupti_.call(cupti::HostGetConfigImageSize{.host = handle_}).bytes;
  Config config{std::vector<std::uint8_t>(bytes)};
  cupti_.call(
      cupti::HostGetConfigImage{.host = handle_, .bytes = bytes, .config = config.image.data()});
  config.passes =
      cupti_.call(cupti::HostGetNumOfPasses{.bytes = bytes, .config = config.image.data()}).passes;
  return config;
}

}  // namespace pm
