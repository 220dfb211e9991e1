// Reads a formula's text into steps.
#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "metrics/formula/formula.h"
#include "model/wording.h"
#include "pm/error.h"

namespace pm {
namespace {

struct MathFunction {
  std::string_view name;
  Number (*function)(Number);
};

// Those of LIKWID's calculator.
constexpr std::array math_functions{
    MathFunction{"abs", ::fabsl},    MathFunction{"floor", ::floorl},
    MathFunction{"ceil", ::ceill},   MathFunction{"sqrt", ::sqrtl},
    MathFunction{"cbrt", ::cbrtl},   MathFunction{"exp", ::expl},
    MathFunction{"log", ::logl},     MathFunction{"sin", ::sinl},
    MathFunction{"cos", ::cosl},     MathFunction{"tan", ::tanl},
    MathFunction{"asin", ::asinl},   MathFunction{"acos", ::acosl},
    MathFunction{"atan", ::atanl},   MathFunction{"arcsin", ::asinl},
    MathFunction{"arccos", ::acosl}, MathFunction{"arctan", ::atanl},
};

bool starts_identifier(char c) {
  return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_';
}
bool continues_identifier(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): bounded by formula_depth_limit.
class FormulaParser {
 public:
  FormulaParser(Formula& formula, Formula::Use use)
      : formula_{formula}, text_{formula.text_}, use_{use} {}

  void parse() {
    if (text_.size() > formula_limit_bytes)
      refuse(fmt::format("it is over {} bytes long", formula_limit_bytes));
    conditional();
    if (!at_end()) refuse(text_[at_] == ')' ? "this ) has no (" : "an operator is missing");
  }

 private:
  using Op = Formula::Op;
  struct Operator {
    std::string_view sign;
    Op op;
    int precedence;
  };
  static constexpr int comparing = 3;
  static constexpr std::array operators{
      Operator{"||", Op::logical_or, 1}, Operator{"&&", Op::logical_and, 2},
      Operator{"==", Op::equal, 3},      Operator{"!=", Op::not_equal, 3},
      Operator{"<=", Op::less_equal, 3}, Operator{">=", Op::greater_equal, 3},
      Operator{"<", Op::less, 3},        Operator{">", Op::greater, 3},
      Operator{"+", Op::add, 4},         Operator{"-", Op::subtract, 4},
      Operator{"*", Op::multiply, 5},    Operator{"/", Op::divide, 5},
      Operator{"%", Op::remainder, 5},
  };

  class Nesting {
   public:
    explicit Nesting(FormulaParser& parser) : depth_{parser.depth_} {
      if (++depth_ > formula_depth_limit)
        parser.refuse(fmt::format("it nests over {} deep", formula_depth_limit));
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  [[noreturn]] void refuse(std::string_view why) const {
    throw UsageError{
        fmt::format("cannot read the formula '{:.200}' at column {}: {}", text_, at_ + 1, why),
        "a formula has numbers, names, + - * / % ^, comparisons, c ? a : b, and functions such as "
        "min and abs;  "
        "braces hold other names, as in {page-faults} / time"};
  }

  bool at_end() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ == text_.size();
  }

  bool take(std::string_view sign) {
    if (at_end() || !text_.substr(at_).starts_with(sign)) return false;
    const std::size_t end = at_ + sign.size();
    if (starts_identifier(sign[0]) && end < text_.size() && continues_identifier(text_[end]))
      return false;
    at_ = end;
    return true;
  }

  void expect(std::string_view sign) {
    if (!take(sign)) refuse(fmt::format("{} is missing", sign));
  }

  void emit(Op op) { formula_.steps_.push_back({op}); }

  // c ? a : b, and perf's a if c else b.
  void conditional() {
    const Nesting nesting{*this};
    auto& steps = formula_.steps_;
    const auto first = static_cast<std::ptrdiff_t>(steps.size());
    binary(1);
    if (take("?")) {
      conditional();
      expect(":");
    } else if (take("if")) {
      const auto second = static_cast<std::ptrdiff_t>(steps.size());
      binary(1);
      std::rotate(steps.begin() + first, steps.begin() + second, steps.end());
      expect("else");
    } else {
      return;
    }
    conditional();
    emit(Op::choose);
  }

