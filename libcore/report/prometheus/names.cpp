#include "report/prometheus/names.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "metrics/selector.h"
#include "model/names.h"

namespace pm {
namespace {

using NameWords = std::vector<std::string>;

// The runs of letters and digits, in lower case. A capital in camelCase also starts a word.
NameWords name_words(std::string_view text) {
  NameWords found{""};
  bool after_small = false;
  for (const char c : text) {
    const bool small = c >= 'a' && c <= 'z';
    const bool capital = c >= 'A' && c <= 'Z';
    const bool kept = small || capital || (c >= '0' && c <= '9');
    if ((!kept || (capital && after_small)) && !found.back().empty()) found.emplace_back();
    if (kept) found.back() += capital ? static_cast<char>(c - 'A' + 'a') : c;
    after_small = small;
  }
  if (found.back().empty()) found.pop_back();
  return found;
}

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(words(list), word) > 0;
}

// promtool takes these for a type, or for a unit that is abbreviated or no base unit.
bool misleads(std::string_view word) {
  constexpr std::string_view other_units =
      "minutes hours days weeks kelvins fahrenheit rankine inches yards miles bits calories pounds "
      "ounces metres";
  constexpr std::string_view base_units =
      "amperes bytes celsius grams joules kelvin meters seconds volts";
  if (is_among(word, "s ms us ns sec b kb mb gb tb pb m h d counter gauge summary histogram") ||
      is_among(word, other_units))
    return true;
  return std::ranges::any_of(
      words("pico nano micro milli centi deci deca hecto kilo kibi mega mibi giga gibi tera tebi "
            "peta pebi"),
      [&](std::string_view prefix) {
        return word.starts_with(prefix) && (is_among(word.substr(prefix.size()), base_units) ||
                                            is_among(word.substr(prefix.size()), other_units));
      });
}

// Joins a misleading word to the one before it. Only the families of parts start with "per".
std::string conventional_stem(const NameWords& all) {
  NameWords kept;
  for (std::string word : all) {
    while (misleads(word)) {
      word.insert(0, kept.empty() ? "value" : kept.back());
      if (!kept.empty()) kept.pop_back();
    }
    kept.push_back(std::move(word));
  }
  if (kept.empty() || kept[0] == "per") kept.insert(kept.begin(), "value");
  return join(kept, "_");
}

struct BaseUnit {
  std::string_view symbols;
  std::string_view name;
  Number factor = 1;
};

// Vendors' and LIKWID's spellings are among them.
constexpr std::array prometheus_units{
    BaseUnit{"s sec second seconds", "seconds"},
    BaseUnit{"B byte bytes Byte Bytes", "bytes"},
    BaseUnit{"KiB KiBytes", "bytes", 0x1p10},
    BaseUnit{"MiB MiBytes", "bytes", 0x1p20},
    BaseUnit{"GiB GiBytes", "bytes", 0x1p30},
    BaseUnit{"J Joules", "joules"},
    BaseUnit{"W Watt Watts", "watts"},
    BaseUnit{"Hz", "hertz"},
    BaseUnit{"V", "volts"},
    BaseUnit{"A", "amperes"},
    BaseUnit{"°C C", "celsius"},
    BaseUnit{"share Share", "ratio"},
    BaseUnit{"%", "ratio", 0.01L},
    BaseUnit{"FLOP FLOPS Flop Flops", "flop"},
    BaseUnit{"UOPS", "uops"},
};

std::pair<std::string, Number> base_unit_of(std::string_view symbol) {
  using Prefix = std::pair<std::string_view, Number>;
  constexpr std::array prefixes{Prefix{"", 1},      Prefix{"n", 1e-9L}, Prefix{"u", 1e-6L},
                                Prefix{"m", 1e-3L}, Prefix{"k", 1e3L},  Prefix{"M", 1e6L},
                                Prefix{"G", 1e9L},  Prefix{"T", 1e12L}};
  for (const auto& [prefix, size] : prefixes) {
    for (const BaseUnit& unit : prometheus_units) {
      if (symbol.starts_with(prefix) && is_among(symbol.substr(prefix.size()), unit.symbols))
        return {std::string{unit.name}, size * unit.factor};
    }
  }
  return {symbol == "1" ? "" : std::string{symbol}, 1};
}

// "MBytes/s" is bytes per second, times a million.
std::pair<NameWords, Number> unit_words(const std::string& unit) {
  const auto parts = split(unit, '/');
  auto [text, factor] = base_unit_of(trim(parts[0]));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    auto [below, size] = base_unit_of(trim(parts[i]));
    if (below == "seconds" || below == "bytes") below.pop_back();
    text += " per " + below;
    factor /= size;
  }
  return {name_words(text), factor};
}

