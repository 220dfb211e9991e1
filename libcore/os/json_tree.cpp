#include "os/json_tree.h"

#include <nlohmann/json.hpp>

#include "os/text.h"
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

// The parser's event handler; each call returns whether to go on.
class TreeBuilder {
 public:
  explicit TreeBuilder(const std::string& file) : file_{file} {}

  JsonNode build(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      refuse("it is in UTF-16", "save it as UTF-8");
    nlohmann::json::sax_parse(LineCountingIterator{text.data(), &line_},
                              LineCountingIterator{text.data() + text.size(), &line_}, this,
                              nlohmann::json::input_format_t::json, true, true);
    return std::move(open_.front().children.front());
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
  bool string(std::string& value) { return add({.type = JsonNode::Type::string, .text = value}); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool key(std::string& name) {
    key_ = name;
    key_line_ = line_;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(JsonNode::Type::object); }
  bool start_array(std::size_t /*size*/) { return open(JsonNode::Type::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    JsonNode node = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(node));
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
  [[noreturn]] void refuse(const std::string& why, const std::string& remedy) const {
    throw UsageError{fmt::format("{}:{}: {}", file_, line_, why), remedy};
  }

  JsonNode placed(JsonNode node) {
    const bool member = open_.back().type == JsonNode::Type::object;
    if (member) node.key = std::move(key_);
    node.line = member ? key_line_ : line_;
    return node;
  }

  bool add(JsonNode node) {
    open_.back().children.push_back(placed(std::move(node)));
    return true;
  }

  bool open(JsonNode::Type type) {
    if (open_.size() > json_depth_limit)
      refuse(fmt::format("it nests over {} deep", json_depth_limit), "");
    open_.push_back(placed({.type = type}));
    return true;
  }

  const std::string& file_;
  int line_ = 1;
  std::string key_;
  int key_line_ = 1;
  std::vector<JsonNode> open_{1};
};

}  // namespace

const JsonNode& JsonNode::operator[](std::string_view member) const {
  static const JsonNode missing;
  for (const JsonNode& child : children) {
    if (child.key.size() == member.size() && type == Type::object &&
        equal_ignoring_case(child.key, member))
      return child;
  }
  return missing;
}

JsonNode parse_json(std::string_view text, const std::string& file) {
  return TreeBuilder{file}.build(text);
}

}  // namespace pm
