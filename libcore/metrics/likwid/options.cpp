#include "metrics/likwid/options.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

struct LikwidOption {
  std::string_view name;
  std::string_view term;
  bool needs_value = false;
};

constexpr std::array likwid_option_terms{
    LikwidOption{"edgedetect", "edge"},
    LikwidOption{"invert", "inv"},
    LikwidOption{"anythread", "any"},
    LikwidOption{"in_trans", "in_tx"},
    LikwidOption{"in_trans_aborted", "in_tx_cp"},
    LikwidOption{"threshold", "cmask", true},
    LikwidOption{"config", "event", true},
    LikwidOption{"umask", "umask", true},
};

// LIKWID reads every value as hexadecimal, with or without 0x.
std::optional<std::uint64_t> likwid_option_value(const std::string& option) {
  const auto equals = option.find('=');
  if (equals == std::string::npos) return 1;
  const std::string digits = lowercase(option.substr(equals + 1));
  return parse_unsigned(digits.substr(digits.starts_with("0x") ? 2 : 0), 16);
}

}  // namespace

LikwidOptions parse_likwid_options(const std::vector<std::string>& options, const Json* box) {
  LikwidOptions result;
  std::optional<std::uint64_t> offcore_filter;
  for (const std::string& option : options) {
    const auto equals = option.find('=');
    const std::string name = lowercase(option.substr(0, equals));
    const bool has_value = equals != std::string::npos;
    const auto value = likwid_option_value(option);
    const auto known = std::ranges::find(likwid_option_terms, name, &LikwidOption::name);
    const bool is_switch =
        name == "kernel" || (known != likwid_option_terms.end() && !known->needs_value);
    const std::string own_term = box == nullptr ? "" : string_at(*box, "options", name);
    const bool offcore = box == nullptr && (name == "match0" || name == "match1");
    if (!is_switch && !offcore && own_term.empty() && known == likwid_option_terms.end()) {
      throw UsageError{
          fmt::format("pm knows no field for the option '{:.40}' on this counter", option),
          "write the event in perf's syntax, as PMU/event=…,umask=…/"};
    }
    if (!value || (!has_value && !is_switch) ||
        (offcore && *value >> (name == "match0" ? 16U : 48U) != 0)) {
      throw UsageError{fmt::format("the option '{:.40}' has no usable value", option),
                       "give a hexadecimal number that fits its field, as in THRESHOLD=0x2"};
    }
    if (name == "kernel") {
      result.kernel = *value != 0;
    } else if (offcore) {
      // The request types, and above them the response types.
      offcore_filter = offcore_filter.value_or(0) | *value << (name == "match0" ? 0U : 16U);
    } else {
      result.terms.push_back(
          {own_term.empty() ? std::string{known->term} : own_term, std::to_string(*value)});
    }
  }
  if (offcore_filter) result.terms.push_back({"offcore_rsp", std::to_string(*offcore_filter)});
  return result;
}

}  // namespace pm
