#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sepset/data/dataset_builder.hpp"
#include "sepset/io/csv_records.hpp"

namespace sepset {

struct TableOptions {
  std::vector<std::string> ignored_columns{};
  /// A column with each row's weight, such as a count.
  std::string weight_column{};
  /// The numeric columns to discretise.
  std::map<std::string, Bins> bins{};
  /// The states of some columns, in order; for the others they are the values that occur.
  std::map<std::string, std::vector<std::string>> states{};
  /// See `DatasetBuilder`.
  Index max_states = 100;
  /// Columns to read as real variables, whatever their numbers look like.
  std::vector<std::string> real_columns{};
};

namespace io {

/// Reads CSV whose variables are not known beforehand.
template <typename = void>
class TableReader {
 public:
  TableReader(std::istream& in, const std::string& source, const TableOptions& options)
      : records_(in, source, [](std::string_view /*name*/) { return false; }),
        source_(source),
        options_(options) {}

  Dataset read() && {
    read_header();
    for (std::size_t blanks = 0; records_.next();) {
      if (records_.is_blank()) {
        ++blanks;
        continue;
      }
      for (; blanks > 0 && columns_.size() == 1; --blanks) store(0, "");
      if (records_.cells().size() < columns_.size())
        records_.fail_at(records_.cells().size(), {"the line has ", records_.cells().size(),
                                                   " cells, but the header has ", columns_.size()});
      if (repeats_header())
        records_.fail_at(0, {"this line repeats the header; if it is a case, declare the states"});
      for (std::size_t cell = 0; cell < records_.cells().size(); ++cell) store(cell, records_.cells()[cell]);
    }
    try {
      return build();
    } catch (const Error& error) {
      detail::fail<FileError>({source_, ": ", error.what()});
    }
  }

 private:
  enum class Role : std::uint8_t { labels, numbers, reals, weights, ignored, unnamed };
  struct Source {
    std::string name;
    Role role;
    const std::vector<std::string>* declared = nullptr;
    detail::LabelledCells<> labels{};
    std::vector<double> numbers{};
  };

  void read_header() {
    for (const std::string& name : records_.read_header()) {
      const bool is_ignored =
          (name.empty() && columns_.empty()) || std::ranges::count(options_.ignored_columns, name) > 0;
      const auto declared = options_.states.find(name);
      columns_.push_back({name,
                          !name.empty() && name == options_.weight_column       ? Role::weights
                          : is_ignored                                          ? Role::ignored
                          : name.empty()                                        ? Role::unnamed
                          : options_.bins.contains(name)                        ? Role::numbers
                          : std::ranges::count(options_.real_columns, name) > 0 ? Role::reals
                                                                                : Role::labels,
                          declared == options_.states.end() ? nullptr : &declared->second});
    }
    const auto require = [&](const std::string& name) {
      if (std::ranges::find(columns_, name, &Source::name) == columns_.end())
        records_.fail_at(0, {"the options name a column '", name, "', which the header lacks"});
    };
    for (const std::string& name : options_.ignored_columns) require(name);
    for (const std::string& name : options_.real_columns) require(name);
    for (const auto& entry : options_.bins) require(entry.first);
    for (const auto& entry : options_.states) require(entry.first);
    if (!options_.weight_column.empty()) require(options_.weight_column);
  }

  /// As in files that were joined, or that have no header.
  [[nodiscard]] bool repeats_header() const noexcept {
    for (std::size_t cell = 0; cell < columns_.size(); ++cell) {
      if (records_.cells()[cell] != columns_[cell].name || columns_[cell].declared != nullptr) return false;
    }
    return true;
  }

