#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sepset/io/table_writer.hpp"

namespace sepset {

namespace io {

/// BIF can quote a name but has no escapes.
inline std::string bif_name(std::string_view name) {
  if (name.find_first_of(std::string_view{"\"\n\r\0", 4}) != std::string_view::npos)
    detail::fail<FileError>({"BIF cannot hold the name '", name,
                             "': it has a quotation mark or a line break; XMLBIF and .sepset can"});
  const bool plain = name.find_first_of(" \t\f\v,|{}()[];") == std::string_view::npos &&
                     name.find("//") == std::string_view::npos && name.find("/*") == std::string_view::npos;
  return plain ? std::string{name} : detail::text({"\"", name, "\""});
}

/// Each row names its parents' states, so no reader can transpose it.
template <std::floating_point T>
std::string bif_text(const Tables<T>& tables) {
  const Registry& variables = *tables.variables;
  require_some_variable(variables, "BIF");
  require_utf8_names(variables);
  std::string text = "network unknown {\n}\n";
  std::vector<std::string> labels;
  for (const Variable<>& variable : variables) {
    detail::append(text, {"variable ", bif_name(variable.name()), " {\n  type discrete [ ",
                          variable.cardinality(), " ] { "});
    for (State state = 0; state < variable.cardinality(); ++state)
      detail::append(text, {state == 0 ? "" : ", ", labels.emplace_back(bif_name(variable.label(state)))});
    text += " };\n}\n";
  }
  for (const Variable<>& child : variables) {
    const std::span<const Index> parents = tables.parents(child.index());
    detail::append(text, {"probability ( ", bif_name(child.name())});
    std::vector<Index> extents;
    for (const Index parent : parents) {
      detail::append(text, {extents.empty() ? " | " : ", ", bif_name(variables[parent].name())});
      extents.push_back(variables.cardinalities()[parent]);
    }
    text += " ) {\n";
    std::vector<State> states(parents.size());
    const T* value = tables.values[child.index()].data();
    do {
      text += parents.empty() ? "  table" : "  (";
      for (std::size_t axis = 0; axis < parents.size(); ++axis)
        (text += labels[variables.first_state(parents[axis]) + states[axis]]) +=
            axis + 1 == parents.size() ? ")" : ", ";
      for (State state = 0; state < child.cardinality(); ++state)
        (text += state == 0 ? " " : ", ") += detail::shortest_text(*value++);
      text += ";\n";
    } while (next_entry(states, extents));
    text += "}\n";
  }
  return text;
}

}  // namespace io

/// BIF text that reads back as the same numbers. Throws `FileError` for a name that BIF cannot hold.
template <DirectedModel Model>
requires std::floating_point<typename Model::Scalar>
[[nodiscard]] std::string to_bif(const Model& net) { return io::bif_text(io::tables_of(net, nullptr)); }

}  // namespace sepset
