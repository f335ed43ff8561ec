#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sepset/io/csv_column.hpp"

namespace sepset {

/// For reading a table without a model.
struct TableOptions {
  std::vector<std::string> ignored_columns{};  ///< Columns that are no variables, such as identifiers.
  /// A column with each row's weight, such as a count.
  std::string weight_column{};
  /// The numeric columns to discretise: `{{"fare", 4}, {"age", Bins::at({18, 65})}}`.
  std::map<std::string, Bins> bins{};
  /// The states of some columns, in order; for the others they are the values that occur.
  std::map<std::string, std::vector<std::string>> states{};
  /// See `DatasetBuilder`.
  Index max_states = 100;
  /// Columns to read as real variables, whatever their numbers look like.
  std::vector<std::string> real_columns{};
  /// Whether labels that differ only in letter case are different states.
  bool keeps_case = false;
  /// What marks a missing cell besides an empty one, as spelt here. If given, these replace NA, N/A, null, ...
  std::vector<std::string> missing{};
};

namespace io {

/// Reads CSV whose variables are not known beforehand.
template <typename Lazy = void>
class TableReader {
  using Source = CsvColumn<Lazy>;
  using Role = typename Source::Role;

 public:
  TableReader(std::istream& in, const std::string& source, const TableOptions& options)
      : records_(in, source, {}, options.missing), options_(options) {}

  Dataset read() && {
    read_header();
    while (records_.next()) {
      if (records_.is_empty()) continue;
      records_.require_cells(needed_cells_);
      if (repeats_header())
        records_.fail_at(0, {"this line repeats the first, so files were joined or the header is missing; if "
                             "it is a case, declare the states"});
      const std::size_t count = records_.cells().size();
      for (std::size_t cell = 0; cell < count; ++cell)
        cell < columns_.size() ? columns_[cell].store(records_, options_.max_states)
                               : records_.require_unused(cell);
      footer_line_ = !may_be_footer() ? 0 : footer_line_ != 0 ? footer_line_ : records_.line();
    }
    if (footer_line_ != 0)
      records_.fail_at(
          0, {"this looks like a row of totals, or a note; delete it or, if it is a case, declare the states"},
          footer_line_);
    find_measurements();
    require_header();
    for (Source& column : columns_) {
      if (column.role == Role::labels) column.unify_labels(records_, options_.keeps_case);
    }
    return build();
  }

 private:
  [[nodiscard]] Role role_of(const std::string& name) const {
    if (name.empty()) return columns_.empty() ? Role::ignored : Role::unnamed;
    if (name == options_.weight_column) {
      if (std::ranges::count(columns_, Role::weights, &Source::role) > 0)
        records_.fail_at(columns_.size(), {"the weights '", name, "' have two columns"});
      return Role::weights;
    }
    if (ignored_.contains(name)) return Role::ignored;
    return options_.bins.contains(name) ? Role::bins : reals_.contains(name) ? Role::reals : Role::labels;
  }

  void read_header() {
    header_line_ = records_.line();
    for (const std::string_view cell : records_.cells()) {
      const std::string name{cell};
      const auto declared = options_.states.find(name);
      columns_.push_back({name, columns_.size(), role_of(name),
                          declared == options_.states.end() ? nullptr : &declared->second});
      if (!name.empty()) needed_cells_ = columns_.size();
    }
    const std::set<std::string_view> names(records_.cells().begin(), records_.cells().end());
    const auto require = [&](const std::string& name) {
      if (names.contains(name)) return;
      detail::NearestName nearest{name};
      for (const Source& column : columns_) nearest.consider(column.name);
      records_.fail_at(0, {"the options name a column '", name, "', which the header lacks", nearest.hint()});
    };
    for (const std::string& name : options_.ignored_columns) require(name);
    for (const std::string& name : options_.real_columns) require(name);
    for (const auto& entry : options_.bins) require(entry.first);
    for (const auto& entry : options_.states) require(entry.first);
    if (!options_.weight_column.empty()) require(options_.weight_column);
  }

  /// Names such as 0, 1, 2 are those of UAI models, and may well be cells too.
  [[nodiscard]] bool has_numbered_columns() const {
    return std::ranges::all_of(
        columns_, [&](const Source& column) { return column.name == std::to_string(column.cell); });
  }

  /// Whether the row just stored starts with a new text that says "total" or "#", or that stands alone below a
  /// table.
  [[nodiscard]] bool may_be_footer() const {
    const Source& first = columns_[0];
    const std::span<const std::string_view> cells = records_.cells();
    if (first.role == Role::ignored) return is_total(cells[0]);
    if (first.declared != nullptr || first.first_lines.empty() || first.first_lines.back() != records_.line())
      return false;
    const bool is_alone = cells.size() > 1 && first.cells.size() > 10 &&
                          std::ranges::all_of(cells.subspan(1), &std::string_view::empty);
    return is_total(cells[0]) || cells[0].starts_with("# ") ||
           (is_alone && cells[0].find(' ') != std::string_view::npos);
  }

