#include "base/json_stream.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace pm {
namespace {

// A crash can leave zeros after the last whole block of a file.
bool is_filler(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\0';
}

// Adds to `count` the values that start before `wanted` in the text. False if it is not in `tree`.
// NOLINTNEXTLINE(misc-no-recursion): bounded by json_depth_limit.
bool count_values_before(const Json& tree, const Json* wanted, std::size_t& count) {
  if (&tree == wanted) return true;
  ++count;
  if (!tree.is_structured()) return false;
  for (const Json& child : tree) {
    if (count_values_before(child, wanted, count)) return true;
  }
  return false;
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

// What differs between a whole text and a stream of objects.
struct JsonRules {
  // For each object or item of the long list.
  std::size_t value_limit = SIZE_MAX;
  bool only_objects = false;
  // Whether the input may end within an object, as a file does that is still being written.
  bool may_be_cut_off = false;
  // For text that is not JSON.
  const char* remedy = "";
};

// A whole text is in memory already, and its caller has limited its size.
constexpr JsonRules json_document_rules{.remedy = "check the commas, quotes and brackets there"};
constexpr JsonRules json_stream_rules{
    .value_limit = json_item_limit_values, .only_objects = true, .may_be_cut_off = true};

// Builds trees from the events of nlohmann's SAX parser; each call returns whether to go on.
// nlohmann's own builder keeps no lines, reads only one object, and holds all of a list.
class JsonTreeBuilder {
 public:
  JsonTreeBuilder(ByteCursor& cursor, const JsonRules& rules, const JsonStreamHandlers& handlers)
      : cursor_{cursor}, rules_{rules}, handlers_{handlers} {}

  // Any one value, which must be all of the input.
  ParsedJson read_document() {
    start_item();
    Json::sax_parse(CursorIterator{&cursor_}, {}, this, Json::input_format_t::json,
                    /*strict=*/true, /*ignore_comments=*/true);
    if (!open_.empty()) close();
    object_.tree = std::move(values_.back().second);
    return std::move(object_);
  }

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
    key_line_ = cursor_.line();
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
    if (rules_.may_be_cut_off && cursor_.ran_out()) return false;
    std::string_view why = error.what();
    if (const auto dash = why.find(" - "); dash != std::string_view::npos)
      why.remove_prefix(dash + 3);
    throw JsonFault{line, fmt::format("this is not JSON: {}", why.substr(0, 200)), rules_.remedy};
  }

 private:
  void start_item() {
    cursor_.start_item();
    count_ = 0;
  }

  [[nodiscard]] bool in_long_list() const {
    if (!first_ || open_.size() < 2) return false;
    const auto& member = values_[open_[1]];
    return member.second.is_array() &&
           std::ranges::any_of(handlers_.long_lists, [&](std::string_view name) {
             return equal_ignoring_case(member.first, name);
           });
  }

  void push(Json&& value) {
    if (rules_.only_objects && open_.empty() && !value.is_object())
      throw JsonFault{cursor_.line(), "this is not a JSON object"};
    if (++count_ > rules_.value_limit) {
      throw JsonFault{cursor_.line(),
                      fmt::format("a record or a header has over {} values", rules_.value_limit)};
    }
    if (open_.size() == 2) item_lines_start_ = object_.lines.size();
    const bool is_member = !open_.empty() && values_[open_.back()].second.is_object();
    object_.lines.push_back(is_member ? key_line_ : cursor_.line());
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
  JsonRules rules_;
  const JsonStreamHandlers& handlers_;
  // Each open container, followed by its children so far, all with their keys.
  std::vector<std::pair<std::string, Json>> values_;
  // The positions of the open containers in `values_`, outermost first.
  std::vector<std::size_t> open_;
  ParsedJson object_;
  ParsedJson item_;
  std::size_t item_lines_start_ = 0;
  std::string key_;
  std::size_t key_line_ = 0;
  // The values read since start_item().
  std::size_t count_ = 0;
  bool first_ = true;
  bool after_number_ = false;
};

void refuse_utf16(ByteCursor& cursor) {
  if (!cursor.at_end() && (cursor.peek() == '\xff' || cursor.peek() == '\xfe'))
    throw JsonFault{1, "it is in UTF-16", "save it as UTF-8"};
}

}  // namespace

std::size_t ParsedJson::line_of(const Json& value) const {
  std::size_t index = 0;
  return count_values_before(tree, &value, index) ? lines.at(index) : 0;
}

ParsedJson parse_json(std::string_view text) {
  const ByteSource source = [&] { return std::exchange(text, {}); };
  ByteCursor cursor{source};
  refuse_utf16(cursor);
  const JsonStreamHandlers none;
  return JsonTreeBuilder{cursor, json_document_rules, none}.read_document();
}

void read_json_stream(const ByteSource& source, const JsonStreamHandlers& handlers) {
  ByteCursor cursor{source};
  refuse_utf16(cursor);
  if (!cursor.at_end() && cursor.peek() == '\x1f')
    throw JsonFault{1, "it is compressed", "pipe it through zcat, and give - for its name"};
  JsonTreeBuilder builder{cursor, json_stream_rules, handlers};
  while (cursor.skip_filler()) builder.read_object();
}

}  // namespace pm
