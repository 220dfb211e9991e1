// What the vendors' names say about a class of top-down analysis.
#pragma once

#include "base/text.h"

namespace pm {

// Whether a class at the top is no loss. It is tma_retiring, retiring or retired_fraction.
inline bool is_useful_work(std::string_view name) { return contains(lowercase(name), "retir"); }

}  // namespace pm
