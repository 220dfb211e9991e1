// The layouts are those of Linux's drivers/gpu/drm/amd/include/kgd_pp_interface.h.
#include "sources/gpu/drm/amd_energy.h"

#include <array>
#include <cstring>

#include "base/text.h"
#include "sources/gpu/tally.h"

namespace pm {
namespace {

// Of energy_accumulator, in the revisions 1.3 to 1.8.
constexpr std::array<std::size_t, 6> amd_energy_offsets{24, 24, 88, 16, 24, 24};
constexpr std::string_view mi200_ids = "1002:7408 1002:740c 1002:740f 1002:7410";

template <typename Number>
Number amd_table_field(std::string_view table, std::size_t offset) {
  Number number{};
  if (offset + sizeof number > table.size())
    throw Error{"the GPU's gpu_metrics file is cut short", "see dmesg"};
  std::memcpy(&number, table.data() + offset, sizeof number);
  return number;
}

// Revision 1.9 is a packed list, in which a word with an id, a type and a count precedes values.
std::optional<std::size_t> amd_listed_energy_offset(std::string_view table) {
  constexpr unsigned energy_id = 7;
  std::size_t offset = 8;
  for (auto left = amd_table_field<std::uint32_t>(table, 4); left > 0; --left) {
    const auto word = amd_table_field<std::uint64_t>(table, offset);
    offset += sizeof word;
    // The types are unsigned and signed in turn, from 8 bits to 64.
    const std::size_t bytes = std::size_t{1} << (word >> 20 & 0xf) / 2;
    if ((word >> 10 & 0x3ff) == energy_id && bytes == 8) return offset;
    offset += bytes * (word & 0x3ff);
  }
  return std::nullopt;
}

}  // namespace

long double amd_joules(std::string_view table, std::string_view pci_id) {
  const int format = amd_table_field<std::uint8_t>(table, 2);
  const int revision = amd_table_field<std::uint8_t>(table, 3);
  const bool is_mi200 = !pci_id.empty() && contains(mi200_ids, pci_id);
  const char* remedy = "multiply gpu::device.power by the elapsed time";
  // Radeon and MI100 have the field too, but with 32 bits and no stated unit.
  if (format != 1 || revision < (is_mi200 ? 3 : 4))
    throw GpuLacks{"of AMD's GPUs, only MI200 and later Instinct models count energy", remedy};
  std::optional<std::size_t> offset;
  if (revision <= 8) offset = amd_energy_offsets.at(revision - 3);
  if (revision == 9) offset = amd_listed_energy_offset(table);
  if (!offset)
    throw GpuLacks{fmt::format("pm knows no energy counter in gpu_metrics 1.{}", revision), remedy};
  const auto count = amd_table_field<std::uint64_t>(table, *offset);
  if (count == 0 && is_mi200) throw GpuLacks{"the card's first die counts the energy of both"};
  if (count == 0 || count == UINT64_MAX)
    throw GpuLacks{"the GPU's firmware does not count energy", remedy};
  return count * 0x1p-16L;
}

}  // namespace pm
