#include "os/shared_library.h"

#include <dlfcn.h>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

SharedLibrary::SharedLibrary(std::string file_name, std::string remedy)
    : file_name_{std::move(file_name)},
      remedy_{std::move(remedy)},
      handle_{::dlopen(file_name_.c_str(), RTLD_LAZY | RTLD_LOCAL)} {
  if (handle_ == nullptr) {
    // The loader's message starts with the file that failed, which may be one that this one needs.
    std::string_view cause = ::dlerror();
    if (cause.starts_with(file_name_ + ": ")) cause.remove_prefix(file_name_.size() + 2);
    throw Error{fmt::format("cannot load {}: {}", file_name_, cause), remedy_};
  }
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) {
    throw Error{fmt::format("cannot use {}: it has no function {}", file_name_, name), remedy_};
  }
  return address;
}

}  // namespace pm
