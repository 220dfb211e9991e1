#include <doctest/doctest.h>

#include "support/parser_feeds.h"

namespace pm {

TEST_CASE("a name that no saved formula could hold is refused") {
  CHECK(feed_parser("formula", R"({cpu_core/event=1,name="a,b"/} + {cs})"));
  CHECK_FALSE(feed_parser("formula", R"({cs/name="}"/})"));
  CHECK_FALSE(feed_parser("events", R"(cs/name='"'/)"));
  CHECK_FALSE(feed_parser("events", "cs/name=cs#2/"));
}

}  // namespace pm
