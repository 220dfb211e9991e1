#include "base/json_tree.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// Counts the lines that the parser has passed.
struct LineCountingIterator {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char* at;
  int* line;

  const char& operator*() const { return *at; }
  LineCountingIterator& operator++() {
    if (*at++ == '\n') ++*line;
    return *this;
  }
  bool operator==(const LineCountingIterator& other) const { return at == other.at; }
};

}  // namespace

// The parser's event handler; each call returns whether to go on.
class JsonDocument::Builder {
 public:
  Builder(JsonDocument& document, const std::string& file) : document_{document}, file_{file} {}

  JsonNode build(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      refuse("it is in UTF-16", "save it as UTF-8");
    nlohmann::json::sax_parse(LineCountingIterator{text.data(), &line_},
                              LineCountingIterator{text.data() + text.size(), &line_}, this,
                              nlohmann::json::input_format_t::json, true, true);
    return open_.front().members.front();
  }

  bool null() { return add({}); }
  bool boolean(bool value) {
    return add({.type = JsonNode::Type::boolean, .number = value ? 1.0 : 0.0});
  }
  bool number_integer(std::int64_t value) { return number_float(static_cast<double>(value), {}); }
  bool number_unsigned(std::uint64_t value) { return number_float(static_cast<double>(value), {}); }
  bool number_float(double value, const std::string& /*text*/) {
    return add({.type = JsonNode::Type::number, .number = value});
  }
  bool string(std::string& value) {
    return add({.type = JsonNode::Type::string, .text = kept(value)});
  }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool key(std::string& name) {
    key_ = kept(name);
    key_line_ = line_;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(JsonNode::Type::object); }
  bool start_array(std::size_t /*size*/) { return open(JsonNode::Type::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    JsonNode node = open_.back().node;
    node.children = document_.lists_.emplace_back(std::move(open_.back().members));
    open_.pop_back();
    open_.back().members.push_back(node);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    std::string_view why = error.what();
    if (const auto dash = why.find(" - "); dash != std::string_view::npos)
      why.remove_prefix(dash + 3);
    refuse(fmt::format("this is not JSON: {:.200}", why),
           "check the commas, quotes and brackets there");
  }

 private:
  struct Open {
    JsonNode node;
    std::vector<JsonNode> members;
  };

  std::string_view kept(const std::string& text) { return document_.texts_.emplace_back(text); }

  [[noreturn]] void refuse(const std::string& why, const std::string& remedy) const {
    throw UsageError{fmt::format("{}:{}: {}", file_, line_, why), remedy};
  }

  JsonNode placed(JsonNode node) {
    const bool member = open_.back().node.type == JsonNode::Type::object;
    if (member) node.key = key_;
    node.line = member ? key_line_ : line_;
    return node;
  }

  bool add(const JsonNode& node) {
    open_.back().members.push_back(placed(node));
    return true;
  }

  bool open(JsonNode::Type type) {
    if (open_.size() > json_depth_limit)
      refuse(fmt::format("it nests over {} deep", json_depth_limit), "");
    open_.push_back({placed({.type = type})});
    return true;
  }

  JsonDocument& document_;
  const std::string& file_;
  int line_ = 1;
  std::string_view key_;
  int key_line_ = 1;
  std::vector<Open> open_{1};
};

const JsonNode& JsonNode::operator[](std::string_view member) const {
  static const JsonNode missing;
  for (const JsonNode& child : children) {
    if (child.key.size() == member.size() && type == Type::object &&
        equal_ignoring_case(child.key, member))
      return child;
  }
  return missing;
}

JsonDocument::JsonDocument(std::string_view text, const std::string& file)
    : top_{Builder{*this, file}.build(text)} {}

}  // namespace pm
