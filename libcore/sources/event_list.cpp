#include "sources/event_list.h"

#include <cctype>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

bool is_quote(char c) { return c == '"' || c == '\''; }

// Whether the slash at `at` comes before a breakpoint's length, and so opens no terms.
bool is_length_slash(std::string_view name, std::size_t at) {
  return is_breakpoint(name) && at < name.size() - 1 &&
         std::isdigit(static_cast<unsigned char>(name[at + 1])) != 0;
}

class EventListParser {
 public:
  explicit EventListParser(std::string_view list) : list_{list}, rest_{trim(list)} {}

  std::vector<ListedName> parse() {
    while (!rest_.empty()) {
      // As in perf, a name before the braces only labels them.
      const std::string_view name = next_name();
      if (name.find_first_of(":/") == std::string_view::npos && take('{')) {
        parse_braces();
      } else {
        add(name, std::nullopt);
      }
      if (!rest_.empty() && !take(',')) {
        refuse(rest_.front() == '}' ? "a } has no {" : "a comma is missing before a {");
      }
    }
    if (names_.empty()) refuse("it names no event");
    return std::move(names_);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw UsageError{fmt::format("cannot read the event list '{:.200}': {}", list_, why),
                     "a list looks like cycles:u,{instructions,branches},msr/tsc/"};
  }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_ = trim(rest_.substr(1));
    return true;
  }

  void parse_braces() {
    const std::size_t first = names_.size();
    do {
      add(next_name(), braces_);
    } while (take(','));
    if (!take('}')) refuse(rest_.empty() ? "a { has no }" : "braces cannot nest");
    if (names_.size() == first) refuse("its braces are empty");
    const std::string modifiers{next_name()};
    if (!modifiers.empty() && !modifiers.starts_with(':')) refuse("a comma is missing after a }");
    for (auto i = first; i < names_.size() && !modifiers.empty(); ++i) {
      std::string& name = names_[i].name;
      name += name.ends_with('/') ? modifiers.substr(1) : modifiers;
    }
    ++braces_;
  }

  // Commas between the slashes of pmu/terms/ belong to the name.
  std::string_view next_name() {
    bool in_terms = false;
    std::size_t at = 0;
    for (; at < rest_.size() && (in_terms || !contains(",{}", rest_.substr(at, 1))); ++at) {
      if (is_quote(rest_[at])) {
        at = rest_.find(rest_[at], at + 1);
        if (at == std::string_view::npos) refuse("a quote is not closed");
      } else if (rest_[at] == '/' && !is_length_slash(rest_, at)) {
        in_terms = !in_terms;
      }
    }
    if (in_terms) refuse("the terms after a / are not closed by another");
    const auto name = trim(rest_.substr(0, at));
    rest_.remove_prefix(at);
    return name;
  }

  void add(std::string_view name, std::optional<int> braces) {
    if (name.size() > event_name_limit) {
      refuse(fmt::format("a name is longer than {} bytes", event_name_limit));
    }
    if (!name.empty()) names_.push_back({std::string{name}, braces});
    if (names_.size() > event_limit) refuse(fmt::format("it has over {} events", event_limit));
  }

  std::string_view list_;
  std::string_view rest_;
  std::vector<ListedName> names_;
  int braces_ = 0;
};

}  // namespace

std::vector<ListedName> parse_event_list(std::string_view list) {
  return EventListParser{list}.parse();
}

bool is_breakpoint(std::string_view name) { return equal_ignoring_case(name.substr(0, 4), "mem:"); }

std::size_t find_terms(std::string_view name) {
  const auto slash = name.find('/');
  return is_length_slash(name, slash) ? name.find('/', slash + 1) : slash;
}

std::vector<std::string_view> split_unquoted(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_quote(text[at])) {
      at = std::min(text.find(text[at], at + 1), text.size());
    } else if (text[at] == separator) {
      parts.push_back(trim(text.substr(begin, at - begin)));
      begin = at + 1;
    }
  }
  parts.push_back(trim(text.substr(begin)));
  return parts;
}

std::string without_quotes(std::string_view text) {
  std::string result;
  char open = 0;
  for (const char c : text) {
    if (open == 0 ? is_quote(c) : c == open) {
      open = open == 0 ? c : '\0';
    } else {
      result += c;
    }
  }
  return result;
}

}  // namespace pm
