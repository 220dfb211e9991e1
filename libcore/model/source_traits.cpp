#include "model/source_traits.h"

#include "base/text.h"

namespace pm::source_traits {

const SourceTraits& named(std::string_view name) {
  for (const SourceTraits* source : all) {
    if (equal_ignoring_case(source->name, name)) return *source;
  }
  return unknown;
}

const SourceTraits& of_prefix(std::string_view event) {
  const std::size_t end = event.find("::");
  const SourceTraits& source = named(event.substr(0, end));
  return end != std::string_view::npos && source.has_prefix ? source : unknown;
}

}  // namespace pm::source_traits
