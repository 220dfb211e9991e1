#include "base/json_file.h"

#include <sstream>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

// Handles the events of nlohmann's parser, since its own handler keeps neither lines nor repeated
// keys. Each call returns whether to go on.
class JsonFile::Builder {
 public:
  Builder(JsonFile& file, std::string_view text) : file_{file}, text_{text} {}

  void build() {
    if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff"))
      refuse("it is in UTF-16", "save it as UTF-8");
    Json::sax_parse(input_, this, Json::input_format_t::json, true, true);
  }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return add(Json::object()); }
  bool start_array(std::size_t /*size*/) { return add(Json::array()); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool key(std::string& name) {
    key_ = name;
    file_.lines_.push_back(current_line());
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    refuse(fmt::format("this is not JSON: {:.200}", json_syntax_error(error)),
           "check the commas, quotes and brackets there");
  }

 private:
  int current_line() {
    const auto read =
        static_cast<std::size_t>(input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  [[noreturn]] void refuse(const std::string& why, const std::string& remedy) {
    throw UsageError{fmt::format("{}:{}: {}", file_.name_, current_line(), why), remedy};
  }

  bool add(Json value) {
    Json* place = &file_.top_;
    if (!open_.empty() && open_.back()->is_object()) {
      place = &open_.back()->get_ref<Json::object_t&>().emplace_back(key_, nullptr).second;
    } else {
      if (!open_.empty()) place = &open_.back()->emplace_back();
      file_.lines_.push_back(current_line());
    }
    *place = std::move(value);
    if (place->is_structured()) open_.push_back(place);
    if (open_.size() > json_depth_limit)
      refuse(fmt::format("it nests over {} deep", json_depth_limit), "");
    return true;
  }

  JsonFile& file_;
  std::string_view text_;
  std::istringstream input_{std::string{text_}};
  // `line_` is that of the byte `counted_`.
  std::size_t counted_ = 0;
  int line_ = 1;
  std::string key_;
  // The objects and arrays that have begun and not ended.
  std::vector<Json*> open_;
};

JsonFile::JsonFile(std::string_view text, std::string name) : name_{std::move(name)} {
  Builder{*this, text}.build();
}

int JsonFile::line_of(const Json& value) const {
  const auto position = position_in(top_, value);
  return position ? lines_.at(*position) : 0;
}

void JsonFile::refuse(const Json& value, const std::string& why, const std::string& remedy) const {
  throw UsageError{fmt::format("{}:{}: {}", name_, line_of(value), why), remedy};
}

}  // namespace pm
