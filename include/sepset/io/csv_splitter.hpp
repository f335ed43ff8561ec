#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "sepset/core/plain_vector.hpp"

namespace sepset::io {

/// Splits one record of RFC 4180, with any line end, into views of its cells. Padding around a cell is dropped
/// unless it is quoted.
class CsvSplitter {
 public:
  enum class Outcome : std::uint8_t { whole, open_quote, text_after_quote };

  PlainVector<std::string_view> cells;
  const char* next = nullptr;  ///< At the line end, or at the fault.
  bool has_quotes = false;

  explicit CsvSplitter(char separator) noexcept : separator_(separator) {
    for (const char c : {' ', '\t', '\xC2', '\xA0', '"'}) kinds_[static_cast<unsigned char>(c)] = special;
    for (const char c : {separator, '\n', '\r'}) kinds_[static_cast<unsigned char>(c)] = stop;
  }

  /// A line end must lie at `end`. A quoted cell's view keeps its doubled quotation marks, and its opening one.
  Outcome split(const char* at, const char* end) {
    cells.clear();
    has_quotes = false;
    do {
      const char* const first = at;
      while (kind(*at) == plain) ++at;
      if (kind(*at) == stop) {
        cells.push_back({first, static_cast<std::size_t>(at - first)});
      } else if (const Outcome outcome = split_slowly(first, end); outcome == Outcome::whole) {
        at = next;
      } else {
        return outcome;
      }
    } while (*at++ == separator_);
    next = at - 1;
    return Outcome::whole;
  }

  /// Where the next line starts.
  [[nodiscard]] static const char* past_line(const char* at) noexcept {
    while (*at != '\n' && *at != '\r') ++at;
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  }

  [[nodiscard]] std::size_t filled() const noexcept {
    return static_cast<std::size_t>(std::count_if(
        cells.begin(), cells.end(), [](std::string_view cell) { return !cell.empty() && cell != "\""; }));
  }

 private:
  enum Kind : std::uint8_t { plain, special, stop };
  static constexpr std::string_view hard_space = "\xC2\xA0";

  [[nodiscard]] Kind kind(char c) const noexcept { return kinds_[static_cast<unsigned char>(c)]; }

  [[nodiscard]] const char* past_padding(const char* at) const noexcept {
    while (*at == ' ' || (*at == '\t' && separator_ != '\t') ||
           (*at == hard_space[0] && at[1] == hard_space[1]))
      at += *at == hard_space[0] ? 2 : 1;
    return at;
  }

  Outcome split_slowly(const char* first, const char* end) {
    next = first = past_padding(first);
    if (*first != '"') {
      while (kind(*next) != stop) ++next;
      std::string_view cell{first, static_cast<std::size_t>(next - first)};
      while (cell.ends_with(' ') || cell.ends_with('\t') || cell.ends_with(hard_space))
        cell.remove_suffix(cell.ends_with(hard_space) ? 2 : 1);
      cells.push_back(cell);
      return Outcome::whole;
    }
    has_quotes = true;
    do {
      next = std::find(next + 1, end, '"');
      if (next == end) return Outcome::open_quote;
    } while (*++next == '"');
    const std::string_view cell{first, static_cast<std::size_t>(next - first - 1)};
    next = past_padding(next);
    if (kind(*next) != stop) return Outcome::text_after_quote;
    cells.push_back(cell);
    return Outcome::whole;
  }

  char separator_;
  std::array<Kind, 256> kinds_{};
};

}  // namespace sepset::io
