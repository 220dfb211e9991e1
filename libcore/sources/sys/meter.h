// Turns sensors into observations.
#pragma once

#include "sources/sys/sensor.h"

namespace pm {

// Each event's detail is its Sensor.
std::unique_ptr<Meter> open_sensors(Events& events, const std::vector<std::size_t>& own,
                                    const Target& target);

}  // namespace pm
