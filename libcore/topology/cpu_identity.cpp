#include "topology/cpu_identity.h"

#include <fcntl.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <array>
#include <cstdint>

#include "base/text.h"
#include "os/unique_fd.h"

namespace pm {
namespace {

// On arm64 the vendor is empty, the family is the implementer and the model is the part.
struct CpuIdRange {
  std::string_view microarchitecture;
  std::string_view summary;
  std::string_view vendor;
  std::uint64_t family;
  std::uint64_t first_model;
  std::uint64_t last_model;
};

constexpr std::array known_cpu_ids{
#include "cpu_ids.inc"
};

const CpuIdRange* find_cpu_id(std::string_view vendor, std::uint64_t family, std::uint64_t model) {
  for (const auto& id : known_cpu_ids) {
    if (id.vendor == vendor && id.family == family && id.first_model <= model &&
        model <= id.last_model) {
      return &id;
    }
  }
  return nullptr;
}

std::string x86_vendor_name(std::string_view vendor_id) {
  if (vendor_id == "GenuineIntel") return "Intel";
  if (vendor_id == "AuthenticAMD") return "AMD";
  return std::string{vendor_id};
}

std::string arm_vendor_name(std::uint64_t implementer) {
  constexpr std::array<std::pair<std::uint64_t, const char*>, 11> vendors{{{0x41, "Arm"},
                                                                           {0x42, "Broadcom"},
                                                                           {0x43, "Cavium"},
                                                                           {0x46, "Fujitsu"},
                                                                           {0x48, "HiSilicon"},
                                                                           {0x4e, "NVIDIA"},
                                                                           {0x50, "APM"},
                                                                           {0x51, "Qualcomm"},
                                                                           {0x61, "Apple"},
                                                                           {0x6d, "Microsoft"},
                                                                           {0xc0, "Ampere"}}};
  for (const auto& [code, name] : vendors) {
    if (code == implementer) return name;
  }
  return fmt::format("implementer {:#x}", implementer);
}

// The kernel formats only as many CPUs as a read asks for, so small reads stop it early.
std::string first_cpuinfo_block(const Sysroot& root) {
  constexpr std::size_t limit_bytes = 65536;
  const UniqueFd file{::open(root.path("/proc/cpuinfo").c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 1024> block;
  while (file && text.size() < limit_bytes && !contains(text, "\n\n")) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size <= 0) break;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text.substr(0, text.find("\n\n"));
}

#ifdef __x86_64__
using CpuidRegisters = std::array<unsigned, 4>;

CpuidRegisters cpuid_leaf(unsigned leaf) {
  CpuidRegisters r{};
  __cpuid(leaf, r[0], r[1], r[2], r[3]);
  return r;
}

std::string cpuid_letters(std::initializer_list<unsigned> registers) {
  std::string text;
  for (unsigned letters : registers) {
    for (; letters != 0; letters >>= 8) text += static_cast<char>(letters & 0xff);
  }
  return text;
}

CpuIdentity identify_cpu_by_cpuid() {
  const auto maker = cpuid_leaf(0);
  const std::string vendor = cpuid_letters({maker[1], maker[3], maker[2]});
  const unsigned signature = cpuid_leaf(1)[0];
  unsigned family = signature >> 8 & 0xf;
  unsigned model = signature >> 4 & 0xf;
  if (family == 0xf) family += signature >> 20 & 0xff;
  if (family >= 6) model |= signature >> 12 & 0xf0;

  std::string brand;
  for (const unsigned leaf : {0x80000002, 0x80000003, 0x80000004}) {
    const auto part = cpuid_leaf(leaf);
    brand += cpuid_letters({part[0], part[1], part[2], part[3]});
  }
  const CpuIdRange* id = find_cpu_id(vendor, family, model);
  return {.name = std::string{trim(brand)},
          .vendor = x86_vendor_name(vendor),
          .microarchitecture = std::string{id ? id->microarchitecture : ""}};
}
#endif

}  // namespace

CpuIdentity identify_cpu_from(const CpuFields& field) {
  const auto text = [&](std::string_view name) { return trim(field(name).value_or("")); };
  const auto number = [&](std::string_view name) { return parse_decimal_or_hex(text(name)); };
  CpuIdentity cpu{.name = std::string{text("model name")}};
  const CpuIdRange* id = nullptr;

  if (const auto vendor = text("vendor_id"); !vendor.empty()) {
    const auto family = number("cpu family");
    const auto model = number("model");
    if (family && model) id = find_cpu_id(vendor, *family, *model);
    cpu.vendor = x86_vendor_name(vendor);
  } else if (const auto implementer = number("CPU implementer"), part = number("CPU part");
             implementer && part) {
    id = find_cpu_id("", *implementer, *part);
    cpu.vendor = arm_vendor_name(*implementer);
    if (cpu.name.empty()) {
      cpu.name = id ? std::string{id->summary} : fmt::format("{} part {:#x}", cpu.vendor, *part);
    }
  }
  if (id) cpu.microarchitecture = id->microarchitecture;

  const auto x86_flags = text("flags");
  const auto features = words(x86_flags.empty() ? text("Features") : x86_flags);
  cpu.features.assign(features.begin(), features.end());
  return cpu;
}

CpuIdentity identify_cpu_by_cpuinfo(const Sysroot& root) {
  const std::string block = first_cpuinfo_block(root);
  return identify_cpu_from([&](std::string_view name) { return find_field(block, name); });
}

CpuIdentity identify_cpu(const Sysroot& root) {
#ifdef __x86_64__
  // Asking CPUID takes a tenth of the time that reading /proc/cpuinfo does.
  if (root.folder().empty()) return identify_cpu_by_cpuid();
#endif
  return identify_cpu_by_cpuinfo(root);
}

}  // namespace pm
