// The listings of pm-bench validate and pm-bench roofline. The argument must outlive each.
#pragma once

#include "bench/roofline/roofline.h"
#include "bench/validate/validate.h"
#include "report/listings/listing.h"

namespace pm {

Listing validation_listing(const Validation& validation);
Listing roofline_listing(const Roofline& roofline);

}  // namespace pm
