#include "pm/version.h"

namespace pm {

const char* version() noexcept { return PM_VERSION; }

}  // namespace pm