  /// As in files that were joined.
  [[nodiscard]] bool repeats_header() const {
    for (std::size_t cell = 0; cell < needed_cells_; ++cell) {
      if (records_.cells()[cell] != columns_[cell].name || columns_[cell].declared != nullptr) return false;
    }
    return !has_numbered_columns();
  }

  void require_header() {
    std::size_t like_cells = 0;
    std::size_t judged = 0;
    std::size_t names = 0;  // Of the leading columns, whose first cells look like names.
    std::size_t names_line = 0;
    for (const Source& column : columns_) {
      if (column.role == Role::ignored || column.role == Role::unnamed || column.declared != nullptr) continue;
      ++judged;
      if (column.is_named_like_a_cell(records_)) ++like_cells;
      if (names + 1 == judged && column.starts_like_a_name(records_)) {
        ++names;
        names_line = column.first_lines[0];
      }
    }
    if (columns_.size() == 1 && judged == 1 && columns_[0].looks_unsplit())
      records_.fail_at(0,
                       {"cells are parted by commas, semicolons or tabs, and this line has none; if it is one "
                        "column, declare the states"},
                       header_line_);
    if (judged > 0 && names == judged)
      records_.fail_at(0,
                       {"this line looks like a header too; delete the title or the units or, if it is a case, "
                        "declare the states"},
                       names_line);
    if (judged > 0 && 4 * like_cells >= 3 * judged && !has_numbered_columns())
      records_.fail_at(0, {"expected a header of names, but this line looks like the cases below it"},
                       header_line_);
  }

  /// Numbers are measurements if most rows differ. Beside a column of those, so are any with fractions or over
  /// 20 values.
  void find_measurements() {
    for (const bool is_beside : {false, true}) {
      if (is_beside && std::ranges::count(columns_, Role::reals, &Source::role) == std::ssize(reals_)) break;
      for (Source& column : columns_) {
        const std::vector<double> values = column.values(records_);
        const bool has_fractions =
            std::ranges::any_of(values, [](double value) { return value > std::floor(value); });
        const bool differs = 2 * values.size() > column.cells.size();
        if (is_beside ? values.size() > 20 || has_fractions
                      : differs && values.size() > (has_fractions ? 7U : 20U))
          column.make_real(values);
      }
    }
    for (const Source& column : columns_) {
      const auto breaks_count = [](double a, double b) { return !(b > a && b == std::floor(b)); };
      if (column.role == Role::reals && !reals_.contains(column.name) &&
          std::ranges::adjacent_find(column.numbers, breaks_count) == column.numbers.end())
        records_.fail_at(column.cell,
                         {"column '", column.name,
                          "' holds rising whole numbers, like identifiers; list it among the ignored, binned "
                          "or real columns (--ignore, --bins, --real)"},
                         header_line_);
    }
  }

  Dataset build() {
    BasicDatasetBuilder<Lazy> builder;
    builder.max_states = options_.max_states;
    std::vector<double> weights;
    for (Source& column : columns_) {
      if (column.role == Role::weights) weights = std::move(column.numbers);
    }
    for (Source& column : columns_) {
      try {
        if (column.role == Role::bins)
          builder.add_numbers(column.name, column.numbers, options_.bins.at(column.name), weights);
        if (column.role == Role::reals) builder.add_reals(column.name, std::exchange(column.numbers, {}));
        if (column.role == Role::labels)
          builder.add_labelled(column.name, std::exchange(column.cells, {}),
                               column.declared != nullptr ? *column.declared : std::vector<std::string>{});
      } catch (const Error& error) {
        records_.fail_at(column.cell, {error.what()}, header_line_);
      }
    }
    Dataset data = std::move(builder).build();
    if (data.variables().size() == 0) records_.fail_at(0, {"no column is left to be a variable"}, header_line_);
    if (!weights.empty()) data.set_weights(weights);
    return data;
  }

  CsvRecords records_;

  const TableOptions& options_;
  std::set<std::string_view> ignored_{options_.ignored_columns.begin(), options_.ignored_columns.end()};
  std::set<std::string_view> reals_{options_.real_columns.begin(), options_.real_columns.end()};
  std::vector<Source> columns_;
  std::size_t needed_cells_ = 0;
  std::size_t header_line_ = 0;
  std::size_t footer_line_ = 0;  // Where the latest rows began to look like no cases.
};

}  // namespace io

/// A data set with a variable for each column, as docs/csv.md describes. Throws `FileError`.
template <std::same_as<TableOptions> Options = TableOptions>
[[nodiscard]] Dataset read_csv(std::istream& in, const Options& options = {},
                               const std::string& source = "CSV") {
  return io::TableReader<std::void_t<Options>>{in, source, options}.read();
}

/// The same from a file.
template <std::same_as<TableOptions> Options = TableOptions>
[[nodiscard]] Dataset read_csv(const std::filesystem::path& path, const Options& options = {}) {
  io::FileStream in{path};
  return read_csv(in, options, path.string());
}

}  // namespace sepset
