// Opens a shared library at run time, so that only the requests that need it pay for it.
#pragma once

#include <string>

namespace pm {

// The library stays loaded until exit, so that the functions taken from it stay valid.
class SharedLibrary {
 public:
  // Throws an Error with `remedy` if the library, or later one of its functions, is missing.
  SharedLibrary(std::string file_name, std::string remedy);

  template <typename Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  std::string file_name_;
  std::string remedy_;
  void* handle_;
};

}  // namespace pm
