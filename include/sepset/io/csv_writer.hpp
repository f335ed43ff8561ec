#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/io/file.hpp"

namespace sepset {

namespace io {

/// In quotes, if a reader would otherwise split or trim it.
inline std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",;\t\"\r\n#") == std::string::npos && !text.starts_with(' ') &&
      !text.ends_with(' ') && text.find("\xC2\xA0") == std::string::npos)
    return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace io

/// Writes cases as CSV that `CsvReader` reads back unchanged, a block at a time.
class CsvWriter {
 public:
  /// Writes the header, with a first column for the cases' ids if that is named. The stream must outlive the
  /// writer.
  template <HasVariables Model>
  CsvWriter(std::ostream& out, const Model& model, const std::string& id_column = {})
      : out_(out), variables_(model.shared_variables()), has_ids_(!id_column.empty()) {
    if (has_ids_) out << io::csv_cell(id_column) << ',';
    for (const Variable<>& variable : *variables_) {
      for (Index i = 0; i < std::max<Index>(variable.dimension(), 1); ++i)
        out << (variable.index() + i == 0 ? "" : ",")
            << io::csv_cell(variable.dimension() > 1 ? detail::text({variable.name(), "[", i, "]"})
                                                     : variable.name());
      std::size_t widest = 0;
      for (State state = 0; state < variable.cardinality(); ++state) {
        const std::string cell = io::csv_cell(variable.label(state));
        starts_.push_back((cells_ += cell).size());
        widest = std::max(widest, cell.size());
      }
      row_bytes_ += widest + 1 + variable.dimension() * number_bytes;
    }
    cells_.append(short_cell, ' ');
    out << '\n';
  }

  /// Throws `InvalidArgument` for weights, cases of another model, or a lack of ids.
  void write(const Dataset& cases) {
    if (!cases.is_over(*variables_)) detail::fail<InvalidArgument>({"the data set is for another model"});
    if (cases.is_weighted())
      detail::fail<InvalidArgument>({"writing these cases as CSV would lose their weights"});
    if (has_ids_ && cases.ids().size() != cases.size())
      detail::fail<InvalidArgument>({"the file has a column of ids, but these cases have none"});
    constexpr std::ptrdiff_t block_bytes = 1 << 16;
    block_.resize(block_bytes + row_bytes_);
    char* end = block_.data();
    for (std::size_t row = 0; row < cases.size(); ++row) {
      if (has_ids_) out_ << io::csv_cell(cases.ids()[row]) << ',';
      end = put_row(end, cases, row);
      if (has_ids_ || end - block_.data() >= block_bytes || row + 1 == cases.size())
        out_.write(block_.data(), std::exchange(end, block_.data()) - block_.data());
    }
  }

 private:
  /// Copying a fixed number of bytes is one instruction, so the texts and the block have room for that.
  static constexpr std::size_t short_cell = 16;
  static constexpr std::size_t number_bytes = 32;

  /// Returns the end of what it wrote.
  char* put_row(char* first, const Dataset& cases, std::size_t row) const {
    char* end = first;
    for (Index variable = 0, count = variables_->size(); variable < count; ++variable) {
      const Column& column = cases.column(variable);
      for (const double number : column.numbers(row)) {
        if (!std::isnan(number)) end = std::ranges::copy(detail::shortest_text(number), end).out;
        *end++ = ',';
      }
      if (!column.numbers().empty()) continue;
      if (const State state = column[row]; state != unobserved) {
        const std::size_t* const start = &starts_[variables_->first_state(variable) + state];
        const std::size_t size = start[1] - start[0];
        size <= short_cell ? std::memcpy(end, &cells_[*start], short_cell)
                           : std::memcpy(end, &cells_[*start], size);
        end += size;
      }
      *end++ = ',';
    }
    // A blank line might be taken for no case.
    if (end <= first + 1) return std::copy_n("\"\"\n", 3, first);
    end[-1] = '\n';
    return end;
  }

  std::ostream& out_;
  std::shared_ptr<const Registry> variables_;
  bool has_ids_;
  std::string cells_;  // The texts of all states.
  std::vector<std::size_t> starts_{0};
  std::size_t row_bytes_ = short_cell;
  std::string block_;
};

/// With their ids. If writing fails, a file already there is left whole. Throws `FileError`.
inline void write_csv(const std::filesystem::path& path, const Dataset& cases) {
  io::replace_file(path, [&](std::ostream& out) { CsvWriter{out, cases, cases.id_column()}.write(cases); });
}

}  // namespace sepset
