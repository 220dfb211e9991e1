#include <doctest/doctest.h>

#include <map>
#include <string>

#include "topology/cpu_identity.h"

namespace pm {
namespace {

CpuIdentity identity_with(const std::map<std::string_view, std::string>& fields) {
  return identify_cpu_from([&](std::string_view name) -> std::optional<std::string_view> {
    const auto found = fields.find(name);
    if (found == fields.end()) return std::nullopt;
    return found->second;
  });
}

std::string x86_design(const char* vendor, int family, int model) {
  return identity_with({{"vendor_id", vendor},
                        {"cpu family", std::to_string(family)},
                        {"model", std::to_string(model)}})
      .microarchitecture;
}

TEST_CASE("an x86 CPU is named by its vendor, family and model") {
  CHECK(x86_design("AuthenticAMD", 23, 49) == "zen2");
  CHECK(x86_design("AuthenticAMD", 25, 1) == "zen3");
  CHECK(x86_design("AuthenticAMD", 25, 17) == "zen4");
  CHECK(x86_design("AuthenticAMD", 25, 33) == "zen3");
  CHECK(x86_design("AuthenticAMD", 25, 160) == "zen4");
  CHECK(x86_design("AuthenticAMD", 26, 2) == "zen5");
  CHECK(x86_design("GenuineIntel", 6, 158) == "skylake");
  CHECK(x86_design("GenuineIntel", 6, 85) == "skylakex");
  CHECK(x86_design("GenuineIntel", 6, 106) == "icelakex");
  CHECK(x86_design("GenuineIntel", 6, 207) == "sapphirerapids");
  CHECK(x86_design("GenuineIntel", 6, 173) == "graniterapids");
  CHECK(x86_design("GenuineIntel", 6, 183) == "alderlake");
  CHECK(x86_design("GenuineIntel", 6, 0xbe) == "alderlaken");
  CHECK(x86_design("GenuineIntel", 6, 0xb5) == "meteorlake");  // Arrow Lake U has the older cores.
  CHECK(x86_design("GenuineIntel", 6, 0xc5) == "arrowlake");
  CHECK(x86_design("AuthenticAMD", 23, 1) == "zen1");
}

TEST_CASE("an unknown CPU does not take a neighbour's name") {
  CHECK(x86_design("AuthenticAMD", 26, 0x50).empty());  // Zen 6
  CHECK(x86_design("GenuineIntel", 6, 0xcc).empty());   // Panther Lake
  CHECK(x86_design("HygonGenuine", 25, 1).empty());
  CHECK(identity_with({{"vendor_id", "AuthenticAMD"}, {"cpu family", "25"}})
            .microarchitecture.empty());

  const auto other = identity_with({{"CPU implementer", "0x48"}, {"CPU part", "0xd40"}});
  CHECK(other.microarchitecture.empty());
  CHECK(other.name == "HiSilicon part 0xd40");
}

TEST_CASE("an arm64 CPU is named by its part, from the first block of cpuinfo alone") {
  const auto cpu = identify_cpu(Sysroot{PM_FIXTURES "/topology/arm64"});
  CHECK(cpu.name == "Arm Neoverse V2");
  CHECK(cpu.vendor == "Arm");
  CHECK(cpu.microarchitecture == "neoverse-v2");
  CHECK(cpu.features == std::vector<std::string>{"fp", "asimd", "atomics", "sve", "sve2"});
}

TEST_CASE("the quick identity of this machine is the kernel's") {
  const auto quick = identify_cpu({});
  const auto kernels = identify_cpu_by_cpuinfo({});
  CHECK(!quick.name.empty());
  CHECK(quick.name == kernels.name);
  CHECK(quick.vendor == kernels.vendor);
  CHECK(quick.microarchitecture == kernels.microarchitecture);
}

TEST_CASE("a root without cpuinfo has no identity") {
  const auto cpu = identify_cpu(Sysroot{PM_FIXTURES "/topology"});
  CHECK(cpu.name.empty());
  CHECK(cpu.features.empty());
}

}  // namespace
}  // namespace pm
