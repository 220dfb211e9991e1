#include <doctest/doctest.h>

#include <cstdlib>

#include "sources/pcp/names.h"
#include "sources/pcp/settings.h"

TEST_CASE("the pmcd is that of the flag, else of the variable, else the local one") {
  ::unsetenv("PM_PCP_HOST");
  CHECK(pm::pcp_host() == "local:");
  ::setenv("PM_PCP_HOST", "n01:44321", 1);
  CHECK(pm::pcp_host() == "n01:44321");
  pm::pcp_settings().host = "/some/socket";
  CHECK(pm::pcp_host() == "unix:/some/socket");
  pm::pcp_settings().host.reset();
  ::unsetenv("PM_PCP_HOST");
}

TEST_CASE("a listed PCP name reads back as its metric and instance") {
  for (const char* instance :
       {"cpu0", "1 minute", "/dev/sda1", "a::b,c", "say \"x\"", "0 [idle]"}) {
    const auto name = pm::parse_pcp_name(pm::pcp_event_name("a.b", instance));
    REQUIRE(name.has_value());
    CHECK(name->metric == "a.b");
    CHECK(name->instance.value_or("") == instance);
  }
  for (const char* other : {"", "pcp", "pcp:x", "kernel.all.load", "perfevent"})
    CHECK(!pm::parse_pcp_name(other).has_value());
}
