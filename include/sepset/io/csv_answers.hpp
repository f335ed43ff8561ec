#pragma once

#include <concepts>
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "sepset/io/csv_writer.hpp"

namespace sepset {

/// Discrete marginals for each row of a data set, as from `engine.infer(cases)`.
template <typename A>
concept BatchMarginals = requires(const A& answers, const Variable<>& variable) {
  { answers.size() } -> std::same_as<std::size_t>;
  { answers.is_target(variable) } -> std::same_as<bool>;
  { answers.is_impossible(0) } -> std::same_as<bool>;
  detail::shortest_text(answers.marginal(variable)(0, 0));
};

namespace io {

/// An apostrophe keeps a spreadsheet from running a text as a formula.
inline std::string text_cell(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !detail::number_in(text);
  return csv_cell(is_formula ? '\'' + text : text);
}

}  // namespace io

/// A row for each of the cases that were answered: its id, if they have ids, and for each target the most
/// probable state and each state's probability. An impossible case has empty cells. Throws `InvalidArgument`
/// for the answers to another model, or to another number of cases.
template <BatchMarginals Answers>
void write_csv(std::ostream& out, const Answers& answers, const Dataset& cases) {
  if (answers.size() != cases.size())
    detail::fail<InvalidArgument>({"there are ", answers.size(), " answers for ", cases.size(), " cases"});
  std::string line;
  const auto add = [&](const std::string& cell) { line.append(cell).push_back(','); };
  const auto end_line = [&] {
    if (!line.empty()) line.pop_back();
    out << line << '\n';
    line.clear();
  };
  if (!cases.id_column().empty()) add(io::text_cell(cases.id_column()));
  std::vector<Variable<>> targets;
  for (const Variable<>& variable : cases.variables()) {
    if (!answers.is_target(variable)) continue;
    add(io::text_cell(targets.emplace_back(variable).name()));
    for (const std::string& label : variable.labels())
      add(io::csv_cell(detail::text({"P(", variable.name(), "=", label, ")"})));
  }
  end_line();
  for (std::size_t row = 0; row < cases.size(); ++row) {
    if (!cases.id_column().empty()) add(io::text_cell(cases.ids()[row]));
    for (const Variable<>& target : targets) {
      if (answers.is_impossible(row)) {
        line.append(target.cardinality() + std::size_t{1}, ',');
        continue;
      }
      const auto marginals = answers.marginal(target);
      const auto probability = [&](State state) {
        return marginals(static_cast<std::ptrdiff_t>(row), std::ptrdiff_t{state});
      };
      State best = 0;
      for (State state = 1; state < target.cardinality(); ++state) {
        if (probability(state) > probability(best)) best = state;
      }
      add(io::text_cell(target.label(best)));
      for (State state = 0; state < target.cardinality(); ++state)
        add(detail::shortest_text(probability(state)));
    }
    end_line();
  }
}

/// The same to a file, which is left whole if writing fails. Throws `FileError`.
template <BatchMarginals Answers>
void write_csv(const std::filesystem::path& path, const Answers& answers, const Dataset& cases) {
  io::replace_file(path, [&](std::ostream& out) { write_csv(out, answers, cases); });
}

}  // namespace sepset
