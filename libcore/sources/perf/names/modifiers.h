// The letters after an event's name, such as the u of cycles:u.
#pragma once

#include <string_view>

#include "sources/event.h"

namespace pm {

// Whether the text is modifier letters, in one or more parts between colons.
bool are_modifiers(std::string_view text);

// Whether `name` is `event`, with any modifiers. It is for the times that perf measures itself,
// such as duration_time, whose modifiers change nothing.
bool names_tool_event(std::string_view name, std::string_view event);

// Throws UsageError unless the text is empty or modifiers. :W leaves a weak grouping on the event.
void apply_modifiers(std::string_view text, Event& event);

}  // namespace pm
