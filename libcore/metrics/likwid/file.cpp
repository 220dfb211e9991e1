#include "metrics/likwid/file.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "metrics/groups/quantities.h"
#include "metrics/likwid/formula.h"
#include "pm/error.h"
#include "sources/event_list.h"

namespace pm {
namespace {

using LikwidWords = std::vector<std::string_view>;

// The stretch of a line from one of its words to another.
std::string_view span_of_words(const LikwidWords& line, std::size_t first, std::size_t end) {
  if (first >= end) return {};
  return {line[first].data(), line[end - 1].data() + line[end - 1].size()};
}

// Takes LF, CRLF and CR as line ends.
std::vector<std::string_view> likwid_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (auto line : split(text, '\n')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    std::ranges::copy(split(line, '\r'), std::back_inserter(lines));
  }
  return lines;
}

class LikwidFileReader {
 public:
  LikwidFileReader(const std::string& name, const std::string& file)
      : group_{.name = name, .file = file} {}

  Group read(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      refuse("it is in UTF-16", "save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    int number = 0;
    for (const auto line : likwid_lines(text)) {
      ++number;
      if (!trim(line).empty()) line_ = number;
      read_line(line);
    }
    if (group_.counters.empty()) refuse("it ends without any event", outline);
    // Only the counters tell where a formula with spaces starts, and they may come last.
    for (const auto& [at, line] : metric_lines_) {
      line_ = at;
      read_metric(line);
    }
    // LIKWID shows the events' counts before any metric.
    if (metric_lines_.empty()) {
      for (const GroupCounter& counter : group_.counters)
        add_metric(counter.event, "", Formula{counter.name});
    }
    group_.description = std::string{trim(group_.description)};
    return std::move(group_);
  }

 private:
  static constexpr const char* outline =
      "a group in LIKWID's format has EVENTSET, lines such as 'PMC0 page-faults', METRICS, and "
      "lines such as 'Rate [1/s] PMC0/time'; one in pm's format is JSON";

  [[noreturn]] void refuse(const std::string& why, const std::string& remedy) const {
    throw UsageError{fmt::format("{}:{}: {}", group_.file, line_, why), remedy};
  }

  // A metric's name, or a line of the description, can start with a keyword too.
  bool read_keyword(const LikwidWords& line) {
    const std::string keyword = lowercase(line[0]);
    const bool alone = line.size() == 1 || line[1].starts_with('#');
    const bool capitals = line[0] == "SHORT" || line[0] == "LONG";
    if (keyword == "short" && (section_.empty() || capitals) && seen_.insert(keyword).second) {
      group_.summary = span_of_words(line, 1, line.size());
    } else if (keyword == "require_noht" && alone) {
      group_.needs_smt_off = true;
    } else if (keyword == "long" && (alone || capitals) && seen_.insert(keyword).second) {
      section_ = keyword;
      if (!alone) group_.description = fmt::format("{}\n", span_of_words(line, 1, line.size()));
    } else if ((keyword == "eventset" || keyword == "metrics" || keyword == "lua") && alone &&
               (seen_.insert(keyword).second || section_ != "long")) {
      section_ = keyword;
    } else {
      return false;
    }
    return true;
  }

  void read_line(std::string_view text) {
    const LikwidWords line = words(text);
    if (!line.empty() && (line[0].starts_with('#') || read_keyword(line))) return;
    if (section_ == "long") group_.description += fmt::format("{}\n", trim(text));
    if (line.empty()) return;
    if (section_.empty()) {
      refuse(fmt::format("this is no group: '{:.60}' is in no section", trim(text)), outline);
    }
    if (section_ == "eventset") read_counter(words(text.substr(0, text.find('#'))));
    if (section_ == "metrics") metric_lines_.emplace_back(line_, line);
  }

  void read_counter(const LikwidWords& line) {
    const auto parts = split(line[0], ':');
    if (line.size() != 2 || !is_identifier(parts[0]) || line[1].size() > event_name_limit) {
      refuse(fmt::format("'{:.60}' is not a counter and an event",
                         span_of_words(line, 0, line.size())),
             "write COUNTER[:OPTION…] EVENT, as in PMC0:EDGEDETECT L1D_REPLACEMENT");
    }
    if (group_.counters.size() >= event_limit)
      refuse(fmt::format("it has over {} events", event_limit), "split it into several groups");
    if (!variables_.insert(lowercase(parts[0])).second) {
      refuse(fmt::format("the name {} is already taken", parts[0]),
             "give each event its own counter; pm takes any number of them");
    }
    group_.counters.push_back(
        {std::string{parts[0]}, std::string{line[1]}, {parts.begin() + 1, parts.end()}});
  }

  // Whether a word is the end of a formula rather than of a metric's name.
  [[nodiscard]] bool ends_a_formula(std::string_view word) const {
    const auto last = word.substr(0, word.find_last_not_of(')') + 1);
    const auto sign = last.find_last_of("+-*/^(,");
    const auto tail = last.substr(sign + 1);
    return variables_.contains(lowercase(tail.substr(0, tail.find(':')))) ||
           (sign != std::string_view::npos && parse_finite(tail));
  }

  // Whether the word before `start` belongs to the formula too, given that the one at `start` does.
  [[nodiscard]] bool formula_goes_back(const LikwidWords& line, std::size_t start) const {
    constexpr std::string_view signs = "+-*/^";
    const auto word = line[start];
    const auto before = line[start - 1];
    const char earlier = line[start - 2].back();
    // A dash can also end a name, or be the formula's sign.
    if (word.starts_with('-') && word != "-") {
      return ends_a_formula(before) || before == ")" ||
             (parse_finite(before) && signs.find(earlier) != std::string_view::npos);
    }
    if (before == "-") {
      return start > 2 && (ends_a_formula(line[start - 2]) || earlier == ')' ||
                           std::isdigit(static_cast<unsigned char>(earlier)) != 0);
    }
    return signs.find(word.front()) != std::string_view::npos ||
           signs.find(before.back()) != std::string_view::npos;
  }

  // For LIKWID the formula is the last word. Some of its own files have spaces in one.
  [[nodiscard]] std::size_t formula_start(const LikwidWords& line) const {
    std::size_t start = line.size() - 1;
    for (std::ptrdiff_t unopened = 0; start > 1; --start) {
      unopened += std::ranges::count(line[start], ')') - std::ranges::count(line[start], '(');
      if (unopened <= 0 && !formula_goes_back(line, start)) break;
    }
    return start;
  }

  void read_metric(LikwidWords line) {
    // A name can have a # too.
    for (std::size_t i = 2; i < line.size(); ++i) {
      if (line[i].starts_with('#') && ends_a_formula(line[i - 1])) line.resize(i);
    }
    if (line.size() < 2) {
      refuse(fmt::format("'{:.60}' is not a name and a formula", line[0]),
             "write NAME [UNIT] FORMULA, as in Rate [1/s] PMC0/time");
    }
    const std::size_t start = formula_start(line);
    const auto title = span_of_words(line, 0, start);
    const auto bracket = title.ends_with(']') ? title.rfind('[') : std::string_view::npos;
    const bool has_unit = bracket != std::string_view::npos && bracket > 0;
    add_metric(trim(title.substr(0, has_unit ? bracket : title.size())),
               has_unit ? trim(title.substr(bracket + 1, title.size() - bracket - 2)) : "",
               formula_or_reason(span_of_words(line, start, line.size())));
  }

  [[nodiscard]] Formula formula_or_reason(std::string_view text) const {
    try {
      return parse_likwid_formula(text);
    } catch (const UsageError& error) {
      return Formula{unavailable_formula(fmt::format("line {}: {:.400}", line_, error.what()))};
    }
  }

  void add_metric(std::string_view title, std::string_view unit, Formula formula) {
    if (group_.metrics.size() >= group_metric_limit)
      refuse(fmt::format("it has over {} metrics", group_metric_limit),
             "split it into several groups");
    // Results are told apart by name, which LIKWID's files may repeat.
    std::string name;
    for (const auto word : words(title)) name += fmt::format("{}{}", name.empty() ? "" : " ", word);
    const auto taken = [this](const std::string& each) {
      return is_reserved_name(each) || metric_names_.contains(lowercase(each));
    };
    if (taken(name) && !unit.empty()) name += fmt::format(" [{}]", unit);
    const std::string first = name;
    for (int copy = 2; taken(name); ++copy) name = fmt::format("{} ({})", first, copy);
    metric_names_.insert(lowercase(name));
    // A table would show our own unit "share" as a percentage.
    group_.metrics.push_back({.name = name,
                              .formula = std::move(formula),
                              .unit = unit == "share" ? "Share" : std::string{unit},
                              .line = line_});
  }

  Group group_;
  int line_ = 1;
  std::string section_;
  std::set<std::string> seen_;
  std::set<std::string> variables_{"time", "inverseclock", "num_numadomains", "num_sockets"};
  std::set<std::string> metric_names_;
  std::vector<std::pair<int, LikwidWords>> metric_lines_;
};

}  // namespace

Group parse_likwid_group(std::string_view text, const std::string& name, const std::string& file) {
  // A group copied from a web page has no-break spaces.
  return LikwidFileReader{name, file}.read(replaced(text, "\xc2\xa0", " "));
}

}  // namespace pm
