#pragma once

#include <string>
#include <vector>

#include "sepset/graph/traversal.hpp"
#include "sepset/io/building_order.hpp"
#include "sepset/io/table_writer.hpp"
#include "sepset/io/xml.hpp"

namespace sepset::io {

inline constexpr std::string_view xml_declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// Version 0.3, which holds any name.
template <std::floating_point T>
std::string xmlbif_text(const Tables<T>& tables) {
  const Registry& variables = *tables.variables;
  require_utf8_names(variables);
  std::string text =
      detail::text({xml_declaration, "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>\n"});
  const auto add = [&](std::string_view element, std::string_view content) {
    detail::append(text, {"  <", element, ">", xml_text(content), "</", element, ">\n"});
  };
  for (const Variable<>& variable : variables) {
    text += "<VARIABLE TYPE=\"nature\">\n";
    add("NAME", variable.name());
    for (const std::string& label : variable.labels()) add("OUTCOME", label);
    text += "</VARIABLE>\n";
  }
  for (const Variable<>& child : variables) {
    text += "<DEFINITION>\n";
    add("FOR", child.name());
    for (const Index parent : tables.parents(child.index())) add("GIVEN", variables[parent].name());
    tables.append_rows(text += "  <TABLE>\n    ", child.index(), "\n    ");
    text += "\n  </TABLE>\n</DEFINITION>\n";
  }
  return text += "</NETWORK>\n</BIF>\n";
}

/// GeNIe wants parents before their children, so a network that lists them otherwise is reordered. It shows
/// each node under its full name, in a row for its generation.
template <std::floating_point T>
std::string xdsl_text(const Tables<T>& tables, Losses* losses) {
  const Registry& variables = *tables.variables;
  require_utf8_names(variables);
  const std::vector<std::string> names = variable_identifiers(variables, "XDSL", losses);
  Dag dag{variables.size()};
  bool is_sorted = true;
  for (const Index child : building_order(tables.scopes, dag.size())) {
    static_cast<void>(dag.set_parents(child, tables.parents(child)));
    for (const Index parent : tables.parents(child)) is_sorted = is_sorted && parent < child;
  }
  if (!is_sorted && losses != nullptr)
    losses->emplace_back("XDSL lists parents first, so the variables' order changes");
  std::string text =
      detail::text({xml_declaration, "<smile version=\"1.0\" id=\"unknown\" numsamples=\"10000\">\n<nodes>\n"});
  std::string boxes;
  std::vector<std::size_t> generations(dag.size());
  std::vector<std::size_t> filled(dag.size());
  for (const Index child : is_sorted ? flagged(VertexFlags(dag.size(), 1)) : topological_order(dag)) {
    const std::vector<std::string> labels = variables[child].labels();
    const std::vector<std::string> states = identifiers_for(labels);
    detail::append(text, {"  <cpt id=\"", names[child], "\">\n"});
    std::string renamed;
    for (std::size_t state = 0; state < states.size(); ++state) {
      detail::append(text, {"    <state id=\"", states[state], "\" />\n"});
      if (states[state] != labels[state])
        detail::append(renamed,
                       {renamed.empty() ? "'" : ", '", labels[state], "' becomes '", states[state], "'"});
    }
    if (!renamed.empty())
      lose(losses,
           {"XDSL needs identifiers, so among the states of '", variables[child].name(), "' ", renamed});
    for (const Index& parent : tables.parents(child)) {
      detail::append(text, {&parent == tables.parents(child).data() ? "    <parents>" : " ", names[parent]});
      generations[child] = std::max(generations[child], generations[parent] + 1);
    }
    text += generations[child] > 0 ? "</parents>\n    <probabilities>" : "    <probabilities>";
    tables.append_rows(text, child, " ");
    text += "</probabilities>\n  </cpt>\n";
    const std::size_t left = 20 + 140 * filled[generations[child]]++;
    const std::size_t top = 20 + 90 * generations[child];
    detail::append(
        boxes,
        {"    <node id=\"", names[child], "\"><name>", xml_text(variables[child].name()),
         R"(</name><interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" /><position>)",
         left, " ", top, " ", left + 110, " ", top + 40, "</position></node>\n"});
  }
  detail::append(text, {"</nodes>\n<extensions>\n  <genie version=\"1.0\" name=\"unknown\">\n", boxes,
                        "  </genie>\n</extensions>\n</smile>\n"});
  return text;
}

}  // namespace sepset::io
