#include "saved/json_stream.h"

#include "base/json.h"
#include "base/text.h"
#include "saved/json_value.h"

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

// Builds trees from the events of nlohmann's SAX parser; each call returns whether to go on.
// nlohmann's own builder keeps no lines, reads only one object, and holds all of a list.
class ObjectStreamer {
 public:
  ObjectStreamer(ByteCursor& cursor, const JsonStreamHandlers& handlers)
      : cursor_{cursor}, handlers_{handlers} {}

  void read_object() {
    start_item();
    const bool complete =
        Json::sax_parse(CursorIterator{&cursor_}, {}, this, Json::input_format_t::json,
                        /*strict=*/false, /*ignore_comments=*/true);
    if (open_.empty()) return;
    if (!complete) drop_unfinished();
    close();
    object_.tree = std::move(values_.back().second);
    values_.clear();
    handlers_.object(object_, complete);
    object_.lines.clear();
    first_ = false;
  }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }

  bool key(std::string& name) {
    key_ = name;
    after_number_ = false;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return end_array(); }
  bool end_array() {
    if (open_.size() == 1) return true;
    after_number_ = false;
    close();
    return pass_on_item();
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    const std::size_t line = cursor_.line();
    if (cursor_.ran_out()) return false;
    throw JsonFault{line,
                    fmt::format("this is not JSON: {}", json_syntax_error(error).substr(0, 120))};
  }

 private:
  void start_item() {
    cursor_.start_item();
    count_ = 0;
  }

  [[nodiscard]] bool in_long_list() const {
    if (!first_ || open_.size() < 2) return false;
    const auto& [key, value] = values_[open_[1]];
    return value.is_array() && equal_ignoring_case(key, handlers_.long_list);
  }

  void push(Json&& value) {
    if (open_.empty() && !value.is_object())
      throw JsonFault{cursor_.line(), "this is not a JSON object"};
    if (++count_ > json_item_limit_values) {
      throw JsonFault{cursor_.line(), fmt::format("a record or a header has over {} values",
                                                  json_item_limit_values)};
    }
    if (open_.size() == 2) item_lines_start_ = object_.lines.size();
    object_.lines.push_back(cursor_.line());
    after_number_ = value.is_number();
    values_.emplace_back(std::move(key_), std::move(value));
  }

  bool add(Json value) {
    push(std::move(value));
    return pass_on_item();
  }

  bool open(Json container) {
    if (open_.size() >= json_depth_limit)
      throw JsonFault{cursor_.line(), fmt::format("it nests over {} deep", json_depth_limit)};
    push(std::move(container));
    open_.push_back(values_.size() - 1);
    return true;
  }

  // Fills the innermost open container at once: adding a member to it would search all before.
  void close() {
    const auto container = values_.begin() + static_cast<std::ptrdiff_t>(open_.back());
    Json& json = container->second;
    if (json.is_object()) {
      json.get_ref<Json::object_t&>() = {std::move_iterator{container + 1},
                                         std::move_iterator{values_.end()}};
    } else {
      for (auto item = container + 1; item != values_.end(); ++item)
        json.push_back(std::move(item->second));
    }
    values_.erase(container + 1, values_.end());
    open_.pop_back();
  }

  // Hands over the value just finished, if it is an item of the long list.
  bool pass_on_item() {
    if (open_.size() != 2 || !in_long_list()) return true;
    auto& lines = object_.lines;
    item_.tree = std::move(values_.back().second);
    item_.lines.assign(lines.begin() + static_cast<std::ptrdiff_t>(item_lines_start_), lines.end());
    values_.pop_back();
    lines.resize(item_lines_start_);
    handlers_.item(item_, values_[open_[1]].first);
    start_item();
    return true;
  }

  // Leaves only the whole members of the outermost object, and the long list if it has begun.
  void drop_unfinished() {
    if (open_.size() > 1) {
      values_.resize(open_[1] + (in_long_list() ? 1 : 0));
      open_.resize(1);
    } else if (after_number_) {
      // The number's last digits may be missing.
      values_.pop_back();
    }
  }

  ByteCursor& cursor_;
  const JsonStreamHandlers& handlers_;
  // Each open container, followed by its children so far, all with their keys.
  std::vector<std::pair<std::string, Json>> values_;
  // The positions of the open containers in `values_`, outermost first.
  std::vector<std::size_t> open_;
  ParsedJson object_;
  ParsedJson item_;
  std::size_t item_lines_start_ = 0;
  std::string key_;
  // The values read since start_item().
  std::size_t count_ = 0;
  bool first_ = true;
  bool after_number_ = false;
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
