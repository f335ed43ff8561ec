#pragma once

#include <algorithm>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/data/label_index.hpp"
#include "sepset/io/csv_names.hpp"
#include "sepset/io/csv_records.hpp"

namespace sepset {

/// A cell that was left unobserved, because its label is none of its variable's states.
struct UnknownLabel {
  std::size_t row;      ///< Among all the cases read, from zero.
  std::size_t line;     ///< In the file.
  Variable<> variable;  ///< Of its column.
  std::string label;    ///< As in the file.

  /// Its line, variable and label.
  friend std::ostream& operator<<(std::ostream& out, const UnknownLabel& cell) {
    return out << "line " << cell.line << ": variable '" << cell.variable.name() << "' has no state '"
               << cell.label << "'";
  }
};

/// For reading a model's cases.
struct CsvOptions {
  /// Columns that are no variables, such as identifiers. Any other unknown column is an error.
  std::vector<std::string> ignored_columns{};
  /// Whether a row of empty cells is left out. Otherwise it is a case with nothing observed.
  bool skips_empty_rows = false;
  /// A column whose texts become the data set's `ids()`.
  std::string id_column{};
  /// What marks a missing cell besides an empty one, as spelt here. If given, these replace NA, N/A, null, ...
  std::vector<std::string> missing{};
  /// If given, a label that is no state is no error: its cell is left unobserved, and appended here.
  std::vector<UnknownLabel>* unknown_labels = nullptr;
};

/// Reads a model's cases from CSV, a block at a time, as docs/csv.md describes. Errors are `FileError`s that
/// start with `source:line:cell:`.
class CsvReader {
 public:
  /// The stream, and any list of unknown labels, must outlive the reader.
  template <HasVariables Model>
  CsvReader(std::istream& in, const Model& model, std::string source = "CSV", const CsvOptions& options = {})
      : variables_(model.shared_variables()),
        names_(*variables_),
        records_(
            in, std::move(source), [&](std::string_view name) { return names_.holds(name); }, options.missing),
        skips_empty_rows_(options.skips_empty_rows),
        id_column_(options.id_column),
        unknown_labels_(options.unknown_labels) {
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
    earlier_rows_ += rows;
    if (!id_column_.empty()) {
      ids_.resize(rows);
      cases.set_ids(id_column_, std::exchange(ids_, {}));
    }
    return cases;
  }

  /// How many of the latest cases were rows of empty cells, such as spreadsheets leave below a table.
  [[nodiscard]] std::size_t trailing_empty_rows() const noexcept { return empty_rows_; }

 private:
  enum class Role : std::uint8_t { states, intervals, numbers, ids, ignored, unnamed };
  struct Source {
    Role role;
    io::ColumnNames::Match match{};
    detail::LabelIndex states{};
    std::vector<double> cuts{};
  };
  static constexpr State unknown = unobserved - 1;

  void read_header(const CsvOptions& options) {
    PlainVector<bool> seen(variables_->size() + std::size_t{variables_->coordinate_count()});
    const std::set<std::string_view> ignored(options.ignored_columns.begin(), options.ignored_columns.end());
    std::set<std::string> ignored_letters;
    for (const std::string_view name : ignored) ignored_letters.insert(detail::in_lower_case(name));
    for (const std::string_view name : records_.cells()) {
      const std::size_t cell = columns_.size();
      const io::ColumnNames::Match match = names_.find(name);
      // Letter case counts only where it tells such a column from a variable's, or the two kinds apart.
      const bool is_other = match.variable == no_index && !ignored.contains(name);
      if (!name.empty() && (name == id_column_ || (is_other && detail::same_letters(name, id_column_)))) {
        if (has_column(Role::ids)) records_.fail_at(cell, {"the ids '", name, "' have two columns"});
        columns_.push_back({Role::ids});
        needed_cells_ = columns_.size();
        continue;
      }
      if (name.empty() || ignored.contains(name) ||
          (is_other && ignored_letters.contains(detail::in_lower_case(name)))) {
        columns_.push_back({name.empty() && cell > 0 ? Role::unnamed : Role::ignored});
        continue;
      }
      if (match.variable == no_index)
        records_.fail_at(
            cell, {"the header must name variables, and the model has none called '", name, "'",
                   variables_->hint(name), "; correct the name, or list the column as ignored or as the ids"});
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
      const std::optional<std::vector<double>> cuts = variable.cuts();
      columns_.push_back({variable.is_real() ? Role::numbers : cuts ? Role::intervals : Role::states, match});
      if (cuts) columns_.back().cuts = *cuts;
      needed_cells_ = columns_.size();
    }
    if (!id_column_.empty() && !has_column(Role::ids))
      records_.fail_at(0, {"the options name a column '", id_column_, "', which the header lacks"});
    may_have_totals_ = variables_->has_reals() || has_column(Role::intervals);
  }

  [[nodiscard]] bool has_column(Role role) const {
    return std::ranges::count(columns_, role, &Source::role) > 0;
  }

