#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/io/file.hpp"

namespace sepset {

/// Writes cases as CSV that `CsvReader` reads back unchanged, a block at a time.
class CsvWriter {
 public:
  /// Writes the header. The stream must outlive the writer.
  template <HasVariables Model>
  CsvWriter(std::ostream& out, const Model& model) : out_(out), variables_(model.shared_variables()) {
    for (const Variable<>& variable : *variables_) {
      for (Index i = 0; i < std::max<Index>(variable.dimension(), 1); ++i)
        out << (variable.index() + i == 0 ? "" : ",")
            << quoted(variable.dimension() > 1 ? detail::text({variable.name(), "[", i, "]"})
                                               : variable.name());
      for (State state = 0; state < variable.cardinality(); ++state)
        cells_.push_back(quoted(variable.label(state)));
    }
    out << '\n';
  }

  void write(const Dataset& cases) {
    if (cases.variables().size() != variables_->size() || !variables_->agrees_with(cases.variables())) {
      detail::fail<InvalidArgument>({"the data set is for another model"});
    }
    if (cases.is_weighted())
      detail::fail<InvalidArgument>({"writing these cases as CSV would lose their weights"});
    std::string line;
    for (std::size_t row = 0; row < cases.size(); ++row) {
      line.clear();
      for (Index variable = 0; variable < variables_->size(); ++variable) {
        const State state = cases.column(variable)[row];
        if (variable > 0) line += ',';
        const std::span<const double> numbers = cases.column(variable).numbers(row);
        if (state != unobserved && numbers.empty()) line += cells_[variables_->first_state(variable) + state];
        for (std::size_t i = 0; i < numbers.size(); ++i) {
          if (i > 0) line += ',';
          if (!std::isnan(numbers[i])) line += detail::shortest_text(numbers[i]);
        }
      }
      line += line.empty() ? "\"\"\n" : "\n";  // A blank line might be taken for no case.
      out_.write(line.data(), static_cast<std::streamsize>(line.size()));
    }
  }

 private:
  static std::string quoted(const std::string& text) {
    if (text.find_first_of(",;\t\"\r\n#") == std::string::npos && !text.starts_with(' ') &&
        !text.ends_with(' ') && text.find("\xC2\xA0") == std::string::npos)
      return text;
    std::string cell = "\"";
    for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
    return cell + '"';
  }

  std::ostream& out_;
  std::shared_ptr<const Registry> variables_;
  std::vector<std::string> cells_;
};

/// If writing fails, a file already there is left whole. Throws `FileError`.
inline void write_csv(const std::filesystem::path& path, const Dataset& cases) {
  io::replace_file(path, [&](std::ostream& out) { CsvWriter{out, cases}.write(cases); });
}

}  // namespace sepset
