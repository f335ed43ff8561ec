#pragma once

#include <algorithm>
#include <filesystem>
#include <istream>
#include <memory>
#include <string>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/io/csv_records.hpp"

namespace sepset {

struct CsvOptions {
  /// Columns that are no variables, such as identifiers. Any other unknown column is an error.
  std::vector<std::string> ignored_columns{};
};

/// Reads cases from CSV a block at a time. The header names variables, in any order; those it leaves out are
/// unobserved, as are cells that are empty, `NA` or `?`, unless that is a state. A label may differ in letter
/// case if only one state matches. A first column without a name holds row names and is skipped.
/// Errors are `FileError`s that start with `source:line:cell:`.
class CsvReader {
 public:
  /// The stream must outlive the reader.
  template <HasVariables Model>
  CsvReader(std::istream& in, const Model& model, std::string source = "CSV", const CsvOptions& options = {})
      : records_(in, std::move(source),
                 [&](std::string_view name) { return model.shared_variables()->find(name) != no_index; }),
        variables_(model.shared_variables()) {
    read_header(options);
  }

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

 private:
  void read_header(const CsvOptions& options) {
    PlainVector<bool> seen(variables_->size() + std::size_t{variables_->coordinate_count()});
    for (const std::string& name : records_.read_header()) {
      const bool ignored = (name.empty() && columns_.empty()) ||
                           std::count(options.ignored_columns.begin(), options.ignored_columns.end(), name) > 0;
      const auto [variable, coordinate] = ignored ? std::pair{no_index, Index{0}} : find_column(name);
      coordinates_.push_back(coordinate);
      ignored_.push_back(ignored);
      if (variable == no_index && !ignored && !name.empty()) {
        records_.fail_at(columns_.size(),
                         {"the first line must name variables, and the model has none called '", name,
                          "'; correct the name, or list the column as ignored"});
      }
      if (variable != no_index &&
          std::exchange(seen[(*variables_)[variable].is_real()
                                 ? variables_->size() + variables_->first_coordinate(variable) + coordinate
                                 : variable],
                        true))
        records_.fail_at(columns_.size(), {"variable '", name, "' has two columns"});
      columns_.push_back(variable);
    }
  }

  /// The variable and its coordinate: a vector has the columns `v[0]`, `v[1]`, ...
  [[nodiscard]] std::pair<Index, Index> find_column(std::string_view name) const {
    const Index whole = variables_->find(name);
    if (whole != no_index && (*variables_)[whole].dimension() > 1)
      records_.fail_at(columns_.size(),
                       {"the vector '", name, "' needs a column for each coordinate, such as '", name, "[0]'"});
    const std::size_t bracket = name.rfind('[');
    if (whole != no_index || bracket == std::string_view::npos) return {whole, 0};
    const Index vector = variables_->find(name.substr(0, bracket));
    Index coordinate = no_index;
    const char* const end =
        std::from_chars(name.data() + bracket + 1, name.data() + name.size(), coordinate).ptr;
    const bool fits = vector != no_index && coordinate < (*variables_)[vector].dimension() &&
                      std::string_view{end, name.data() + name.size()} == "]";
    return {fits ? vector : no_index, coordinate};
  }

  /// Moves to the next record with cells. With one column, a blank line before it is an unobserved case.
  bool advance() {
    std::size_t blanks = 0;
    for (waiting_ = records_.next(); waiting_ && records_.is_blank(); waiting_ = records_.next()) ++blanks;
    blank_cases_ = waiting_ && columns_.size() == 1 ? blanks : 0;
    return waiting_;
  }

  void store(Dataset& cases, std::size_t row) const {
    const std::span<const std::string> cells = records_.cells();
    for (std::size_t cell = 0; cell < std::max(cells.size(), columns_.size()); ++cell) {
      const Index variable = cell < columns_.size() ? columns_[cell] : no_index;
      if (cell >= cells.size()) {
        if (variable != no_index)
          records_.fail_at(cell,
                           {"the line has ", cells.size(), " cells, but the header has ", columns_.size()});
      } else if (variable != no_index && (*variables_)[variable].is_real()) {
        cases.edit_column(variable).set_number(row, coordinates_[cell],
                                               records_.number(cell, (*variables_)[variable].name()));
      } else if (variable != no_index) {
        const State state = state_of((*variables_)[variable], cells[cell], cell);
        if (state != unobserved) cases.set(row, (*variables_)[variable], state);
      } else if (!cells[cell].empty() && (cell >= columns_.size() || !ignored_[cell])) {
        records_.fail_at(cell, {"'", cells[cell], "' is in a column that the header does not name"});
      }
    }
  }

  [[nodiscard]] State state_of(const Variable<>& variable, const std::string& label, std::size_t cell) const {
    State found = label.empty() ? unobserved : variable.find(label);
    if (found != unobserved || label.empty() || label == "NA" || label == "?") return found;
    std::size_t matches = 0;
    for (State state = 0; state < variable.cardinality(); ++state) {
      if (!detail::same_letters(variable.label(state), label)) continue;
      found = state;
      ++matches;
    }
    if (matches != 1)
      records_.fail_at(cell, {"variable '", variable.name(), "' has no state '", label, "'; its states are ",
                              variable.label_list(), " (an unobserved cell is empty, NA or ?)"});
    return found;
  }

  io::CsvRecords records_;
  std::shared_ptr<const Registry> variables_;
  std::vector<Index> columns_;
  PlainVector<Index> coordinates_;
  PlainVector<bool> ignored_;
  std::size_t blank_cases_ = 0;
  bool waiting_ = false;  // The current record is not yet stored.
};

/// All cases of a CSV file, as `CsvReader` describes.
template <HasVariables Model>
[[nodiscard]] Dataset read_csv(const std::filesystem::path& path, const Model& model,
                               const CsvOptions& options = {}) {
  std::ifstream in = io::open_file(path);
  return CsvReader{in, model, path.string(), options}.read();
}

}  // namespace sepset
