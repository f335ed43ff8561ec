#pragma once

#include <array>
#include <string>
#include <vector>

#include "sepset/io/table_writer.hpp"
#include "sepset/model/gaussian_network.hpp"

namespace sepset::io {

inline std::string net_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '\0' || c == '\r') detail::fail<FileError>({"NET cannot hold the control code in '", text, "'"});
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted += '"';
}

/// Hugin's NET language. `append_row(text, child, row, names)` writes a conditional for one configuration of
/// the discrete parents. A node keeps its full name as its label.
template <typename AppendRow>
std::string net_text(const Registry& variables, const IndexLists& families, Losses* losses,
                     const AppendRow& append_row) {
  static constexpr std::array<std::string_view, 13> keywords{
      "class", "continuous", "data",   "decision",  "discrete", "function", "instance",
      "net",   "node",       "normal", "potential", "temporal", "utility"};
  require_some_variable(variables, "NET");
  require_utf8_names(variables);
  const std::vector<std::string> names = variable_identifiers(variables, "NET", losses, keywords);
  std::string text = "net\n{\n}\n";
  for (const Variable<>& variable : variables) {
    if (variable.dimension() > 1)
      detail::fail<FileError>({"NET cannot hold the vector '", variable.name(), "'; .sepset can"});
    detail::append(text, {variable.is_real() ? "continuous node " : "node ", names[variable.index()], "\n{\n"});
    for (State state = 0; state < variable.cardinality() && !variable.is_real(); ++state)
      detail::append(text, {state == 0 ? "  states = ( " : "", net_string(variable.label(state)),
                            state + 1 < variable.cardinality() ? " " : " );\n"});
    if (names[variable.index()] != variable.name())
      detail::append(text, {"  label = ", net_string(variable.name()), ";\n"});
    text += "}\n";
  }
  for (Index child = 0; child < variables.size(); ++child) {
    detail::append(text, {"potential ( ", names[child], families[child].size() > 1 ? " |" : ""});
    std::vector<Index> extents;
    // Hugin lists the discrete parents first.
    for (const bool is_real : {false, true}) {
      for (const Index parent : families[child].first(families[child].size() - 1)) {
        if (variables[parent].is_real() != is_real) continue;
        (text += ' ') += names[parent];
        if (!is_real) extents.push_back(variables.cardinalities()[parent]);
      }
    }
    (text += " )\n{\n  data = ").append(extents.size(), '(');
    std::vector<State> states(extents.size());
    for (std::size_t row = 0; append_row(text, child, row, names), next_entry(states, extents); ++row) {
      const auto ended = static_cast<std::size_t>(
          std::find_if(states.rbegin(), states.rend(), [](State state) { return state != 0; }) -
          states.rbegin());
      text.append(ended, ')').append(ended, '(');
    }
    text.append(extents.size(), ')') += ";\n}\n";
  }
  return text;
}

template <std::floating_point T>
void append_net_row(std::string& text, std::span<const T> table, std::size_t row, std::size_t columns) {
  for (std::size_t i = 0; i < columns; ++i)
    (text += i == 0 ? "( " : " ") += detail::shortest_text(table[row * columns + i]);
  text += " )";
}

template <std::floating_point T>
std::string net_text(const Tables<T>& tables, Losses* losses) {
  return net_text(
      *tables.variables, tables.scopes, losses,
      [&](std::string& text, Index child, std::size_t row, const std::vector<std::string>& /*names*/) {
        append_net_row<T>(text, tables.values[child], row, tables.variables->cardinalities()[child]);
      });
}

template <bool Hybrid>
std::string net_text(const LinearGaussianNetwork<Hybrid>& net, Losses* losses) {
  const Registry& variables = net.variables();
  IndexLists families;
  std::vector<std::vector<double>> tables;
  for (const Variable<>& variable : variables) {
    families.append((variable | net.parents(variable)).scope.indices_in(variables));
    tables.push_back(variable.is_real() ? std::vector<double>{} : net.cpt(variable).values());
  }
  return net_text(variables, families, losses,
                  [&](std::string& text, Index child, std::size_t row, const std::vector<std::string>& names) {
                    if (!variables[child].is_real())
                      return append_net_row<double>(text, tables[child], row, variables.cardinalities()[child]);
                    const LinearGaussian& function = net.cpds(variables[child])[row];
                    (text += " normal ( ") += detail::shortest_text(function.intercept[0]);
                    std::size_t input = 0;
                    for (const Index parent : net.graph().parents(child)) {
                      if (!variables[parent].is_real()) continue;
                      const double weight = function.weights[input++];
                      (text += weight < 0 ? " - " : " + ") += detail::shortest_text(std::abs(weight));
                      (text += " * ") += names[parent];
                    }
                    (text += ", ") += detail::shortest_text(function.variance[0]);
                    text += " )";
                  });
}

}  // namespace sepset::io
