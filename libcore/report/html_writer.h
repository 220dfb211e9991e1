// Writes a measurement as one HTML page, which has no script and loads nothing.
#pragma once

#include <memory>

#include "measure/result.h"
#include "os/output.h"
#include "report/html_ceilings.h"

namespace pm {

// Nothing is written before the end. With ceilings, the page has a roofline.
std::unique_ptr<Sink> make_html_writer(Output& output, std::optional<SavedCeilings> ceilings = {});

}  // namespace pm
