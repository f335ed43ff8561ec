#pragma once

#include <algorithm>
#include <concepts>
#include <istream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/number_text.hpp"
#include "sepset/core/registry.hpp"
#include "sepset/io/file.hpp"

namespace sepset::io {

/// Splits a stream into the records of RFC 4180, with any line end, in constant memory.
/// Spaces around a cell are dropped unless they are quoted.
class CsvRecords {
 public:
  /// The separator is whichever of comma, semicolon and tab splits the first line into the most expected names,
  /// and then into the most cells.
  template <std::predicate<std::string_view> IsName>
  CsvRecords(std::istream& in, std::string source, const IsName& is_name)
      : in_(in), source_(std::move(source)) {
    read_more(in_, buffer_, block, source_);
    position_ = text_start(buffer_, source_);
    choose_separator(is_name);
  }

  /// Reads the next record and says whether there was one.
  bool next() {
    if (!has_more()) return false;
    line_ = next_line_++;
    count_ = 0;
    while (read_cell()) {
    }
    return true;
  }

  /// The first record that is not empty.
  std::span<const std::string> read_header() {
    do {
      if (!next()) fail_at(0, {"expected a header of variable names, but the file ends"});
    } while (std::ranges::all_of(cells(), &std::string::empty));
    return cells();
  }

  [[nodiscard]] std::span<const std::string> cells() const noexcept { return {cells_.data(), count_}; }
  /// Whether the line holds nothing but spaces.
  [[nodiscard]] bool is_blank() const noexcept { return count_ == 1 && cells_[0].empty() && !quoted_; }

  /// A cell's number, or NaN if it is missing. Any other text is an error about the column with this name.
  [[nodiscard]] double number(std::size_t cell, std::string_view name) const {
    const std::string& text = cells_[cell];
    if (const std::optional<double> value = detail::number_in(text)) return *value;
    if (!text.empty() && text != "NA" && text != "?" && !detail::same_letters(text, "nan"))
      fail_at(cell, {"column '", name, "' needs a number, not '", text, "'"});
    return NAN;
  }

  /// The column counts cells, from one.
  [[noreturn]] SEPSET_COLD void fail_at(std::size_t cell, std::initializer_list<detail::Piece> message) const {
    detail::fail<FileError>({source_, ":", line_, ":", cell + 1, ": ", detail::text(message)});
  }

 private:
  static constexpr std::size_t block = 1U << 16U;

  template <typename IsName>
  void choose_separator(const IsName& is_name) {
    const std::size_t start = std::min(buffer_.find_first_not_of(" \r\n", position_), buffer_.size());
    const std::string_view line =
        std::string_view{buffer_}.substr(start, buffer_.find_first_of("\r\n", start) - start);
    std::pair<std::size_t, std::size_t> best{};
    for (const char candidate : {',', ';', '\t'}) {
      std::pair<std::size_t, std::size_t> names_and_cells{};
      bool quoted = false;
      for (std::size_t begin = 0, end = 0; end <= line.size(); ++end) {
        quoted = quoted != (end < line.size() && line[end] == '"');
        if (end < line.size() && (quoted || line[end] != candidate)) continue;
        std::string_view cell = line.substr(begin, end - begin);
        cell.remove_prefix(std::min(cell.find_first_not_of(" \""), cell.size()));
        names_and_cells.first += is_name(cell.substr(0, cell.find_last_not_of(" \"") + 1)) ? 1U : 0U;
        ++names_and_cells.second;
        begin = end + 1;
      }
      if (best < names_and_cells) separator_ = candidate;
      best = std::max(best, names_and_cells);
    }
  }

  bool has_more() {
    if (position_ < buffer_.size()) return true;
    buffer_.clear();
    position_ = 0;
    return read_more(in_, buffer_, block, source_);
  }

  bool accept(char c) {
    if (!has_more() || buffer_[position_] != c) return false;
    ++position_;
    return true;
  }

  [[nodiscard]] bool is_padding(char c) const noexcept { return c == ' ' || (c == '\t' && separator_ != '\t'); }

  /// Says whether another cell follows on this line.
  bool read_cell() {
    if (count_ == cells_.size()) cells_.emplace_back();
    std::string& cell = cells_[count_++];
    cell.clear();
    while (has_more() && is_padding(buffer_[position_])) ++position_;
    quoted_ = accept('"');
    if (quoted_) read_quoted(cell);
    std::size_t kept = cell.size();
    char c = '\n';
    for (; has_more(); c = '\n') {
      c = buffer_[position_++];
      if (c == separator_ || c == '\n' || c == '\r') break;
      if (quoted_ && !is_padding(c)) fail_at(count_ - 1, {"text follows the closing quotation mark"});
      cell += c;
      if (!is_padding(c)) kept = cell.size();
    }
    cell.resize(kept);
    if (c == '\r') accept('\n');
    return c == separator_;
  }

  void read_quoted(std::string& cell) {
    while (true) {
      if (!has_more()) fail_at(count_ - 1, {"this quotation mark is never closed"});
      const char c = buffer_[position_++];
      if (c == '"' && !accept('"')) return;
      next_line_ += c == '\n' ? 1U : 0U;
      cell += c;
    }
  }

  std::istream& in_;
  std::string source_;
  std::string buffer_;
  std::size_t position_ = 0;
  char separator_ = ',';
  std::vector<std::string> cells_;
  std::size_t count_ = 0;
  bool quoted_ = false;
  std::size_t line_ = 1;
  std::size_t next_line_ = 1;
};

}  // namespace sepset::io
