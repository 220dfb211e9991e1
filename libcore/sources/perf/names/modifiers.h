// The letters after an event's name, such as the u of cycles:u.
#pragma once

#include <string_view>

#include "sources/event.h"

namespace pm {

// Whether the text is modifier letters, in one or more parts between colons.
bool are_modifiers(std::string_view text);

// Throws UsageError unless the text is empty or modifiers. :W leaves a weak grouping on the event.
void apply_modifiers(std::string_view text, Event& event);

}  // namespace pm
