#pragma once

#include <algorithm>
#include <istream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/csv_layout.hpp"
#include "sepset/io/csv_missing.hpp"
#include "sepset/io/file.hpp"

namespace sepset::io {

inline constexpr std::size_t max_record_bytes = std::size_t{1} << 26U;

inline bool is_total(std::string_view text) {
  return std::ranges::any_of(std::array{"total", "totals", "total:", "sum", "grand total", "summe", "gesamt",
                                        "gesamtergebnis", "somme", "suma", "totale", "totaal"},
                             [&](const char* word) { return detail::same_letters(text, word); });
}

/// The records of a CSV stream, from its header on, in the memory of one. The first ones decide the separator,
/// the decimal mark and where the header is.
class CsvRecords {
 public:
  /// A record above the header.
  struct Title {
    std::size_t line;
    std::vector<std::string> cells;
  };

  /// The header is then the current record.
  CsvRecords(std::istream& in, std::string source, const CsvLayout::Lookup& lookup,
             std::vector<std::string> missing)
      : in_(in), source_(std::move(source)), missing_(std::move(missing)) {
    refill();
    position_ = text_start(buffer_, source_);
    const auto line_ends = [&] {
      return std::ranges::count_if(buffer_, [](char c) { return c == '\n' || c == '\r'; });
    };
    while (!has_ended_ && line_ends() < 20 && buffer_.size() < max_record_bytes / 4) refill();
    // A line that the buffer cuts short would look too narrow.
    const std::size_t end = has_ended_ ? buffer_.size() : buffer_.find_last_of("\r\n", buffer_.size() - 2) + 1;
    const CsvLayout layout = CsvLayout::of(
        std::string_view{buffer_}.substr(position_, end > position_ ? end - position_ : dynamic), lookup);
    splitter_ = CsvSplitter{layout.separator};
    mark_ = layout.mark;
    for (std::size_t record = 0; record < layout.skipped; ++record) {
      if (read(true) && !is_empty()) titles_.push_back({line_, {cells().begin(), cells().end()}});
    }
    do {
      if (!next()) fail_at(0, {"expected a header of variable names, but the file ends"});
    } while (is_empty());
    for (std::size_t cell = 0; cell < cells().size(); ++cell) require_utf8(cell);
  }

  [[nodiscard]] const std::vector<Title>& titles() const noexcept { return titles_; }

  /// Reads the next record and says whether there was one.
  bool next() { return read(false); }

  /// Valid until then.
  [[nodiscard]] std::span<const std::string_view> cells() const noexcept { return splitter_.cells; }
  [[nodiscard]] std::size_t line() const noexcept { return line_; }
  [[nodiscard]] bool is_empty() const noexcept {
    return std::ranges::all_of(cells(), &std::string_view::empty);
  }
  /// Whether the line holds nothing but spaces.
  [[nodiscard]] bool is_blank() const noexcept {
    return cells().size() == 1 && cells()[0].empty() && !splitter_.has_quotes;
  }

  [[nodiscard]] std::optional<double> number_in(std::string_view text) noexcept { return mark_.number(text); }

  [[nodiscard]] const MissingMarkers& markers() const noexcept { return missing_; }
  [[nodiscard]] bool is_missing(std::string_view text) {
    return missing_.has(text) || (missing_.has_numbers() && missing_.has(number_in(text).value_or(NAN)));
  }

  /// NaN if it is missing, or no number.
  [[nodiscard]] SEPSET_INLINE double value_of(std::string_view text) noexcept {
    const double value = mark_.short_number(text);
    return std::isnan(value) || missing_.has_numbers() ? any_value_of(text) : value;
  }

  /// A cell's number, or NaN if it is missing. Any other text is an error about the column with this name.
  [[nodiscard]] SEPSET_NOINLINE double number(std::size_t cell, std::string_view name) {
    const double value = value_of(cells()[cell]);
    if (std::isnan(value)) require_missing(cell, name);
    return value;
  }

  /// For a usual marker that differs from a state only in letter case.
  [[noreturn]] void refuse_marker(std::size_t cell, std::string_view name, std::string_view state) const {
    fail_at(cell, {"'", cells()[cell], "' in column '", name, "' may be missing, or the state '", state,
                   "'; spell it as the state, or list the markers of missing cells (missing, --missing)"});
  }

