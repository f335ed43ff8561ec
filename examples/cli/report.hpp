#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

// Every answer is built as JSON, and then printed as that or as a table for people.
namespace cli {

using Json = nlohmann::ordered_json;

/// Adds a key that is known to be new, without `ordered_json`'s linear search for it.
inline void append(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

/// Prints reports. With many cases this is most of the program's work, and streams or `Json::dump` take several
/// times as long for each number.
class Printer {
 public:
  explicit Printer(bool as_json) : as_json_(as_json) {}

  void print(const Json& report) {
    size_ = 0;
    as_json_ ? put_json(report) : put_table(report, "");
    if (as_json_) put('\n');
    std::cout.write(buffer_.data(), static_cast<std::streamsize>(size_));
  }

 private:
  static const Json::object_t& items(const Json& object) { return object.get_ref<const Json::object_t&>(); }

  /// Where so many more bytes may go.
  char* room(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) buffer_.resize(2 * (size_ + bytes));
    return buffer_.data() + size_;
  }
  void put(char letter) {
    *room(1) = letter;
    ++size_;
  }
  void put(std::string_view text) { size_ += text.copy(room(text.size()), text.size()); }

  /// `format` is that of `std::to_chars`. Returns the text.
  template <typename... Format>
  std::string_view put_digits(double number, Format... format) {
    constexpr std::size_t most = 32;
    char* const first = room(most);
    const std::string_view digits{first, std::to_chars(first, first + most, number, format...).ptr};
    size_ += digits.size();
    return digits;
  }

  /// JSON has no infinity: the log of zero is printed as null. A whole number keeps a point, to stay a float.
  void put_json_number(double number) {
    if (!std::isfinite(number)) return put("null");
    const std::string_view digits = put_digits(number);
    if (number == std::floor(number) && digits.find('e') == std::string_view::npos) put(".0");
  }

  void put_json_string(const std::string& text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (!std::all_of(text.begin(), text.end(), is_plain))
      return put(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
    put('"');
    put(text);
    put('"');
  }

  void put_json(const Json& value) {
    if (value.is_number_float()) return put_json_number(value.get<double>());
    if (value.is_string()) return put_json_string(value.get_ref<const std::string&>());
    if (value.is_boolean()) return put(value.get<bool>() ? "true" : "false");
    if (!value.is_structured() || value.empty()) return put(value.dump());
    char mark = value.is_object() ? '{' : '[';
    if (value.is_object()) {
      for (const auto& [key, item] : items(value)) {
        put(std::exchange(mark, ','));
        put_json_string(key);
        put(':');
        put_json(item);
      }
      return put('}');
    }
    for (const Json& item : value) {
      put(std::exchange(mark, ','));
      put_json(item);
    }
    put(']');
  }

  /// On one line, with numbers to six digits.
  void put_value(const Json& value) {
    if (value.is_number_float())
      return static_cast<void>(put_digits(value.get<double>(), std::chars_format::general, 6));
    if (value.is_string()) return put(value.get_ref<const std::string&>());
    if (!value.is_structured()) return put_json(value);
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) put("  ");
      if (value.is_object()) {
        put(item.key());
        put(' ');
      }
      put_value(*item);
    }
  }

  void put_table(const Json& object, std::string_view indent) {
    std::size_t width = 0;
    for (const auto& item : items(object)) width = std::max(width, item.first.size());
    for (const auto& [key, value] : items(object)) {
      const bool holds_tables = value.is_array() && !value.empty() && value[0].is_object();
      if (holds_tables || (value.is_object() && indent.empty())) {
        put(key);
        put('\n');
        if (!holds_tables) put_table(value, "  ");
        for (std::size_t i = 0; holds_tables && i < value.size(); ++i) put_table(value[i], "  ");
        continue;
      }
      put(indent);
      put(key);
      for (std::size_t column = key.size(); column < width + 2; ++column) put(' ');
      put_value(value);
      put('\n');
    }
  }

  bool as_json_;
  std::string buffer_;
  std::size_t size_ = 0;  // Of the buffer's part that is in use.
};

inline void print(const Json& report, bool as_json) { Printer{as_json}.print(report); }

}  // namespace cli
