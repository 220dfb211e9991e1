// Chooses among the installed releases of CUPTI.
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "pm/error.h"
#include "process/process.h"
#include "sources/gpu/nvidia/cupti_library.h"

namespace pm {
namespace {

constexpr std::array cupti_file_names{"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
constexpr const char* cupti_remedy =
    "install CUDA 12.6 or newer, and set CUDA_HOME or put libcupti's folder in LD_LIBRARY_PATH";

// The user's folders come before the loader's own, whichever has the newer release.
std::vector<std::string> cupti_candidates() {
  std::vector<std::string> files;
  const auto add_folder = [&](std::string_view folder) {
    for (const char* name : cupti_file_names) {
      const std::string file = fmt::format("{}/{}", folder, name);
      if (!folder.empty() && path_exists(file)) return files.push_back(file);
    }
  };
  const auto add_toolkit = [&](const std::string& toolkit) {
    for (const char* inner : {"/lib64", "/extras/CUPTI/lib64", "/lib"}) {
      if (!toolkit.empty()) add_folder(toolkit + inner);
    }
  };
  const std::string library_path = environment_text("LD_LIBRARY_PATH");
  std::ranges::for_each(split(library_path, ':'), add_folder);
  add_toolkit(environment_text("CUDA_HOME"));
  add_toolkit(environment_text("CUDA_PATH"));
  files.insert(files.end(), cupti_file_names.begin(), cupti_file_names.end());
  add_toolkit("/usr/local/cuda");
  add_toolkit("/opt/cuda");
  return files;
}

// Without a driver, 13.2 recurses in its first call until the stack is full. A child makes that
// call first, unless other threads could hold locks that it needs.
bool cupti_crashes(const std::string& file) {
  const pid_t child = threads_of(::getpid()).size() == 1 ? fork_unnoticed() : -1;
  if (child != 0) return child > 0 && WIFSIGNALED(wait_for(child).value_or(0));
  ::prctl(PR_SET_DUMPABLE, 0);
  ::signal(SIGSEGV, SIG_DFL);
  // The program's name lies at the top of the stack.
  const rlim_t used =
      ::getauxval(AT_EXECFN) - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const rlimit stack{used + (256 << 10), used + (256 << 10)};
  ::setrlimit(RLIMIT_STACK, &stack);
  void* library = ::dlopen(file.c_str(), RTLD_LAZY);
  if (void* call = library == nullptr ? nullptr : ::dlsym(library, "cuptiGetVersion")) {
    std::uint32_t version = 0;
    reinterpret_cast<cupti::Status (*)(std::uint32_t*)>(call)(&version);
  }
  ::_exit(0);
}

// CUPTI opens its helpers by their bare names, which can lead to those of another release. False if
// they are not beside it.
bool load_cupti_helpers(void* function) {
  Dl_info about{};
  if (::dladdr(function, &about) == 0) return false;
  const std::string file = about.dli_fname;
  const auto load = [&](const char* name) {
    const std::string helper = file.substr(0, file.rfind('/') + 1) + name;
    return path_exists(helper) && ::dlopen(helper.c_str(), RTLD_LAZY | RTLD_DEEPBIND) != nullptr;
  };
  load("libnvperf_target.so");
  return load("libnvperf_host.so");
}

}  // namespace

FoundCupti find_cupti(bool for_calls) {
  std::vector<std::string> passed_over;
  std::vector<std::string> files = cupti_candidates();
  // A process has room for one release, so one that the program has loaded comes first.
  const auto* loaded = std::ranges::find_if(cupti_file_names, [](const char* name) {
    return ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  });
  if (loaded != cupti_file_names.end()) files.insert(files.begin(), *loaded);
  std::string remedy = cupti_remedy;
  for (const std::string& file : files) {
    // A bare name can be a file that was tried under its path.
    const auto pass_over = [&](std::string_view why) {
      if (contains(file, "/") || passed_over.empty())
        passed_over.push_back(fmt::format("{} {}", file, why));
    };
    if (for_calls && cupti_crashes(file)) {
      pass_over("crashes without an NVIDIA driver that it can use");
      remedy = "install the driver, or set CUDA_HOME to a release from 12.6 to 13.1";
      continue;
    }
    bool opened = false;
    try {
      SharedLibrary library{file, cupti_remedy};
      opened = true;
      auto* function = library.function<void()>(cupti::HostInitialize::function);
      const bool has_helpers = for_calls && load_cupti_helpers(reinterpret_cast<void*>(function));
      return {library, file, has_helpers, passed_over};
    } catch (const Error&) {
      if (opened) pass_over("is too old to list or sample metrics");
      if (!opened && contains(file, "/")) pass_over("cannot be loaded");
    }
  }
  throw Error{passed_over.empty() ? "cannot load libcupti.so.13, libcupti.so.12 or libcupti.so"
                                  : join(passed_over, ", and "),
              remedy};
}

}  // namespace pm
