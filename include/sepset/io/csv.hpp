#pragma once

#include <algorithm>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/data/label_index.hpp"
#include "sepset/io/csv_records.hpp"

namespace sepset {

/// For reading a model's cases.
struct CsvOptions {
  /// Columns that are no variables, such as identifiers. Any other unknown column is an error.
  std::vector<std::string> ignored_columns{};
  /// Whether a row of empty cells is left out. Otherwise it is a case with nothing observed.
  bool skips_empty_rows = false;
};

namespace io {

/// The columns that a model's variables may have: `name`, or for a vector `name[0]`, `name[1]`, ... Letter case
/// counts only where it tells two apart.
class ColumnNames {
 public:
  struct Match {
    Index variable = no_index;
    Index coordinate = 0;
  };

  explicit ColumnNames(const Registry& variables) noexcept : variables_(variables) {}

  Match find(std::string_view name) {
    const Index whole = variable_called(name);
    const std::size_t bracket = name.rfind('[');
    if (whole != no_index || bracket == std::string_view::npos) return {whole};
    Match match{variable_called(name.substr(0, bracket)), no_index};
    const char* const end =
        std::from_chars(name.data() + bracket + 1, name.data() + name.size(), match.coordinate).ptr;
    const bool fits = match.variable != no_index && match.coordinate < variables_[match.variable].dimension() &&
                      std::string_view{end, name.data() + name.size()} == "]";
    return fits ? match : Match{};
  }

  CsvLayout::Holds holds(std::string_view name) {
    const Index variable = find(name).variable;
    if (variable == no_index) return CsvLayout::Holds::unknown;
    return variables_[variable].is_real() ? CsvLayout::Holds::numbers : CsvLayout::Holds::states;
  }

 private:
  Index variable_called(std::string_view name) {
    if (const Index exact = variables_.find(name); exact != no_index) return exact;
    for (Index variable = folded_.empty() ? 0 : variables_.size(); variable < variables_.size(); ++variable) {
      const auto [place, is_new] =
          folded_.try_emplace(detail::in_lower_case(variables_[variable].name()), variable);
      if (!is_new) place->second = no_index;
    }
    const auto found = folded_.find(detail::in_lower_case(name));
    return found == folded_.end() ? no_index : found->second;
  }

  const Registry& variables_;
  std::unordered_map<std::string, Index> folded_;
};

/// Finds the state that a label means if it spells the same number, or differs only in letter case.
class SimilarStates {
 public:
  /// For a label that is like several.
  static constexpr State several = unobserved - 1;

  explicit SimilarStates(const Variable<>& variable) {
    for (State state = 0; state < variable.cardinality(); ++state) {
      const std::string label = variable.label(state);
      const auto add = [&](auto& states, auto key) {
        const auto [place, is_new] = states.try_emplace(std::move(key), state);
        if (!is_new) place->second = several;
      };
      add(by_letters_, detail::in_lower_case(label));
      if (const std::optional<double> number = detail::number_in(label)) add(by_number_, *number);
    }
  }

  /// `unobserved` if it is like none.
  [[nodiscard]] State find(std::string_view label, std::optional<double> number) const {
    if (number && by_number_.contains(*number)) return by_number_.at(*number);
    const auto found = by_letters_.find(detail::in_lower_case(label));
    return found == by_letters_.end() ? unobserved : found->second;
  }

 private:
  std::unordered_map<std::string, State> by_letters_;
  std::unordered_map<double, State> by_number_;
};

}  // namespace io

/// Reads a model's cases from CSV, a block at a time, as docs/csv.md describes. Errors are `FileError`s that
/// start with `source:line:cell:`.
class CsvReader {
 public:
  /// The stream must outlive the reader.
  template <HasVariables Model>
  CsvReader(std::istream& in, const Model& model, std::string source = "CSV", const CsvOptions& options = {})
      : variables_(model.shared_variables()),
        names_(*variables_),
        records_(in, std::move(source), [&](std::string_view name) { return names_.holds(name); }),
        skips_empty_rows_(options.skips_empty_rows) {
    read_header(options);
    for (const io::CsvRecords::Title& title : records_.titles()) require_no_case(title);
  }

  /// For `HasVariables`.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }

  /// The next cases, at most `limit`; none at the end.
  [[nodiscard]] Dataset read(std::size_t limit = dynamic) {
    Dataset cases{*this};
    std::size_t rows = 0;
    for (; rows < limit && (waiting_ || advance()); ++rows) {
      if (rows == cases.size()) cases.resize(std::min(limit, 2 * rows + 16));
      if (blank_cases_ > 0) {
        --blank_cases_;
      } else {
        store(cases, rows);
        waiting_ = false;
      }
    }
    cases.resize(rows);
    return cases;
  }

  /// How many of the latest cases were rows of empty cells, such as spreadsheets leave below a table.
  [[nodiscard]] std::size_t trailing_empty_rows() const noexcept { return empty_rows_; }

 private:
  enum class Role : std::uint8_t { states, numbers, ignored, unnamed };
  struct Source {
    Role role;
    io::ColumnNames::Match match{};
    detail::LabelIndex states{};
  };

