// The source of gpu:: events.
#pragma once

#include "os/sysroot.h"
#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_gpu_source(const Sysroot& root);

}  // namespace pm
