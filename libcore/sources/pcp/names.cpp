#include "sources/pcp/names.h"

#include "base/text.h"
#include "sources/event_list.h"

namespace pm {

std::optional<PcpName> parse_pcp_name(std::string_view name) {
  if (equal_ignoring_case(name.substr(0, 5), "pcp::")) {
    name.remove_prefix(name.substr(5).starts_with(':') ? 6 : 5);
  } else if (!equal_ignoring_case(name.substr(0, 10), "perfevent.")) {
    return std::nullopt;
  }
  // No metric's name has a colon or a bracket. PCP's own tools write METRIC[INSTANCE].
  const std::string text = without_quotes(name);
  const auto end = text.find_first_of(text.ends_with(']') ? ":[" : ":");
  if (end == std::string::npos) return PcpName{text};
  return PcpName{text.substr(0, end),
                 text.substr(end + 1, text.size() - end - (text[end] == '[' ? 2 : 1))};
}

std::string pcp_event_name(const std::string& metric, const std::string& instance) {
  const bool plain = instance.find_first_of(" \t,:/{}'\"") == std::string::npos;
  const char* quote = plain ? "" : contains(instance, "\"") ? "'" : "\"";
  return fmt::format("pcp::{0}:{1}{2}{1}", metric, quote, instance);
}

std::vector<std::string> match_pcp_metrics(PcpConnection& pmcd, const std::string& pattern) {
  const auto dot = pattern.rfind('.', pattern.find_first_of("*?["));
  auto names = pmcd.names_under(dot == std::string::npos ? "" : pattern.substr(0, dot));
  // The node may be in another letter case.
  if (names.empty()) names = pmcd.names_under("");
  std::erase_if(names, [&](const std::string& name) { return !matches_glob(pattern, name); });
  return names;
}

std::vector<PcpInstance> match_pcp_instances(const std::vector<PcpInstance>& instances,
                                             const std::string& wanted) {
  std::vector<PcpInstance> found;
  for (const PcpInstance& instance : instances) {
    if (instance.name == wanted) return {instance};
    const std::string first_word = instance.name.substr(0, instance.name.find(' '));
    // The proc agent pads its process ids with zeros.
    const auto number = parse_unsigned(wanted);
    if (matches_glob(wanted, instance.name) || equal_ignoring_case(wanted, first_word) ||
        (number && number == parse_unsigned(first_word)))
      found.push_back(instance);
  }
  return found;
}

}  // namespace pm