  void binary(int lowest) {
    unary();
    bool compared = false;
    while (true) {
      const auto found = std::ranges::find_if(operators, [&](const Operator& each) {
        return each.precedence >= lowest && take(each.sign);
      });
      if (found == operators.end()) return;
      // C and Python would read a < b < c differently.
      if (std::exchange(compared, found->precedence == comparing) && compared)
        refuse("comparisons do not chain, so write a < b && b < c");
      binary(found->precedence + 1);
      emit(found->op);
    }
  }

  // -2^2 is -4, and 2^3^2 is 2^9.
  void unary() {
    const bool negated = take("-");
    if (negated || take("!")) {
      const Nesting nesting{*this};
      unary();
      emit(negated ? Op::negate : Op::logical_not);
      return;
    }
    take("+");
    primary();
    if (take("^")) {
      const Nesting nesting{*this};
      unary();
      emit(Op::power);
    }
  }

  void primary() {
    if (at_end()) refuse("a number or a name is missing");
    const std::size_t begin = at_;
    if (take("(")) {
      conditional();
      expect(")");
    } else if (take("{")) {
      operand({std::string{trim(until('}'))}}, begin);
    } else if (starts_identifier(text_[at_])) {
      const auto name = identifier();
      if (take("(")) {
        const std::string function = lowercase(name);
        return chooses_value(function) ? operand(chosen_value(function), begin) : call(function);
      }
      at_ = begin + name.size();
      operand({std::string{name}}, begin);
    } else {
      number();
    }
  }

  // The text up to `closing`, which does not count inside double quotes.
  std::string_view until(char closing) {
    const std::size_t begin = at_;
    bool quoted = false;
    for (; at_ < text_.size() && (quoted || text_[at_] != closing); ++at_)
      quoted = quoted != (text_[at_] == '"');
    if (at_ == text_.size()) refuse(fmt::format("{} is missing", closing));
    return text_.substr(begin, at_++ - begin);
  }

  // With a source's prefix, as in sim::loads. Two colons can mean nothing else.
  std::string_view identifier() {
    const std::size_t begin = at_;
    while (at_ < text_.size() && continues_identifier(text_[at_]))
      at_ += text_.substr(at_ + 1).starts_with("::") ? 3 : 1;
    return text_.substr(begin, at_ - begin);
  }

  void operand(Reference reference, std::size_t begin) {
    if (reference.name.empty()) refuse("the braces are empty");
    const std::string name = reference.text();
    auto& names = formula_.operands_;
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) {
      names.push_back(name);
      if (use_ == Formula::Use::condition) formula_.references_.push_back(std::move(reference));
    }
    formula_.steps_.push_back({.op = Op::operand, .index = index, .begin = begin, .end = at_});
  }

  // After a function's (.
  [[nodiscard]] bool has_one_argument() const {
    int depth = 0;
    char quote = 0;
    for (std::size_t at = at_; at < text_.size(); ++at) {
      const char letter = text_[at];
      if (quote != 0) {
        if (letter == '\\') ++at;
        if (letter == quote) quote = 0;
      } else if (letter == '"' || letter == '\'') {
        quote = letter;
      } else if (letter == '(' || letter == '{') {
        ++depth;
      } else if (depth == 0 && (letter == ',' || letter == ')')) {
        return letter == ')';
      } else if (letter == ')' || letter == '}') {
        --depth;
      }
    }
    return false;
  }

  // Whether the function chooses among a name's values. min(a, b) computes instead.
  [[nodiscard]] bool chooses_value(const std::string& function) const {
    if (function == "min" || function == "max")
      return use_ == Formula::Use::condition && has_one_argument();
    return function == "baseline" || function == "region" || function == "mean" ||
           function == "median";
  }