  void store(std::size_t cell, std::string_view text) {
    if (cell >= columns_.size() || columns_[cell].role == Role::unnamed) {
      if (!text.empty()) records_.fail_at(cell, {"'", text, "' is in a column that the header does not name"});
      return;
    }
    Source& column = columns_[cell];
    const bool is_declared =
        column.declared != nullptr && std::ranges::find(*column.declared, text) != column.declared->end();
    if (!is_declared && (text == "NA" || text == "?")) text = {};
    if (column.role == Role::labels) {
      if (column.declared != nullptr && !is_declared && !text.empty())
        records_.fail_at(cell, {"'", text, "' is none of the declared states of column '", column.name, "'"});
      const std::size_t known = column.labels.labels.size();
      column.labels.push_back(text);
      if (known == options_.max_states && column.labels.labels.size() > known) make_real(column);
    } else if (column.role == Role::weights) {
      column.numbers.push_back(detail::number_in(text).value_or(-1));
      if (column.numbers.back() < 0)
        records_.fail_at(cell, {"column '", column.name, "' needs a weight of zero or more, not '", text, "'"});
    } else if (column.role != Role::ignored) {
      column.numbers.push_back(text.empty() ? NAN : records_.number(cell, column.name));
    }
  }

  /// What its labels spell, if they are all numbers.
  [[nodiscard]] static std::vector<double> values_of(const Source& column) {
    std::vector<double> values;
    if (column.role != Role::labels || column.declared != nullptr) return values;
    for (const std::string& label : column.labels.labels) {
      values.push_back(detail::number_in(label).value_or(NAN));
      if (std::isnan(values.back()) && !detail::same_letters(label, "nan")) return {};
    }
    return values;
  }
  static bool has_fractions(std::span<const double> values) noexcept {
    return std::ranges::any_of(values, [](double value) { return value > std::floor(value); });
  }

  static void make_real(Source& column) {
    const std::vector<double> values = values_of(column);
    if (values.empty()) return;
    for (std::size_t row = 0; row < column.labels.size(); ++row)
      column.numbers.push_back(column.labels[row] == unobserved ? NAN : values[column.labels[row]]);
    column.labels = {};
    column.role = Role::reals;
  }

  /// Numbers are measurements if most rows differ. Beside a column of those, so are any with fractions or over
  /// 20 values.
  void find_measurements() {
    for (const bool is_beside : {false, true}) {
      if (is_beside &&
          std::ranges::count(columns_, Role::reals, &Source::role) == std::ssize(options_.real_columns))
        break;
      for (Source& column : columns_) {
        const std::vector<double> values = values_of(column);
        const bool differs = 2 * values.size() > column.labels.size();
        if (is_beside ? values.size() > 20 || has_fractions(values)
                      : differs && values.size() > (has_fractions(values) ? 7U : 20U))
          make_real(column);
      }
    }
    for (const Source& column : columns_) {
      const auto breaks_count = [](double a, double b) { return !(b > a && b == std::floor(b)); };
      if (column.role == Role::reals && std::ranges::count(options_.real_columns, column.name) == 0 &&
          std::ranges::adjacent_find(column.numbers, breaks_count) == column.numbers.end())
        detail::fail<InvalidArgument>({"column '", column.name,
                                       "' holds rising whole numbers, like identifiers; ignore it, put its "
                                       "numbers in bins, or name it as real"});
    }
  }

  Dataset build() {
    find_measurements();
    DatasetBuilder builder;
    builder.max_states = options_.max_states;
    std::vector<double> weights;
    for (Source& column : columns_) {
      if (column.role == Role::weights) weights = std::move(column.numbers);
    }
    for (Source& column : columns_) {
      if (column.role == Role::numbers)
        builder.add_numbers(column.name, column.numbers, options_.bins.at(column.name), weights);
      if (column.role == Role::reals) builder.add_reals(column.name, column.numbers);
      if (column.role == Role::labels)
        builder.add_labelled(column.name, std::exchange(column.labels, {}),
                             column.declared != nullptr ? *column.declared : std::vector<std::string>{});
    }
    Dataset data = builder.build();
    if (!weights.empty()) data.set_weights(std::move(weights));
    return data;
  }

  CsvRecords records_;
  std::string source_;
  const TableOptions& options_;
  std::vector<Source> columns_;
};

}  // namespace io

/// A data set with a variable for each column, which is real if it holds measurements. Cells that are empty,
/// `NA` or `?` are missing. Throws `FileError`.
template <std::same_as<TableOptions> Options = TableOptions>
[[nodiscard]] Dataset read_csv(const std::filesystem::path& path, const Options& options = {}) {
  std::ifstream in = io::open_file(path);
  return io::TableReader<std::void_t<Options>>{in, path.string(), options}.read();
}

}  // namespace sepset