NameWords own_words(const Definition& definition) {
  std::string name = definition.name;
  // In app::k or pcp::disk:u, the ending is part of the name.
  const bool takes_modifiers = !source_traits::of_prefix(name).has_prefix;
  for (const auto& [modifier, meaning] : {std::pair{":u", " user"},
                                          {":k", " kernel"},
                                          {":h", " hypervisor"},
                                          {":H", " host"},
                                          {":G", " guest"}}) {
    if (takes_modifiers && name.ends_with(modifier)) name.replace(name.size() - 2, 2, meaning);
  }
  NameWords all = name_words(definition.group);
  const NameWords own = name_words(name);
  // The group GPU's gpu_power needs no second gpu.
  if (all.size() == 1 && !own.empty() && own[0] == all[0]) all.clear();
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

// The help depends on nothing but the definition, since node_exporter wants one help in all its
// files.
std::string prometheus_help(const Definition& definition) {
  const std::string name = GroupedName{definition.group, definition.name}.qualified();
  const std::string_view help = trim(definition.help);
  if (!help.empty()) return fmt::format("{}: {}", name, help);
  return fmt::format("The {} {}.", definition.kind == Definition::Kind::metric ? "metric" : "event",
                     name);
}

}  // namespace

std::vector<bool> find_sums(const std::vector<Definition>& definitions) {
  std::vector<bool> sums(definitions.size());
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    const Definition& each = definitions[i];
    // Outside groups, only quantities have these units.
    const bool quantity =
        each.is_count || (each.group.empty() && (each.unit == "s" || each.unit == "J"));
    sums[i] =
        each.kind == Definition::Kind::total ||
        (each.kind == Definition::Kind::metric && quantity && !is_duration_time(each.name) &&
         std::ranges::all_of(each.operands, [&](std::size_t operand) { return sums[operand]; }));
  }
  return sums;
}

std::vector<PrometheusName> prometheus_names(const std::vector<Definition>& definitions,
                                             const std::vector<bool>& counters) {
  std::set<std::string> taken{
      "info",           "running", "interval_seconds", "last_write_timestamp_seconds",
      "exit_code",      "runs",    "condition_held",   "unavailable",
      "coverage_ratio", "warning"};
  std::map<std::string, int> numbers;
  std::vector<PrometheusName> names;
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    NameWords own = own_words(definitions[i]);
    const auto [unit, factor] = unit_words(definitions[i].unit);
    if (counters[i] && own.size() > 1 && own.back() == "total") own.pop_back();
    if (own.size() >= unit.size() && std::equal(unit.rbegin(), unit.rend(), own.rbegin()))
      own.resize(own.size() - unit.size());

    const auto compose = [&, &unit = unit](int number) {
      NameWords all = own;
      if (number > 1) all.push_back(std::to_string(number));
      all.insert(all.end(), unit.begin(), unit.end());
      // These endings belong to counters, histograms and summaries.
      if (!counters[i] && !all.empty() && is_among(all.back(), "total count sum bucket"))
        all.emplace_back("value");
      return conventional_stem(all) + (counters[i] ? "_total" : "");
    };
    std::string text = compose(1);
    for (int& number = numbers.try_emplace(text, 1).first->second; !taken.insert(text).second;)
      text = compose(++number);
    names.push_back({std::move(text), prometheus_help(definitions[i]), factor});
  }
  return names;
}

}  // namespace pm
