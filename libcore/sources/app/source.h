// The source of app:: events: the counters that a program registers with the library.
#pragma once

#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_app_source();

// The event for a counter's name. Its kind is settled when it is read.
Event app_event(const std::string& counter);

}  // namespace pm
