#include "topology/cpu_expression_syntax.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace pm {
namespace {

using TermFields = std::span<const std::string_view>;

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

std::optional<TermForm> spreading_form(std::string_view word) {
  if (equal_ignoring_case(word, "scatter")) return TermForm::scatter;
  if (equal_ignoring_case(word, "balanced")) return TermForm::balanced;
  if (equal_ignoring_case(word, "cbalanced")) return TermForm::cbalanced;
  return std::nullopt;
}

std::optional<DomainType> domain_type_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, DomainType>, 9> names{
      {{"N", DomainType::machine},
       {"S", DomainType::socket},
       {"D", DomainType::die},
       {"C", DomainType::cache},
       {"M", DomainType::memory},
       {"P", DomainType::performance},
       {"performance", DomainType::performance},
       {"E", DomainType::efficiency},
       {"efficiency", DomainType::efficiency}}};
  for (const auto& [known, type] : names) {
    if (equal_ignoring_case(name, known)) return type;
  }
  return std::nullopt;
}

class CpuTermParser {
 public:
  explicit CpuTermParser(std::string_view text) : text_{text}, term_{.text = std::string{text}} {}

  CpuTerm parse() && {
    auto fields = split(text_, ':');
    for (auto& field : fields) field = trim(field);
    const TermFields rest = TermFields{fields}.subspan(1);
    if (std::ranges::any_of(fields, &std::string_view::empty)) refuse("a part of it is missing");

    if (rest.empty() && starts_with_digit(fields[0])) {
      read_numbers(fields[0]);
    } else if (rest.empty()) {
      read_strided(fields);
    } else if (const auto form = spreading_form(rest[0])) {
      read_spread(*form, fields);
    } else if (equal_ignoring_case(fields[0], "L")) {
      read_logical(rest);
    } else if (equal_ignoring_case(fields[0], "E") && !starts_with_digit(rest[0])) {
      // E:N:8 is LIKWID's prefix, and E:0-3 is the efficiency cores.
      read_strided(rest);
    } else {
      read_logical(fields);
    }
    return std::move(term_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy =
                                                         "write it like 0-3,8 or S1:0-3 or "
                                                         "E:N:8:1:2 or S:scatter, and join those "
                                                         "with @; see man pm-topology") const {
    throw cpu_term_error(text_, cause, remedy);
  }

  [[nodiscard]] std::size_t number(std::string_view text, std::size_t least = 0) const {
    if (trim(text).empty()) refuse("a number is missing");
    const auto value = parse_unsigned(text);
    if (!value || *value < least || *value >= cpu_limit) {
      refuse(fmt::format("'{}' is not a number from {} to {}", trim(text), least, cpu_limit - 1));
    }
    return *value;
  }

  void read_numbers(std::string_view list) {
    for (const auto range : split(list, ',')) {
      const auto dash = range.find('-');
      const auto first = static_cast<int>(number(range.substr(0, dash)));
      const auto last =
          dash == std::string_view::npos ? first : static_cast<int>(number(range.substr(dash + 1)));
      const int step = first <= last ? 1 : -1;
      for (int value = first; value != last + step; value += step) term_.numbers.push_back(value);
      if (term_.numbers.size() > cpu_limit) refuse(fmt::format("it has over {} CPUs", cpu_limit));
    }
  }

  // False if the name has no number.
  bool read_domain(std::string_view name) {
    const auto digits = std::min(name.find_first_of("0123456789"), name.size());
    const auto type = domain_type_named(trim(name.substr(0, digits)));
    const bool has_number = digits < name.size();
    if (!type || (has_number && (!is_numbered(*type) || !parse_unsigned(name.substr(digits))))) {
      refuse(fmt::format("'{}' is no domain", name),
             "use CPU numbers, N (all), S0 (socket), D0 (die), C0 (last-level cache), M0 (NUMA "
             "node), P or E (core kind), and join them with @");
    }
    term_.domain = *type;
    if (has_number) term_.domain_number = number(name.substr(digits));
    return has_number;
  }

  void read_one_domain(std::string_view name) {
    if (!read_domain(name) && is_numbered(term_.domain)) {
      refuse(fmt::format("'{}' needs a number", name),
             fmt::format("write {0}0 for the first, or {0}:scatter for all", name));
    }
  }

  void read_logical(TermFields fields) {
    term_.form = TermForm::logical;
    if (fields.size() > 2) refuse("it has too many colons");
    if (fields.size() == 2) read_one_domain(fields[0]);
    read_numbers(fields.back());
  }

  void read_strided(TermFields fields) {
    term_.form = TermForm::strided;
    read_one_domain(fields[0]);
    if (fields.size() == 3 || fields.size() > 5) {
      refuse("it has the wrong number of parts", "write E:DOMAIN:COUNT[:CHUNK:STRIDE[:OFFSET]]");
    }
    if (fields.size() > 1) term_.count = number(fields[1], 1);
    if (fields.size() > 3) {
      term_.chunk = number(fields[2], 1);
      term_.stride = number(fields[3], 1);
    }
    if (fields.size() > 4) term_.offset = number(fields[4]);
    if (term_.chunk > term_.stride) {
      refuse("its chunks overlap", "make the stride at least as large as the chunk");
    }
  }

  void read_spread(TermForm form, TermFields fields) {
    term_.form = form;
    if (fields.size() > 3) refuse("it has too many colons");
    if (read_domain(fields[0])) {
      refuse(fmt::format("{} spreads over all domains of a type", fields[1]),
             fmt::format("leave out the number: {}:{}", fields[0].front(), fields[1]));
    }
    if (fields.size() == 3) term_.count = number(fields[2], 1);
  }

  std::string_view text_;
  CpuTerm term_;
};

}  // namespace

UsageError cpu_term_error(std::string_view term, const std::string& cause, std::string remedy) {
  return UsageError{fmt::format("cannot select CPUs '{}': {}", term, cause), std::move(remedy)};
}

std::vector<CpuTerm> parse_cpu_expression(std::string_view expression) {
  std::vector<CpuTerm> terms;
  std::size_t listed = 0;
  for (const auto text : split(expression, '@')) {
    if (trim(text).empty()) {
      throw cpu_term_error(
          expression, terms.empty() && text == expression ? "it is empty" : "an @ lacks a side",
          "write it like 0-3,8 or S0:0-3@S1:0-3");
    }
    terms.push_back(CpuTermParser{trim(text)}.parse());
    listed += std::max<std::size_t>(terms.back().numbers.size(), 1);
    if (listed > cpu_limit) {
      throw cpu_term_error(text, fmt::format("it makes over {} CPUs", cpu_limit), "list fewer");
    }
  }
  return terms;
}

}  // namespace pm
