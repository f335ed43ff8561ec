#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "sepset/core/number_text.hpp"
#include "sepset/io/csv_splitter.hpp"

namespace sepset::io {

/// Reads a file's numbers, which must all have the same decimal mark and no marks for thousands.
class DecimalMark {
 public:
  /// `usual` is taken for a number such as 1,234 while the file has shown no other.
  explicit DecimalMark(char usual) noexcept : usual_(usual) {}

  /// From a sample, before any number is read.
  void notice(std::string_view text) noexcept {
    const std::size_t at = text.find_first_of(".,");
    if (at != std::string_view::npos && mark_ != usual_ && !may_mark_thousands(text, at) && parse(text, at))
      mark_ = text[at];
  }

  /// A sampled column with both 779 and 1.485, and nothing that shows a decimal mark, may well be of whole
  /// numbers.
  void notice_column(std::span<const std::string_view> texts) noexcept {
    const auto is_grouped = [](std::string_view text) {
      return text.find('.') != std::string_view::npos && may_mark_thousands(text, text.find('.'));
    };
    const auto is_hundreds = [](std::string_view text) {
      return text.size() == 3 && text.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (mark_ == 0 && usual_ == '.' && std::ranges::any_of(texts, is_grouped) &&
        std::ranges::any_of(texts, is_hundreds))
      usual_ = 0;
  }

  [[nodiscard]] std::optional<double> number(std::string_view text) noexcept {
    if (mark_ == '.') return detail::number_in(text);
    const std::size_t at = text.find_first_of(".,");
    if (at == std::string_view::npos) return detail::number_in(text);
    if (mark_ != 0 ? text[at] != mark_ : text[at] != usual_ && may_mark_thousands(text, at))
      return std::nullopt;
    const std::optional<double> value = parse(text, at);
    if (value) mark_ = text[at];
    return value;
  }

  /// The same for up to 15 digits about a mark that is known, and else NaN. Those digits and the power of ten
  /// are exact, so their quotient is rounded rightly.
  [[nodiscard]] SEPSET_INLINE double short_number(std::string_view text) const noexcept {
    static constexpr std::array<double, 16> powers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative ? 1 : 0);
    if (mark_ == 0 || text.size() > 15) return NAN;
    std::int64_t digits = 0;
    std::size_t at = 0;
    const auto take_digits = [&] {
      const std::size_t first = at;
      for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at)
        digits = 10 * digits + (text[at] - '0');
      return at - first;
    };
    if (take_digits() == 0 || (at < text.size() && text[at++] != mark_)) return NAN;
    const double power = powers[take_digits()];
    return at < text.size() ? NAN
                            : std::copysign(static_cast<double>(digits) / power, is_negative ? -1.0 : 1.0);
  }

 private:
  static bool may_mark_thousands(std::string_view text, std::size_t at) noexcept {
    const std::size_t first = text.starts_with('-') ? 1 : 0;
    return text.size() == at + 4 && at > first && at <= first + 3 && text[first] != '0';
  }

  static std::optional<double> parse(std::string_view text, std::size_t at) noexcept {
    std::array<char, 64> copy;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (text[at] == '.' || text.size() > copy.size()) return detail::number_in(text);
    std::copy(text.begin(), text.end(), copy.begin());
    copy[at] = '.';
    return detail::number_in({copy.data(), text.size()});
  }

  char usual_;
  char mark_ = 0;
};

/// What a file's first records say about it, if they are split by one separator.
class CsvLayout {
 public:
  enum class Holds : std::uint8_t { unknown, states, numbers };
  /// Says what a model's column of this name holds; empty without a model.
  using Lookup = std::function<Holds(std::string_view)>;

  char separator;
  DecimalMark mark;
  /// The records above the header: titles, notes and empty rows.
  std::size_t skipped = 0;

  /// The sample must end in a line end.
  static CsvLayout of(std::string_view sample, const Lookup& lookup) {
    CsvLayout best = is_declared(sample) ? CsvLayout{sample, sample[4], lookup} : likeliest(sample, lookup);
    best.notice_mark(lookup);
    return best;
  }

 private:
  static constexpr std::size_t sampled_records = 100;
  static constexpr std::size_t sampled_names = 1000;  // Of each record.

  struct Line {
    const char* first;
    std::size_t number;
    std::size_t cells = 1;
    std::size_t filled = 1;
    std::size_t names = 0;
    bool is_note = false;
    bool starts_empty = false;
    bool is_number = false;  // As a whole, separator and all.
  };

  /// By a first line such as `sep=;`, which Excel obeys too.
  static bool is_declared(std::string_view sample) noexcept {
    return sample.starts_with("sep=") && sample.find_first_of(",;\t|:") == 4 &&
           sample.find_first_of("\r\n") == 5;
  }

  static std::string_view bare(std::string_view cell) noexcept {
    return cell.substr(cell.starts_with('"') ? 1 : 0);
  }

