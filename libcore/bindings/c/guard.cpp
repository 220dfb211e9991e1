#include "bindings/c/guard.h"

#include <array>
#include <cstdio>

#include "base/text.h"
#include "pm/error.h"
#include "pm/version.h"

namespace pm {
namespace {

// Not a string, which could not be used while its thread ends, nor once memory has run out.
constinit thread_local std::array<char, 1024> last_error{};

int fail_with_remedy(int status, const Error& error) {
  std::snprintf(last_error.data(), last_error.size(), "%s%s%s", error.what(),
                error.remedy().empty() ? "" : "; ", error.remedy().c_str());
  return status;
}

}  // namespace

int fail_call(int status, std::string_view message) noexcept {
  last_error.at(message.copy(last_error.data(), last_error.size() - 1)) = '\0';
  return status;
}

int fail_call_by_exception() noexcept {
  try {
    throw;
  } catch (const UsageError& error) {
    return fail_with_remedy(PM_ERROR_USAGE, error);
  } catch (const Error& error) {
    return fail_with_remedy(PM_ERROR_UNAVAILABLE, error);
  } catch (const std::bad_alloc&) {
    return fail_call(PM_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail_call(PM_ERROR_UNAVAILABLE, error.what());
  } catch (...) {
    return fail_call(PM_ERROR_UNAVAILABLE, "a listener threw an exception");
  }
}

void refuse_null(const char* what) { throw UsageError{fmt::format("{} is null", what)}; }

}  // namespace pm

const char* pm_last_error() noexcept { return pm::last_error.data(); }
const char* pm_version() noexcept { return pm::version(); }
