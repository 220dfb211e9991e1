#include "analysis/compare/parameter.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/escape.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// A decimal number with few enough digits that a range's arithmetic is exact.
struct Decimal {
  std::int64_t millionths = 0;
  std::size_t decimals = 0;
  // Of the whole part, if it has leading zeros.
  std::size_t width = 0;
};
constexpr std::size_t most_decimals = 6;
constexpr std::size_t most_whole_digits = 12;
constexpr std::int64_t million = 1'000'000;

std::optional<Decimal> parse_decimal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const auto parts = split(text.substr(is_negative ? 1 : 0), '.');
  const std::string_view whole = parts[0];
  const std::string_view fraction = parts.size() == 2 ? parts[1] : "";
  const std::string digits = fmt::format("{}{:0<{}}", whole, fraction, most_decimals);
  if (parts.size() > 2 || whole.empty() || whole.size() > most_whole_digits ||
      fraction.size() > most_decimals ||
      digits.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  return Decimal{parse_signed(digits).value_or(0) * (is_negative ? -1 : 1), fraction.size(),
                 whole.size() > 1 && whole[0] == '0' ? whole.size() : 0};
}

std::string decimal_text(const Decimal& number) {
  const std::int64_t size = std::abs(number.millionths);
  const std::string fraction = fmt::format(".{:06}", size % million);
  return fmt::format("{}{:0>{}}{}", number.millionths < 0 ? "-" : "", size / million,
                     std::max<std::size_t>(number.width, 1),
                     fraction.substr(0, number.decimals == 0 ? 0 : number.decimals + 1));
}

// Empty if the item is no range. It stops one value past the limit.
std::vector<std::string> values_of_range(const std::string& item) {
  const std::string separated = replaced(item, "..", "\n");
  const auto parts = split(separated, '\n');
  if (parts.size() < 2) return {};
  const auto first = parse_decimal(trim(parts[0]));
  const auto last = parse_decimal(trim(parts[1]));
  // Other text with two dots is a path, or a range of commits.
  if (!first || leading_number(trim(parts[1])).length == 0 ||
      (!last && !contains(parts[1], ":") && !parse_finite(parts[1])))
    return {};
  const std::string step_text = parts.size() > 2 ? lowercase(trim(parts[2])) : "1";
  const bool multiplies = step_text.starts_with('x');
  const auto step = parse_decimal(step_text.substr(multiplies ? 1 : 0));
  const bool is_factor = step && step->decimals == 0 && step->millionths > million &&
                         first->millionths > 0 && last && first->millionths <= last->millionths;
  if (!last || !step || step->millionths == 0 || parts.size() > 3 || (multiplies && !is_factor)) {
    throw UsageError{fmt::format("--param cannot read the range '{:.200}'", item),
                     "write 1..8, 0..100..25 for a step, or 1..64..x2 for a whole factor"};
  }
  const std::int64_t direction = first->millionths <= last->millionths ? 1 : -1;
  const std::int64_t factor = step->millionths / million;
  Decimal next{first->millionths, std::max(first->decimals, step->decimals), first->width};
  std::vector<std::string> values;
  while (direction * (last->millionths - next.millionths) >= 0 && values.size() <= variant_limit) {
    values.push_back(decimal_text(next));
    if (multiplies && next.millionths > last->millionths / factor) break;
    next.millionths = multiplies ? next.millionths * factor
                                 : next.millionths + direction * std::abs(step->millionths);
  }
  return values;
}

// At each comma that has no \ before it.
std::vector<std::string> items_of_list(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view part : split(list, ',')) {
    if (!items.empty() && items.back().ends_with('\\')) {
      items.back().back() = ',';
      items.back() += part;
    } else {
      items.emplace_back(part);
    }
  }
  for (std::string& item : items) item = std::string{trim(item)};
  return items;
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Follows a shell's quotes through a command, one character at a time.
class ShellQuoting {
 public:
  void pass(char letter) {
    const char before = std::exchange(previous_, letter);
    const char quote = open_.back();
    const bool is_quoted = quote == '\'' || quote == '"';
    in_variable_ = quote != '\'' && (letter == '$' || (in_variable_ && is_name_letter(letter)));
    if (quote == '\n') {
      if (letter == quote) open_.pop_back();
    } else if (letter == '#' && !is_quoted && contains(" \t\n;&|(", {&before, 1})) {
      open_ += '\n';
    } else if (quote != '\'' && before == '\\') {
      previous_ = 0;
    } else if (letter == quote) {
      open_.pop_back();
    } else if (letter == '(' && quote != '\'' && (quote != '"' || before == '$')) {
      open_ += ')';
    } else if ((letter == '\'' || letter == '"') && !is_quoted) {
      open_ += letter;
    }
  }

