// Writes a measurement as one HTML page, which has no script and loads nothing.
#pragma once

#include <memory>

#include "model/result.h"
#include "os/output/output.h"
#include "saved/ceilings.h"

namespace pm {

// Nothing is written before the end. With ceilings, the page has a roofline.
std::unique_ptr<Sink> make_html_writer(Output& output, std::optional<SavedCeilings> ceilings = {});

}  // namespace pm
