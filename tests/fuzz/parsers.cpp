// libFuzzer's way into the parsers. PM_FUZZ chooses one: events, formula, group, likwid or result.
#include "support/parser_feeds.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const char* parser = std::getenv("PM_FUZZ");
  pm::feed_parser(parser == nullptr ? "events" : parser, {data, size});
  return 0;
}