  static CsvLayout likeliest(std::string_view sample, const Lookup& lookup) {
    CsvLayout best{sample, '\t', lookup};
    // A tie goes to the semicolon, since a file with those has commas in its numbers and names.
    for (const char separator : {';', ','}) {
      const CsvLayout other{sample, separator, lookup};
      if (other.splits_numbers_ && other.rating_[0] <= best.rating_[0]) continue;
      if (best.rating_ < other.rating_ || best.rating_[1] + other.rating_[1] + best.rating_[0] == 0)
        best = other;
    }
    return best;
  }

  CsvLayout(std::string_view sample, char own, const Lookup& lookup)
      : separator(own), mark(own == ';' ? ',' : '.') {
    const std::vector<Line> lines = lines_of(sample, lookup);
    if (lines.empty()) return;
    std::map<std::size_t, std::size_t> widths;
    std::vector<std::size_t> filled;
    for (const Line& line : lines) {
      if (line.is_note && &line != &lines.back()) continue;
      ++widths[line.cells];
      filled.push_back(line.filled);
    }
    std::pair<std::size_t, std::size_t> usual{};  // How many lines have the usual number of cells, and that.
    for (const auto& [cells, count] : widths) usual = std::max(usual, {count, cells});
    std::ranges::sort(filled);
    const std::size_t typical = filled[filled.size() / 2];

    const Line* header = &*std::ranges::max_element(lines, {}, &Line::names);
    const Line* const first_full = &*std::find_if(lines.begin(), lines.end() - 1, [&](const Line& line) {
      if (line.is_note) return line.filled >= typical && line.cells == usual.second && typical > 1;
      return 2 * line.filled > typical || (line.starts_empty && line.filled + 1 == line.cells);
    });
    // What is as wide as the header may be data, which must not be passed over.
    const auto is_title = [&](const Line& line) {
      return line.is_note || line.filled < std::max<std::size_t>(header->filled, 2);
    };
    if (header->names == 0 || !std::all_of(lines.data(), header, is_title)) header = first_full;
    skipped = header->number;
    rating_ = {header->names, usual.second > 1 ? usual.first : 0};
    table_ = {header->first, sample.data() + sample.size()};

    const auto top = std::ranges::find(lines, false, &Line::is_note);
    const auto is_split = [](const Line& line) { return line.cells > 1; };
    splits_numbers_ =
        separator == ',' && top != lines.end() && !is_split(*top) && std::any_of(top, lines.end(), is_split) &&
        std::all_of(top, lines.end(), [&](const Line& line) { return !is_split(line) || line.is_number; });
  }

  /// Titles, names and a model's labels say nothing about how numbers are written.
  void notice_mark(const Lookup& lookup) {
    CsvSplitter splitter{separator};
    std::vector<bool> is_numeric;
    std::vector<std::vector<std::string_view>> columns;
    const char* at = table_.data();
    for (std::size_t record = 0; record < sampled_records && at != nullptr && at < &table_.back(); ++record) {
      if (splitter.split(at, &table_.back()) != CsvSplitter::Outcome::whole) break;
      columns.resize(is_numeric.size());
      for (std::size_t cell = 0; cell < splitter.cells.size(); ++cell) {
        const std::string_view text = bare(splitter.cells[cell]);
        if (record == 0) is_numeric.push_back(!lookup || lookup(text) == Holds::numbers);
        if (record > 0 && cell < is_numeric.size() && is_numeric[cell])
          mark.notice(columns[cell].emplace_back(text));
      }
      at = CsvSplitter::past_line(splitter.next);
    }
    for (std::size_t cell = 0; separator != ',' && cell < columns.size(); ++cell)
      mark.notice_column(columns[cell]);
  }

  std::vector<Line> lines_of(std::string_view sample, const Lookup& lookup) const {
    std::vector<Line> lines;
    CsvSplitter splitter{separator};
    const char* const end = &sample.back();
    const char* at = sample.data();
    for (std::size_t number = 0; at < end && lines.size() < sampled_records; ++number) {
      const CsvSplitter::Outcome outcome = splitter.split(at, end);
      if (outcome == CsvSplitter::Outcome::open_quote) break;
      Line line{at, number};
      line.is_note = *at == '#' || std::string_view{at, end}.starts_with("sep=");
      if (outcome == CsvSplitter::Outcome::whole) {
        line.cells = splitter.cells.size();
        line.filled = splitter.filled();
        for (std::size_t cell = 0; lookup && cell < std::min(line.cells, sampled_names); ++cell) {
          if (lookup(bare(splitter.cells[cell])) != Holds::unknown) ++line.names;
        }
        line.starts_empty = line.cells > 1 && bare(splitter.cells[0]).empty();
        line.is_number = DecimalMark{','}.number({at, splitter.next}).has_value();
      }
      if (line.filled > 0) lines.push_back(line);
      at = CsvSplitter::past_line(splitter.next);
    }
    return lines;
  }

  std::array<std::size_t, 2> rating_{};  // The header's known names, and the lines of one width.
  std::string_view table_;               // The sample from the header on.
  bool splits_numbers_ = false;          // The file is one column, with decimal commas.
};

}  // namespace sepset::io
