// The version of the library.
#pragma once

namespace pm {

// "MAJOR.MINOR.PATCH"
const char* version() noexcept;

}  // namespace pm
