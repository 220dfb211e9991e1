#include "sources/perf/names/vendor_entry.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "sources/perf/names/vendor_table.h"

namespace pm {
namespace {

using VendorWord = std::pair<std::string_view, std::string_view>;

// The units whose PMU is not "uncore_" and their name.
constexpr std::array<VendorWord, 11> vendor_units{{{"cbo", "uncore_cbox"},
                                                   {"sbo", "uncore_sbox"},
                                                   {"qpi ll", "uncore_qpi"},
                                                   {"upi ll", "uncore_upi"},
                                                   {"imph-u", "uncore_arb"},
                                                   {"ncu", "uncore_clock"},
                                                   {"mchbm", "uncore_hbm"},
                                                   {"mdf", "uncore_mdf*"},
                                                   {"l3pmc", "amd_l3"},
                                                   {"dfpmc", "amd_df"},
                                                   {"umcpmc", "amd_umc"}}};

constexpr std::array<VendorWord, 14> vendor_fields{{{"CounterMask", "cmask"},
                                                    {"Invert", "inv"},
                                                    {"EdgeDetect", "edge"},
                                                    {"AnyThread", "any"},
                                                    {"Equal", "eq"},
                                                    {"PortMask", "ch_mask"},
                                                    {"FCMask", "fc_mask"},
                                                    {"NodeType", "type"},
                                                    {"RdWrMask", "rdwrmask"},
                                                    {"EnAllCores", "enallcores"},
                                                    {"EnAllSlices", "enallslices"},
                                                    {"CoreId", "coreid"},
                                                    {"SliceId", "sliceid"},
                                                    {"ThreadMask", "threadmask"}}};

// The tables give these the place of their fixed counter, and the kernel wants an event's code.
constexpr std::array<VendorWord, 5> fixed_counter_events{
    {{"inst_retired.any", "event=0xc0"},
     {"cpu_clk_unhalted.thread", "event=0x3c"},
     {"cpu_clk_unhalted.core", "event=0x3c"},
     {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
     {"cpu_clk_unhalted.ref", "event=0x00,umask=0x03"}}};

template <std::size_t size>
std::string_view translate_word(const std::array<VendorWord, size>& words, std::string_view word) {
  const auto found = std::ranges::find(words, word, &VendorWord::first);
  return found == words.end() ? "" : found->second;
}

std::string pmu_of_unit(const std::string& unit) {
  if (const auto known = translate_word(vendor_units, unit); !known.empty())
    return std::string{known};
  if (unit.starts_with("cpu_") || unit.starts_with("arm_")) return unit;
  // "hisi_sccl,ddrc" stands for hisi_sccl3_ddrc0 and its like.
  const auto parts = split(unit, ',');
  return parts.size() == 2 ? fmt::format("{}*_{}*", parts[0], parts[1]) : "uncore_" + unit;
}

class VendorEntryReader {
 public:
  VendorEntryReader(const Json& entry, const std::string& core_pmu) : entry_{entry} {
    event_.name = trim(string_at(entry, "EventName"));
    event_.pmu = string_at(entry, "Unit").empty()
                     ? core_pmu
                     : pmu_of_unit(lowercase(string_at(entry, "Unit")));
    const std::string brief = string_at(entry, "BriefDescription");
    event_.description = trim(brief.empty() ? string_at(entry, "PublicDescription") : brief);
  }

  TableEvent read() {
    const bool core = is_core_pmu_name(event_.pmu);
    const bool fixed = lowercase(string_at(entry_, "Counter")).starts_with("fixed");
    const auto by_name = translate_word(fixed_counter_events, lowercase(event_.name));
    if (core && !by_name.empty()) {
      event_.terms = by_name;
    } else if (string_at(entry_, "CounterType") == "FREERUN") {
      read_free_running();
    } else if (!core && (fixed || string_at(entry_, "CounterType") == "FIXED")) {
      event_.terms = "config=0xff";
    } else {
      read_fields();
      read_extra_register();
      read_filter();
      if (!contains(event_.pmu, "free_running"))
        event_.counters = counter_mask(string_at(entry_, "Counter"));
    }
    return std::move(event_);
  }

 private:
  // An event with two encodings lists both. The kernel moves it to the second when it must.
  std::uint64_t number(std::string_view key) {
    const Json& field = value_at(entry_, key);
    const std::string text = field.is_number()
                                 ? fmt::format("{}", field.get<double>())
                                 : lowercase(trim(split(string_at(field), ',').front()));
    const bool has_parts = field.is_structured() && !field.empty();
    if (!has_parts && (text.empty() || text == "null" || text == "na")) return 0;
    const auto value = parse_decimal_or_hex(text);
    if (!value)
      event_.flaw = fmt::format("its table gives {} as '{:.40}', which is no number", key, text);
    return value.value_or(0);
  }

  void add(std::string_view term, std::uint64_t value) {
    event_.terms += fmt::format("{}{}={:#x}", event_.terms.empty() ? "" : ",", term, value);
  }

  void read_fields() {
    if (has_value_at(entry_, "ConfigCode")) {
      add("config", number("ConfigCode"));
    } else if (has_value_at(entry_, "EventidCode")) {
      add("eventid", number("EventidCode"));
    } else {
      // Linux leaves out a field that is zero, but an entry with neither is no encoding.
      if (!has_value_at(entry_, "EventCode") && !has_value_at(entry_, "UMask") &&
          is_core_pmu_name(event_.pmu))
        event_.flaw = "its table gives no event code";
      add("event", number("EventCode") | number("ExtSel") << 8U);
    }
    const std::uint64_t extension = number("UMaskExt");
    if (extension >> 56U != 0) event_.flaw = "its table gives a UMaskExt that is too wide";
    std::uint64_t umask = number("UMask") | extension << 8U;
    // Newer tables repeat an IIO event's port and traffic class in its unit mask.
    umask &= ~(number("PortMask") << 12U | number("FCMask") << 24U);
    if (umask != 0) add("umask", umask);
    for (const auto& [key, term] : vendor_fields) {
      if (const std::uint64_t value = number(key); value != 0) add(term, value);
    }
  }

  void read_extra_register() {
    const std::uint64_t address = number("MSRIndex");
    const std::uint64_t value = number("MSRValue");
    const bool offcore = address == 0x1a6 || address == 0x1a7;
    if (offcore || address == 0x3f6 || address == 0x3f7) {
      add(offcore ? "offcore_rsp" : address == 0x3f6 ? "ldlat" : "frontend", value);
    } else if (address != 0) {
      event_.flaw = fmt::format("it needs the register {:#x}, for which pm knows no term", address);
    }
    event_.needs_filter = offcore || event_.name == "OFFCORE_RESPONSE";
  }

  void read_filter() {
    const std::string filter = lowercase(string_at(entry_, "Filter"));
    const std::uint64_t value = number("FILTER_VALUE");
    if (contains(filter, "=")) {
      event_.terms += "," + filter;
      // The driver takes a CHA's opcode filter from the upper half, and clears the lower.
      if (event_.pmu == "uncore_cha" && filter.starts_with("config1=") &&
          parse_decimal_or_hex(filter.substr(8)) <= UINT32_MAX) {
        event_.flaw = "its table puts the opcode filter in bits that the kernel ignores";
      }
    } else if (value != 0 && filter == "filter1" && value <= UINT32_MAX) {
      add("config1", value << 32U);
    } else if (value != 0) {
      event_.flaw = fmt::format("it needs the filter '{:.40}', for which pm knows no term", filter);
    } else {
      // A lookup event counts only the cache states that its filter selects.
      event_.needs_filter = event_.needs_filter || contains(filter, "filter") ||
                            (contains(event_.name, "LLC_LOOKUP") &&
                             contains(string_at(entry_, "PublicDescription"), "Filter"));
    }
  }

  // The kernel has a PMU of its own for these counters, and numbers them by kind and port.
  void read_free_running() {
    const std::string& name = event_.name;
    const std::uint64_t counter = number("Counter");
    const auto is_port = [&](std::string_view direction, std::uint64_t first) {
      return name == fmt::format("UNC_IIO_BANDWIDTH_{}.PART{}_FREERUN", direction, counter - first);
    };
    std::uint64_t umask = 0;
    if (contains(name, "_CLOCKTICKS_") || contains(name, "_TOTAL_REQCOUNT_")) umask = 0x10;
    if (contains(name, "_RDCAS_")) umask = 0x20;
    if (contains(name, "_WRCAS_")) umask = 0x30;
    if (is_port("IN", 1)) umask = 0x20 + counter - 1;
    if (is_port("OUT", 9)) umask = 0x30 + counter - 9;
    if (umask == 0) {
      event_.flaw = "pm does not know the kernel's number for this free-running counter";
      return;
    }
    event_.pmu += "_free_running";
    if (name.starts_with("UNC_MC")) event_.pmu += "_" + name.substr(6, 1);
    add("event", 0xff);
    add("umask", umask);
  }

  const Json& entry_;
  TableEvent event_;
};

}  // namespace

std::optional<TableEvent> read_vendor_entry(const Json& entry, const std::string& core_pmu) {
  if (trim(string_at(entry, "EventName")).empty() || has_value_at(entry, "MetricExpr"))
    return std::nullopt;
  return VendorEntryReader{entry, core_pmu}.read();
}

}  // namespace pm