  // Backslashes stay, as they are part of a path, unless they protect the quote.
  std::string region_path() {
    const char quote = take("\"") ? '"' : take("'") ? '\'' : '\0';
    if (quote == 0)
      refuse("a region's path goes in quotes, as in region(\"solve/sweep\", elapsed)");
    std::string path;
    for (; at_ < text_.size() && text_[at_] != quote; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) {
        if (text_[at_ + 1] != quote) path += '\\';
        ++at_;
      }
      path += text_[at_];
    }
    if (path.empty()) refuse("the region's path is empty");
    expect({&quote, 1});
    return path;
  }

  // After the function's (. The parentheses delimit any name, so its braces are optional.
  Reference chosen_value(const std::string& function) {
    if (use_ != Formula::Use::condition)
      refuse(fmt::format("only --fail-if can use {}()", function));
    const Nesting nesting{*this};
    const std::string region = function == "region" ? region_path() : "";
    if (!region.empty()) expect(",");
    Reference reference;
    if (take("{")) {
      reference.name = trim(until('}'));
      expect(")");
    } else {
      const std::size_t begin = at_;
      if (const std::string inner = lowercase(identifier()); take("(") && chooses_value(inner)) {
        reference = chosen_value(inner);
        expect(")");
      } else {
        at_ = begin;
        reference.name = trim(until(')'));
        if (reference.name.find_first_of("({ ") != std::string::npos) reference.name.clear();
      }
    }
    if (reference.name.empty()) refuse(fmt::format("{}() takes one name", function));

    bool is_repeated = false;
    if (function == "baseline") {
      is_repeated = std::exchange(reference.of_baseline, true);
    } else if (function == "region") {
      is_repeated = !std::exchange(reference.region, region).empty();
    } else {
      const auto index = std::ranges::find(statistic_names, function) - statistic_names.begin();
      is_repeated =
          std::exchange(reference.statistic, static_cast<Statistic>(index)) != Statistic::mean;
    }
    if (is_repeated) refuse(fmt::format("{}() stands around another of its kind", function));
    return reference;
  }

  void number() {
    const auto [value, length] = leading_number(text_.substr(at_));
    if (length == 0) refuse("a number or a name is missing");
    if (!std::isfinite(value)) refuse("the number is out of range");
    const auto digits = text_.substr(at_, length);
    at_ += digits.size();
    const auto whole = parse_decimal_or_hex(digits);
    formula_.steps_.push_back({Op::number, whole ? static_cast<Number>(*whole) : value});
  }

  void call(const std::string& name) {
    if (name == "unavailable") {
      expect("\"");
      formula_.steps_.push_back({.op = Op::unavailable, .index = formula_.reasons_.size()});
      const std::string reason{until('"')};
      formula_.reasons_.push_back(unavailable({reason, "", wording::code_of(reason)}));
    } else if (name == "min" || name == "max") {
      conditional();
      expect(",");
      do {
        conditional();
        emit(name == "min" ? Op::min : Op::max);
      } while (take(","));
    } else if (const auto known = std::ranges::find(math_functions, name, &MathFunction::name);
               known != math_functions.end()) {
      conditional();
      formula_.steps_.push_back({.op = Op::function, .function = known->function});
    } else if (name == "if") {
      conditional();
      expect(",");
      conditional();
      expect(",");
      conditional();
      emit(Op::choose);
    } else {
      refuse(fmt::format("there is no function {}{}", name,
                         use_ == Formula::Use::condition
                             ? "; baseline(NAME), region(\"PATH\", NAME), median(NAME) and "
                               "min(NAME) choose a value"
                             : ""));
    }
    expect(")");
  }

  Formula& formula_;
  std::string_view text_;
  Formula::Use use_;
  std::size_t at_ = 0;
  int depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

Formula::Formula(std::string_view text, Use use) : text_{trim(text)} {
  FormulaParser{*this, use}.parse();
}

bool is_identifier(std::string_view name) {
  return !name.empty() && starts_identifier(name[0]) &&
         std::ranges::all_of(name, continues_identifier) && name != "if" && name != "else";
}

std::string as_operand(const std::string& name) {
  return is_identifier(name) ? name : "{" + name + "}";
}

}  // namespace pm
