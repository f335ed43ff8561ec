#pragma once

#include <array>
#include <charconv>
#include <string>
#include <vector>

#include "sepset/graph/traversal.hpp"
#include "sepset/io/fg_position.hpp"
#include "sepset/io/table_writer.hpp"

// The formats that have numbers in place of names: UAI and libDAI's.
namespace sepset::io {

inline void lose_names(const Registry& variables, std::string_view format, bool keeps_variable_names,
                       Losses* losses) {
  for (const Variable<>& variable : variables) {
    bool is_numbered = keeps_variable_names || variable.name() == std::to_string(variable.index());
    for (State state = 0; is_numbered && state < variable.cardinality(); ++state)
      is_numbered = variable.label(state) == std::to_string(state);
    if (!is_numbered)
      return lose(losses, {format, " has no names, so variables and states, such as those of '",
                           variable.name(), "', become their positions from 0"});
  }
}

template <std::floating_point T>
std::string uai_text(const Tables<T>& tables, Losses* losses) {
  lose_names(*tables.variables, "UAI", false, losses);
  std::string text =
      detail::text({tables.is_directed ? "BAYES\n" : "MARKOV\n", tables.variables->size(), "\n"});
  for (const Variable<>& variable : *tables.variables)
    detail::append(text, {variable.index() == 0 ? "" : " ", variable.cardinality()});
  detail::append(text, {"\n", tables.scopes.size(), "\n"});
  for (Index factor = 0; factor < tables.scopes.size(); ++factor) {
    detail::append(text, {tables.scopes[factor].size()});
    for (const Index variable : tables.scopes[factor]) detail::append(text, {" ", variable});
    text += '\n';
  }
  for (Index factor = 0; factor < tables.scopes.size(); ++factor) {
    detail::append(text, {"\n", tables.values[factor].size(), "\n"});
    tables.append_rows(text, factor, "\n");
    text += '\n';
  }
  return text;
}

/// Names that are rising numbers stay as labels. A variable in no factor gets one of ones, or it would be lost.
template <std::floating_point T>
std::string fg_text(Tables<T> tables, Losses* losses) {
  const Registry& variables = *tables.variables;
  bool keeps_names = true;
  VertexFlags is_used(variables.size());
  for (Index factor = 0; factor < tables.scopes.size(); ++factor) {
    for (const Index variable : tables.scopes[factor]) is_used[variable] = 1;
  }
  for (std::size_t least = 0; const Variable<>& variable : variables) {
    std::size_t label = 0;
    std::from_chars(variable.name().data(), variable.name().data() + variable.name().size(), label);
    keeps_names = keeps_names && std::to_string(label) == variable.name() && label >= least && label + 1 > 0;
    least = label + 1;
    if (is_used[variable.index()] != 0) continue;
    tables.scopes.append(std::array{variable.index()});
    tables.values.emplace_back(variable.cardinality(), T{1});
  }
  lose_names(variables, ".fg", keeps_names, losses);
  if (tables.is_directed) lose(losses, {".fg has no arcs, so the network becomes a factor graph"});
  std::string text = detail::text({tables.scopes.size(), "\n"});
  for (Index factor = 0; factor < tables.scopes.size(); ++factor) {
    const std::span<const Index> scope = tables.scopes[factor];
    const std::vector<T>& values = tables.values[factor];
    std::vector<Index> extents;
    detail::append(text, {"\n", scope.size(), "\n"});
    for (const Index variable : scope) {
      detail::append(text, {keeps_names ? variables[variable].name() : std::to_string(variable), " "});
      extents.push_back(variables.cardinalities()[variable]);
    }
    text += '\n';
    for (const Index extent : extents) detail::append(text, {extent, " "});
    detail::append(text, {"\n", std::ssize(values) - std::ranges::count(values, T{0}), "\n"});
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::size_t position = fg_position(index, extents);
      if (values[position] == 0) continue;
      ((text += std::to_string(index)) += ' ') += detail::shortest_text(values[position]);
      text += '\n';
    }
  }
  return text;
}

}  // namespace sepset::io
