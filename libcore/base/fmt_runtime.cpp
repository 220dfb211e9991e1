// Compiles fmt's formatter once. Distributions ship no static libfmt, the shared one loads
// libstdc++ at every start, and header-only fmt adds seconds to the build of every file.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace pm {

// Taking its address emits the one function that fmt::format() calls.
[[gnu::used]] std::string (*const fmt_runtime)(fmt::string_view, fmt::format_args) = &fmt::vformat;

}  // namespace pm
