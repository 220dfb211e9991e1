#include "metrics/likwid/formula.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace pm {
namespace {

struct LikwidFunction {
  std::string_view name;
  std::string_view opening;
  std::string_view separator;
  // {} is the number of arguments.
  std::string_view closing;
};

constexpr LikwidFunction plain_parentheses{"", "(", ",", ")"};
constexpr std::array likwid_functions{
    LikwidFunction{"sum", "((", ")+(", "))"},
    LikwidFunction{"avg", "(((", ")+(", "))/{})"},
    LikwidFunction{"mean", "(((", ")+(", "))/{})"},
    LikwidFunction{"sqrt", "((", ",", ")^0.5)"},
    LikwidFunction{"exp", "(2.718281828459045^(", ",", "))"},
};

bool in_likwid_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

}  // namespace

Formula parse_likwid_formula(std::string_view text) {
  struct Call {
    const LikwidFunction* function = &plain_parentheses;
    int arguments = 1;
  };
  std::vector<Call> open;
  std::string ours;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    while (at < text.size() && in_likwid_word(text[at])) ++at;
    const auto word = text.substr(begin, at - begin);
    const auto function =
        std::ranges::find(likwid_functions, lowercase(word), &LikwidFunction::name);
    if (function != likwid_functions.end() && text.substr(at).starts_with('(')) {
      open.push_back({&*function});
      ours += function->opening;
      ++at;
    } else if (!word.empty()) {
      ours += word;
      // CBOX0C0:STATE=0x3F is the counter CBOX0C0.
      if (!is_identifier(word) || !text.substr(at).starts_with(':')) continue;
      while (at < text.size() && (in_likwid_word(text[at]) || text[at] == ':' || text[at] == '='))
        ++at;
    } else if (const char sign = text[at++]; sign == ',' && !open.empty()) {
      ours += open.back().function->separator;
      ++open.back().arguments;
    } else if (sign == ')' && !open.empty()) {
      ours += fmt::format(fmt::runtime(open.back().function->closing), open.back().arguments);
      open.pop_back();
    } else {
      if (sign == '(') open.emplace_back();
      ours += sign;
    }
  }
  return Formula{ours};
}

}  // namespace pm
