#include "saved/json_stream.h"

#include <nlohmann/json.hpp>

#include "base/json_tree.h"
#include "base/text.h"

namespace pm {
namespace {

// A crash can leave zeros after the last whole block of a file.
bool is_filler(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\0';
}

class ByteCursor {
 public:
  explicit ByteCursor(const ByteSource& source) : source_{source} {}

  [[gnu::always_inline]] bool at_end() { return block_.empty() && !refill(); }
  [[nodiscard]] char peek() const { return block_.front(); }
  void advance() {
    last_ = block_.front();
    line_ += last_ == '\n' ? 1 : 0;
    block_.remove_prefix(1);
  }
  // False if nothing else is left.
  bool skip_filler() {
    while (!at_end() && is_filler(peek())) advance();
    return !at_end();
  }
  // Whether the parser stopped for want of input, and not at a wrong character.
  bool ran_out() { return ended_ || (is_filler(last_) && !skip_filler()); }

  [[nodiscard]] std::size_t line() const { return line_; }
  void start_item() { item_start_ = total_; }

 private:
  [[gnu::noinline]] bool refill() {
    if (total_ - item_start_ > json_item_limit_bytes) {
      throw JsonFault{line_, fmt::format("a record or a header is over {} MiB long",
                                         json_item_limit_bytes >> 20)};
    }
    if (total_ > json_stream_limit_bytes)
      throw JsonFault{line_, fmt::format("it is over {} GiB long", json_stream_limit_bytes >> 30)};
    if (!ended_) block_ = source_();
    total_ += block_.size();
    ended_ = block_.empty();
    return !ended_;
  }

  const ByteSource& source_;
  std::string_view block_;
  std::uint64_t total_ = 0;
  std::uint64_t item_start_ = 0;
  std::size_t line_ = 1;
  char last_ = 'x';
  bool ended_ = false;
};

// The parser takes no more than it needs, so the next object starts where it stopped.
struct CursorIterator {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;
  // NOLINTEND(readability-identifier-naming)

  ByteCursor* cursor;

  char operator*() const { return cursor->peek(); }
  CursorIterator& operator++() {
    cursor->advance();
    return *this;
  }
  bool operator==(const CursorIterator& /*end*/) const { return cursor->at_end(); }
};

// The parser's event handler; each call returns whether to go on.
class ObjectStreamer {
 public:
  ObjectStreamer(ByteCursor& cursor, const JsonStreamHandlers& handlers)
      : cursor_{cursor}, handlers_{handlers} {
    open_.reserve(json_depth_limit + 1);
  }

  void read_object() {
    cursor_.start_item();
    values_ = 0;
    const bool complete = nlohmann::json::sax_parse(
        CursorIterator{&cursor_}, {}, this, nlohmann::json::input_format_t::json, false, true);
    if (!complete && open_.empty()) return;
    if (!complete) {
      const bool in_long_list = streaming();
      if (in_long_list) open_[0].children.push_back(std::move(open_[1]));
      // Its last digits may be missing.
      auto& members = open_[0].children;
      if (may_be_cut_ && open_.size() == 1) members.pop_back();
    }
    handlers_.object(open_[0], complete);
    open_.clear();
    first_ = false;
  }

  bool null() { return add(Type::null); }
  bool boolean(bool value) { return add(Type::boolean, value ? 1 : 0); }
  bool number_integer(std::int64_t value) { return add(Type::number, value); }
  bool number_unsigned(std::uint64_t value) { return add(Type::number, value); }
  bool number_float(double value, const std::string& /*text*/) { return add(Type::number, value); }
  bool string(std::string& value) { return add(Type::string, 0, value); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool key(std::string& name) {
    key_ = name;
    may_be_cut_ = false;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Type::object); }
  bool start_array(std::size_t /*size*/) { return open(Type::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    if (open_.size() == 1) return true;
    JsonValue value = std::move(open_.back());
    open_.pop_back();
    may_be_cut_ = false;
    return keep(std::move(value));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    const std::size_t line = cursor_.line();
    if (cursor_.ran_out()) return false;
    std::string_view why = error.what();
    if (const auto dash = why.find(" - "); dash != std::string_view::npos)
      why.remove_prefix(dash + 3);
    throw JsonFault{line, fmt::format("this is not JSON: {}", why.substr(0, 120))};
  }

 private:
  using Type = JsonValue::Type;

  [[nodiscard]] bool streaming() const {
    return first_ && open_.size() > 1 && open_[1].type == Type::array &&
           equal_ignoring_case(open_[1].key, handlers_.long_list);
  }

  JsonValue placed(Type type) {
    if (open_.empty() && type != Type::object)
      throw JsonFault{cursor_.line(), "this is not a JSON object"};
    if (++values_ > json_item_limit_values) {
      throw JsonFault{cursor_.line(), fmt::format("a record or a header has over {} values",
                                                  json_item_limit_values)};
    }
    JsonValue value{.type = type, .line = cursor_.line()};
    if (!open_.empty()) {
      value.key =
          open_.back().type == Type::object ? std::move(key_) : open_.back().key.substr(0, 80);
    }
    return value;
  }

  bool keep(JsonValue&& value) {
    if (open_.size() != 2 || !streaming()) {
      open_.back().children.push_back(std::move(value));
      return true;
    }
    handlers_.item(value);
    cursor_.start_item();
    values_ = 0;
    return true;
  }

  bool add(Type type, long double number = 0, std::string_view text = {}) {
    JsonValue value = placed(type);
    value.number = number;
    value.text = text;
    may_be_cut_ = type == Type::number;
    return keep(std::move(value));
  }

  bool open(Type type) {
    constexpr std::size_t usual_members = 12;
    if (open_.size() >= json_depth_limit)
      throw JsonFault{cursor_.line(), fmt::format("it nests over {} deep", json_depth_limit)};
    open_.push_back(placed(type));
    if (type == Type::object && (open_.size() == 1 || (open_.size() == 3 && streaming())))
      open_.back().children.reserve(usual_members);
    may_be_cut_ = false;
    return true;
  }

  ByteCursor& cursor_;
  const JsonStreamHandlers& handlers_;
  std::vector<JsonValue> open_;
  std::string key_;
  std::size_t values_ = 0;
  bool first_ = true;
  // Whether the last thing read was a number.
  bool may_be_cut_ = false;
};

}  // namespace

void read_json_stream(const ByteSource& source, const JsonStreamHandlers& handlers) {
  ByteCursor cursor{source};
  if (!cursor.at_end() && (cursor.peek() == '\xff' || cursor.peek() == '\xfe'))
    throw JsonFault{1, "it is in UTF-16", "save it as UTF-8"};
  if (!cursor.at_end() && cursor.peek() == '\x1f')
    throw JsonFault{1, "it is compressed", "pipe it through zcat, and give - for its name"};
  ObjectStreamer streamer{cursor, handlers};
  while (cursor.skip_filler()) streamer.read_object();
}

}  // namespace pm