  /// A case with gaps is as narrow as a title, and a state that is also a variable's name looks like a header.
  void require_no_case(const io::CsvRecords::Title& title) {
    for (std::size_t cell = 0; cell < std::min(title.cells.size(), columns_.size()); ++cell) {
      const Source& column = columns_[cell];
      const std::string& text = title.cells[cell];
      const bool has_labels = column.role == Role::states || column.role == Role::intervals;
      const bool has_numbers = column.role == Role::numbers || column.role == Role::intervals;
      if ((has_labels && (*variables_)[column.match.variable].find(text) != unobserved) ||
          (has_numbers && records_.number_in(text)))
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
        cases.edit_column(columns_[cell].match.variable).set(row, labelled_state(cells[cell], cell, row));
      } else if (role == Role::numbers) {
        const auto [variable, coordinate] = columns_[cell].match;
        cases.edit_column(variable).set_number(row, coordinate,
                                               records_.number(cell, (*variables_)[variable].name()));
      } else if (role == Role::intervals) {
        cases.edit_column(columns_[cell].match.variable).set(row, interval(cells[cell], cell, row));
      } else {
        store_other(role, cell, row);
      }
    }
  }

  void store_other(Role role, std::size_t cell, std::size_t row) {
    if (role == Role::unnamed) return records_.require_unused(cell);
    if (cell == 0 && may_have_totals_ && io::is_total(records_.cells()[0]))
      records_.fail_at(0, {"this looks like a row of totals, not a case; delete or rename it"});
    if (role != Role::ids) return;
    records_.require_utf8(cell);
    ids_.resize(row);
    ids_.emplace_back(records_.cells()[cell]);
  }

  SEPSET_INLINE State labelled_state(std::string_view text, std::size_t cell, std::size_t row) {
    const State state = columns_[cell].states.find(text, [&] { return state_of(cell); });
    return state != unknown ? state : report_unknown(cell, row);
  }

  /// Numbers stay out of the index of labels, which would grow with the file.
  SEPSET_NOINLINE State interval(std::string_view text, std::size_t cell, std::size_t row) {
    const bool is_label =
        text.starts_with('<') || text.starts_with('>') || text.find("..") != std::string_view::npos;
    const double number = is_label ? NAN : records_.value_of(text);
    return std::isnan(number) ? labelled_state(text, cell, row)
                              : to_index(detail::interval_of(columns_[cell].cuts, number));
  }

  SEPSET_COLD SEPSET_NOINLINE State report_unknown(std::size_t cell, std::size_t row) {
    unknown_labels_->push_back({earlier_rows_ + row, records_.line(),
                                (*variables_)[columns_[cell].match.variable],
                                std::string{records_.cells()[cell]}});
    return unobserved;
  }

  /// The state of that label; else missing; else the only state that differs in letter case or spells the same
  /// number; else `unknown`, if that is allowed.
  [[nodiscard]] SEPSET_NOINLINE State state_of(std::size_t cell) {
    const Variable<>& variable = (*variables_)[columns_[cell].match.variable];
    const std::string_view label = records_.cells()[cell];
    State found = variable.find(label);
    if (found != unobserved || label.empty()) return found;
    const io::SimilarStates& similar = similar_.try_emplace(cell, variable).first->second;
    if (records_.is_missing(label)) {
      found = records_.markers().are_usual() ? similar.find(label, {}) : unobserved;
      if (found < variable.cardinality()) records_.refuse_marker(cell, variable.name(), variable.label(found));
      if (found == unobserved) return found;
    } else {
      found = similar.find(label, records_.number_in(label));
    }
    if (found < variable.cardinality()) return found;
    records_.require_utf8(cell);
    if (found != unobserved)
      records_.fail_at(cell, {"variable '", variable.name(), "' has several states like '", label,
                              "'; its states are ", variable.label_list()});
    const bool is_binned = columns_[cell].role == Role::intervals;
    // A number in another notation is a fault of the file, not a new label.
    if (const std::string_view advice = io::CsvRecords::advice_on(label);
        is_binned && !advice.empty() && label.find("..") == std::string_view::npos)
      records_.fail_at(cell, {"column '", variable.name(), "' needs a number, not '", label, "'", advice});
    if (unknown_labels_ != nullptr) return unknown;
    records_.fail_at(
        cell, {"variable '", variable.name(), "' has no state '", label, "'", variable.hint(label),
               is_binned ? "; it takes a number, or " : "; its states are ", variable.label_list(),
               "; empty the cell, or have such cells left unobserved (unknown_labels, --unknown-as-missing)"});
  }

  std::shared_ptr<const Registry> variables_;
  io::ColumnNames names_;
  io::CsvRecords records_;
  bool skips_empty_rows_;
  std::string id_column_;
  std::vector<UnknownLabel>* unknown_labels_;
  std::vector<std::string> ids_;  // Of the block being read.
  std::size_t earlier_rows_ = 0;
  std::vector<Source> columns_;
  std::unordered_map<std::size_t, io::SimilarStates> similar_;  // For the columns that have needed them.
  std::size_t needed_cells_ = 0;
  std::size_t blank_cases_ = 0;
  std::size_t empty_rows_ = 0;
  bool may_have_totals_ = false;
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
