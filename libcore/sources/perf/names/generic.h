// The kernel's portable events, by the names that perf gives them: hardware, cache and software.
#pragma once

#include <optional>
#include <string_view>

#include "sources/perf/event_detail.h"
#include "sources/source.h"

namespace pm {

// Also takes raw events such as r01c7.
std::optional<Event> resolve_generic(std::string_view name, PmuCatalog& pmus);

// The software event of that number, with all that its name implies.
std::optional<Event> software_event(std::uint64_t config);

// The hardware, cache, raw or software event that has this type and config.
std::optional<Event> generic_event(const perf_event_attr& attr, PmuCatalog& pmus);

// perf's TYPE:CONFIG, such as 1:2 for page-faults. Nothing unless both are numbers.
std::optional<Event> resolve_numeric(std::string_view type, std::string_view config,
                                     PmuCatalog& pmus);

// 0x1c7 for "r01c7".
std::optional<std::uint64_t> raw_config(std::string_view name);

std::vector<EventInfo> list_generic_events();

}  // namespace pm