  void read_header(const CsvOptions& options) {
    PlainVector<bool> seen(variables_->size() + std::size_t{variables_->coordinate_count()});
    const std::set<std::string_view> ignored(options.ignored_columns.begin(), options.ignored_columns.end());
    for (const std::string_view name : records_.cells()) {
      const std::size_t cell = columns_.size();
      if (name.empty() || ignored.contains(name)) {
        columns_.push_back({name.empty() && cell > 0 ? Role::unnamed : Role::ignored});
        continue;
      }
      const io::ColumnNames::Match match = names_.find(name);
      if (match.variable == no_index)
        records_.fail_at(cell, {"the header must name variables, and the model has none called '", name, "'",
                                variables_->hint(name), "; correct the name, or list the column as ignored"});
      const Variable<>& variable = (*variables_)[match.variable];
      if (variable.dimension() > 1 && name.size() == variable.name().size())
        records_.fail_at(
            cell, {"the vector '", name, "' needs a column for each coordinate, such as '", name, "[0]'"});
      if (std::exchange(
              seen[variable.is_real()
                       ? variables_->size() + variables_->first_coordinate(match.variable) + match.coordinate
                       : match.variable],
              true))
        records_.fail_at(cell, {"variable '", name, "' has two columns"});
      columns_.push_back({variable.is_real() ? Role::numbers : Role::states, match});
      needed_cells_ = columns_.size();
    }
  }

  /// A case with gaps is as narrow as a title, and a state that is also a variable's name looks like a header.
  void require_no_case(const io::CsvRecords::Title& title) {
    for (std::size_t cell = 0; cell < std::min(title.cells.size(), columns_.size()); ++cell) {
      const Source& column = columns_[cell];
      const std::string& text = title.cells[cell];
      if (column.role == Role::states ? (*variables_)[column.match.variable].find(text) != unobserved
                                      : column.role == Role::numbers && records_.number_in(text))
        records_.fail_at(
            cell, {"this looks like a case, but the first line that names variables is line ", records_.line()},
            title.line);
    }
  }

  /// Moves to the next record with cells. With one column, a blank line before it is an unobserved case.
  bool advance() {
    std::size_t blanks = 0;
    while ((waiting_ = records_.next()) && (skips_empty_rows_ ? records_.is_empty() : records_.is_blank()))
      ++blanks;
    blank_cases_ = waiting_ && columns_.size() == 1 && !skips_empty_rows_ ? blanks : 0;
    if (waiting_) empty_rows_ = records_.is_empty() ? empty_rows_ + 1 : 0;
    return waiting_;
  }

  void store(Dataset& cases, std::size_t row) {
    const std::span<const std::string_view> cells = records_.cells();
    records_.require_cells(needed_cells_);
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const Role role = cell < columns_.size() ? columns_[cell].role : Role::unnamed;
      if (role == Role::states) {
        Source& column = columns_[cell];
        cases.edit_column(column.match.variable).set(row, column.states.find(cells[cell], [&] {
          return state_of(cell);
        }));
      } else if (role == Role::numbers) {
        const auto [variable, coordinate] = columns_[cell].match;
        cases.edit_column(variable).set_number(row, coordinate,
                                               records_.number(cell, (*variables_)[variable].name()));
      } else if (role == Role::unnamed) {
        records_.require_unused(cell);
      } else if (cell == 0 && variables_->has_reals() && io::is_total(cells[0])) {
        records_.fail_at(0, {"this looks like a row of totals, not a case; delete or rename it"});
      }
    }
  }

  /// The state of that label; else the only one that differs in letter case or spells the same number; else
  /// missing.
  [[nodiscard]] SEPSET_NOINLINE State state_of(std::size_t cell) {
    const Variable<>& variable = (*variables_)[columns_[cell].match.variable];
    const std::string_view label = records_.cells()[cell];
    State found = variable.find(label);
    if (found != unobserved || io::is_missing_mark(label)) return found;
    found = similar_.try_emplace(cell, variable).first->second.find(label, records_.number_in(label));
    if (found < variable.cardinality()) return found;
    records_.require_utf8(cell);
    records_.fail_at(cell, {"variable '", variable.name(),
                            found == unobserved ? "' has no state '" : "' has several states like '", label,
                            "'", variable.hint(label), "; its states are ", variable.label_list(),
                            " (an unobserved cell is empty, NA or ?)"});
  }

  std::shared_ptr<const Registry> variables_;
  io::ColumnNames names_;
  io::CsvRecords records_;
  bool skips_empty_rows_;
  std::vector<Source> columns_;
  std::unordered_map<std::size_t, io::SimilarStates> similar_;  // For the columns that have needed them.
  std::size_t needed_cells_ = 0;
  std::size_t blank_cases_ = 0;
  std::size_t empty_rows_ = 0;
  bool waiting_ = false;  // The current record is not yet stored.
};

/// All cases of a CSV file.
template <HasVariables Model>
[[nodiscard]] Dataset read_csv(const std::filesystem::path& path, const Model& model,
                               const CsvOptions& options = {}) {
  io::FileStream in{path};
  return CsvReader{in, model, path.string(), options}.read();
}

}  // namespace sepset