  static std::string_view advice_on(std::string_view number) noexcept {
    if (number.ends_with('%')) return "; write numbers without a unit";
    return number.find_first_of(".,' ") != std::string_view::npos &&
                   number.find_first_not_of("+-0123456789.,' ") == std::string_view::npos
               ? "; a file has one decimal mark, and none for thousands"
               : "";
  }

  void require_utf8(std::size_t cell) const {
    if (!is_utf8(cells()[cell])) fail_at(cell, {"this cell is not UTF-8 text; save the file as CSV UTF-8"});
  }
  void require_cells(std::size_t count) const {
    if (cells().size() < count)
      fail_at(cells().size(), {"the line has ", cells().size(), " cells, but the header has ", count});
  }
  void require_unused(std::size_t cell) const {
    if (!cells()[cell].empty())
      fail_at(cell, {"'", cells()[cell], "' is in a column that the header does not name",
                     cell + 1 == cells().size()
                         ? "; if rows start with their names, the header must start with an empty cell"
                         : ""});
  }

  /// The column counts cells, from one.
  [[noreturn]] SEPSET_COLD void fail_at(std::size_t cell, std::initializer_list<detail::Piece> message,
                                        std::size_t line = 0) const {
    detail::fail<FileError>(
        {source_, ":", line == 0 ? line_ : line, ":", cell + 1, ": ", detail::text(message)});
  }

 private:
  using Outcome = CsvSplitter::Outcome;

  SEPSET_NOINLINE double any_value_of(std::string_view text) noexcept {
    const double value = number_in(text).value_or(NAN);
    return missing_.has(value) ? NAN : value;
  }

  SEPSET_NOINLINE void require_missing(std::size_t cell, std::string_view name) {
    const std::string_view text = cells()[cell];
    if (!is_missing(text))
      fail_at(cell, {"column '", name, "' needs a number, not '", text, "'", advice_on(text)});
  }

  /// The buffer always ends in a line end of its own.
  void refill() {
    buffer_.pop_back();
    buffer_.erase(0, std::exchange(position_, 0));
    has_ended_ = !read_more(in_, buffer_, std::max<std::size_t>(1U << 16U, buffer_.size()), source_);
    buffer_ += '\n';
  }

  bool read(bool is_title) {
    line_ = next_line_;
    for (; true; refill()) {
      const char* const first = buffer_.data() + position_;
      const char* const end = &buffer_.back();
      if (has_ended_ && first >= end) return false;
      const Outcome outcome = splitter_.split(first, end);
      const char* const after = CsvSplitter::past_line(splitter_.next);
      if (!has_ended_ && after >= end) {
        if (buffer_.size() - position_ > max_record_bytes)
          fail_at(cells().size(),
                  {"this record is over the limit of ", max_record_bytes, " bytes; is a quotation mark open?"});
        continue;
      }
      if (outcome == Outcome::open_quote) fail_at(cells().size(), {"this quotation mark is never closed"});
      if (outcome != Outcome::whole && !is_title)
        fail_at(cells().size(),
                {"text follows the closing quotation mark; cells are parted by commas, semicolons or tabs"});
      position_ += static_cast<std::size_t>(after - first);
      ++next_line_;
      if (splitter_.has_quotes) unquote();
      return true;
    }
  }

  void unquote() noexcept {
    for (std::string_view& cell : splitter_.cells) {
      if (!cell.starts_with('"')) continue;
      char* const first = &buffer_[static_cast<std::size_t>(cell.data() - buffer_.data())];
      std::size_t size = 0;
      for (std::size_t i = 1; i < cell.size(); i += first[size++] == '"' ? 2U : 1U)
        next_line_ += (first[size] = cell[i]) == '\n' ? 1U : 0U;
      cell = {first, size};
    }
  }

  std::istream& in_;
  std::string source_;
  MissingMarkers missing_;
  std::string buffer_ = "\n";
  std::size_t position_ = 0;
  bool has_ended_ = false;
  CsvSplitter splitter_{','};
  DecimalMark mark_{'.'};
  std::vector<Title> titles_;
  std::size_t line_ = 1;
  std::size_t next_line_ = 1;
};

}  // namespace sepset::io