  // Whether a { here is the shell's own, as in ${name}, \{name} and a comment.
  [[nodiscard]] bool claims_brace() const {
    return previous_ == '$' || open_.back() == '\n' || (open_.back() != '\'' && previous_ == '\\');
  }

  // Whether even letters and digits would get a meaning here, as in $dir1 and 2>file.
  [[nodiscard]] bool would_join(std::string_view rest) const {
    const bool is_quoted = open_.back() == '\'' || open_.back() == '"';
    return in_variable_ || (!is_quoted && rest.find_first_of("<>") == 0);
  }

  [[nodiscard]] std::string quoted(const std::string& value) const {
    std::string inside = replaced(value, "'", R"('"'"')");
    if (open_.back() == '\'') return inside;
    return open_.back() == '"' ? "\"'" + inside + "'\"" : "'" + inside + "'";
  }

 private:
  // What ends each quote, parenthesis or comment that is open, after one that nothing ends.
  std::string open_{'\0'};
  char previous_ = ' ';
  bool in_variable_ = false;
};

}  // namespace

std::vector<double> Parameter::numbers() const {
  std::vector<double> found;
  for (const std::string& value : values) {
    const auto number = parse_finite(value);
    if (!number) return {};
    found.push_back(*number);
  }
  return found;
}

Parameter parse_parameter(std::string_view text) {
  const std::size_t equals = text.find('=');
  Parameter parameter{std::string{trim(text.substr(0, equals))}};
  const auto is_allowed = [](char letter) { return is_name_letter(letter) || letter == '-'; };
  if (equals == std::string_view::npos || trim(text.substr(equals + 1)).empty() ||
      parameter.name.empty() || !std::ranges::all_of(parameter.name, is_allowed)) {
    throw UsageError{fmt::format("--param cannot be '{:.200}'", text),
                     "give a name of letters, digits, _ and -, and its values, as in threads=1,2,4 "
                     "or threads=1..8"};
  }
  std::set<std::string> seen;
  for (const std::string& item : items_of_list(text.substr(equals + 1))) {
    const auto range = values_of_range(item);
    for (const std::string& value : range.empty() ? std::vector{item} : range) {
      if (seen.insert(value).second) parameter.values.push_back(value);
    }
    if (parameter.values.size() > variant_limit) {
      throw UsageError{fmt::format("--param {} has over {} values", parameter.name, variant_limit),
                       "give fewer, or a step, as in 0..10000..100"};
    }
  }
  return parameter;
}

std::string with_parameters(std::string_view text, std::span<const Parameter> parameters,
                            std::span<const std::string> values, Syntax syntax) {
  std::string result;
  ShellQuoting quoting;
  for (std::size_t at = 0; at < text.size();) {
    const auto found = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
      return text[at] == '{' && text.substr(at).starts_with(parameter.placeholder());
    });
    if (found == parameters.end() || (syntax == Syntax::shell && quoting.claims_brace())) {
      quoting.pass(text[at]);
      result += text[at++];
      continue;
    }
    at += found->placeholder().size();
    const std::string& value = values[found - parameters.begin()];
    const bool is_special =
        syntax == Syntax::shell && !value.empty() && shell_words({value}) != value;
    // ShellQuoting cannot follow these.
    if (is_special && (contains(text, "`") || contains(text, "<<") ||
                       (contains(text, "$(") && contains(text, "case ")))) {
      throw UsageError{
          fmt::format("the value '{:.200}' cannot be quoted safely in a command with `, << or "
                      "a case in $(...)",
                      value),
          "put the command in a script, and pass the value to that"};
    }
    const bool joins = syntax == Syntax::shell && quoting.would_join(text.substr(at));
    result += is_special || joins ? quoting.quoted(value) : value;
    quoting.pass('{');
  }
  return result;
}

}  // namespace pm
