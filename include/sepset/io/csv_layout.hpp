#pragma once

#include <algorithm>
#include <array>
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
  /// Says whether a cell is a name that the header may have; empty if any will do.
  using IsName = std::function<bool(std::string_view)>;

  char separator;
  DecimalMark mark;
  /// The records above the header: titles, notes and empty rows.
  std::size_t skipped = 0;

  /// The sample must end in a line end.
  static CsvLayout of(std::string_view sample, const IsName& is_name) {
    CsvLayout best{sample, '\t', is_name};
    // A tie goes to the semicolon, since a file with those has commas in its numbers and names.
    for (const char separator : {';', ','}) {
      const CsvLayout other{sample, separator, is_name};
      if (best.rating_ < other.rating_ || best.rating_[1] + other.rating_[1] + best.rating_[0] == 0)
        best = other;
    }
    return best;
  }

 private:
  static constexpr std::size_t sampled_records = 100;

  struct Line {
    std::size_t number;
    std::size_t cells;
    std::size_t filled;
    std::size_t names;
    bool is_note;
    bool starts_empty;
  };

  CsvLayout(std::string_view sample, char own, const IsName& is_name)
      : separator(own), mark(own == ';' ? ',' : '.') {
    const std::vector<Line> lines = lines_of(sample, is_name);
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
  }

  std::vector<Line> lines_of(std::string_view sample, const IsName& is_name) {
    std::vector<Line> lines;
    CsvSplitter splitter{separator};
    const char* const end = &sample.back();
    const char* at = sample.data();
    for (std::size_t number = 0; at < end && lines.size() < sampled_records; ++number) {
      const CsvSplitter::Outcome outcome = splitter.split(at, end);
      if (outcome == CsvSplitter::Outcome::open_quote) break;
      Line line{number, splitter.cells.size(), splitter.filled(), 0, false, false};
      for (std::string_view cell : splitter.cells) {
        if (cell.starts_with('"')) cell.remove_prefix(1);
        if (is_name && is_name(cell)) ++line.names;
        mark.notice(cell);
      }
      line.is_note = *at == '#' || std::string_view{at, end}.starts_with("sep=");
      line.starts_empty =
          line.cells > 1 && splitter.cells[0].size() <= (splitter.cells[0].starts_with('"') ? 1U : 0U);
      if (outcome != CsvSplitter::Outcome::whole) line = {number, 1, 1, 0, line.is_note, false};
      if (line.filled > 0) lines.push_back(line);
      at = CsvSplitter::past_line(splitter.next);
    }
    return lines;
  }

  std::array<std::size_t, 2> rating_{};  // The header's known names, and the lines of one width.
};

}  // namespace sepset::io
