#include "sources/perf/names/breakpoint.h"

#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "pm/error.h"
#include "sources/perf/event_detail.h"
#include "sources/perf/names/modifiers.h"

namespace pm {
namespace {

[[noreturn]] void refuse_breakpoint(const std::string& why) {
  throw UsageError{why, "write mem:ADDRESS[/LENGTH][:r|w|rw|x], such as mem:0x601040/8:w"};
}

}  // namespace

Event resolve_breakpoint(std::string_view name) {
  const std::string_view text = name.substr(name.find(':') + 1);
  const auto parts = split(text, ':');
  const auto where = split(parts[0], '/');
  const auto address = parse_decimal_or_hex(where[0]);
  if (!address) refuse_breakpoint(fmt::format("'{}' is not an address", where[0]));

  const bool access_given =
      parts.size() > 1 &&
      (!are_modifiers(parts[1]) || parts[1].find_first_of("RX") != std::string_view::npos);
  const std::string access = access_given ? lowercase(trim(parts[1])) : "rw";
  std::uint32_t type = 0;
  if (access == "r" || access == "rw" || access == "wr") type |= HW_BREAKPOINT_R;
  if (access == "w" || access == "rw" || access == "wr") type |= HW_BREAKPOINT_W;
  if (access == "x") type = HW_BREAKPOINT_X;
  if (type == 0) refuse_breakpoint(fmt::format("'{}' is not a kind of access", access));

#ifdef __aarch64__
  constexpr std::uint64_t instruction_length = 4;
#else
  constexpr std::uint64_t instruction_length = sizeof(long);
#endif
  const std::uint64_t usual_length = type == HW_BREAKPOINT_X ? instruction_length : 4;
  const auto length = where.size() > 1 ? parse_decimal_or_hex(where[1]) : usual_length;
  if (!length || *length == 0) refuse_breakpoint(fmt::format("'{}' is not a length", where.back()));

  Encoding encoding = make_encoding(PERF_TYPE_BREAKPOINT, 0);
  encoding.attr.bp_addr = *address;
  encoding.attr.bp_len = *length;
  encoding.attr.bp_type = type;
  // Arm's debug registers stay off for an event with no period.
  encoding.attr.sample_period = 1;
  Event event{.detail = PerfEvent{{encoding}}};
  const std::size_t first_modifier = access_given ? 2 : 1;
  if (parts.size() > first_modifier) {
    apply_modifiers(
        text.substr(static_cast<std::size_t>(parts[first_modifier].data() - text.data())), event);
  }
  return event;
}

}  // namespace pm
