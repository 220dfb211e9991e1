// A parameter of a sweep, as --param gives it, and its place in commands.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace pm {

// Of the commands times the combinations of values.
inline constexpr std::size_t variant_limit = 1000;

struct Parameter {
  std::string name;
  // Exactly as typed: 010 and 1.50 stay so.
  std::vector<std::string> values;

  [[nodiscard]] std::string placeholder() const { return "{" + name + "}"; }
  // Empty unless every value is a number.
  [[nodiscard]] std::vector<double> numbers() const;
};

// NAME=ITEM,ITEM... An item is a value, or a range FIRST..LAST[..STEP]. Throws UsageError.
Parameter parse_parameter(std::string_view text);

enum class Syntax { plain, shell };

// Puts values[i] in place of parameters[i]. For a shell, it is quoted where that is needed for it
// to stay text, and ${NAME} is left alone. Throws UsageError where no quoting is safe.
std::string with_parameters(std::string_view text, std::span<const Parameter> parameters,
                            std::span<const std::string> values, Syntax syntax);

}  // namespace pm
