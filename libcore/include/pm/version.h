// The version of the library.
#pragma once

#pragma GCC visibility push(default)
namespace pm {

// "MAJOR.MINOR.PATCH"
const char* version() noexcept;

}  // namespace pm
#pragma GCC visibility pop
