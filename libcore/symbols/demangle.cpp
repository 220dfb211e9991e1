#include "symbols/demangle.h"

// Without this, libiberty's header declares basename() in a way that the C library's contradicts.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace pm {
namespace {

// gfortran writes __grid_MOD_sweep, Flang _QMgridPsweep, and Intel's compilers grid_mp_sweep_.
std::string fortran_name(std::string_view name) {
  const auto joined = [](std::string_view text, std::string_view separator) {
    return replaced(text, separator, "::");
  };
  if (name.starts_with("__") && contains(name, "_MOD_")) return joined(name.substr(2), "_MOD_");
  if (name.starts_with("_QM") || name.starts_with("_QP"))
    return joined(joined(name.substr(3), "P"), "F");
  if (name.ends_with('_') && contains(name, "_mp_"))
    return joined(name.substr(0, name.size() - 1), "_mp_");
  return std::string{name};
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  std::string_view name = symbol.substr(0, symbol.find('@', 1));
  // The body of an OpenMP region is a function of its own, and worth telling from its parent.
  const std::size_t outlined = std::min(name.find("._omp_fn."), name.find(".omp_outlined", 1));
  std::string_view region;
  for (const std::string_view suffix : {".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.",
                                        ".llvm.", ".localalias", ".__uniq."}) {
    // Rust's older names write :: as two dots, and Go's have a dot after the package.
    const std::size_t at = name.find(suffix, 1);
    if (at == std::string_view::npos || name[at - 1] == '.') continue;
    const std::string_view rest = name.substr(at + suffix.size());
    if (rest.empty() || contains(".0123456789", rest.substr(0, 1))) name = name.substr(0, at);
  }
  if (outlined < name.size()) {
    region = name.substr(outlined);
    name = name.substr(0, outlined);
  }
  const std::string mangled{name};
  const std::unique_ptr<char, decltype(&std::free)> demangled{
      cplus_demangle(mangled.c_str(), name.starts_with("_D") ? DMGL_DLANG : DMGL_AUTO), std::free};
  return (demangled ? std::string{demangled.get()} : fortran_name(name)).append(region);
}

}  // namespace pm
