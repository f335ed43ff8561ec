#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/graph/equivalence.hpp"
#include "sepset/model/plates.hpp"
#include "sepset/model/reasoning.hpp"
#include "sepset/plan/clique_tree.hpp"

// Pictures in Graphviz's DOT language. Names appear only in labels, escaped, so they stay text.
namespace sepset {

class ArcStrengths;  // Its header would bring in the structure searches.

namespace io {

/// Text for an HTML-like label, in which Graphviz also expands backslashes.
inline std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case ']': escaped += "&#93;"; break;
      case '\\': escaped += "\\\\"; break;
      default: escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

inline std::string dot_head(bool has_arcs) {
  return detail::text({has_arcs ? "digraph" : "graph", " {\n  graph [fontname=\"Helvetica\", fontsize=11];\n",
                       "  node [fontname=\"Helvetica\", fontsize=11];\n  edge [fontname=\"Helvetica\", "
                       "fontsize=10, color=\"#555555\"];\n"});
}

inline std::string dot_node(Index vertex, std::string_view attributes) {
  return detail::text({"  n", vertex, " [", attributes, "];\n"});
}
inline std::string dot_label(std::string_view text) { return detail::text({"label=<", dot_text(text), ">"}); }

/// `nodes` declares the first `declared` vertices; the others are factors.
template <MixedGraph G>
std::string dot_graph(const G& graph, std::string_view nodes, Index declared) {
  constexpr bool has_arcs = !std::same_as<G, UndirectedGraph>;
  std::string text = dot_head(has_arcs).append(nodes);
  // Ranks suit arcs and boxes. They would flatten any other graph into a few long rows.
  if (!has_arcs && nodes.find("\n  subgraph") == std::string_view::npos && !nodes.starts_with("  subgraph"))
    text += "  layout=neato; overlap=false; sep=\"+8\";\n";
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    if (vertex >= declared)
      text +=
          dot_node(vertex, "label=\"\", shape=square, style=filled, fillcolor=black, width=0.12, height=0.12");
    for (const Index parent : detail::parents_in(graph, vertex))
      detail::append(text, {"  n", parent, " -> n", vertex, ";\n"});
    for (const Index other : detail::neighbours_in(graph, vertex)) {
      if (other < vertex)
        detail::append(text, {"  n", other, has_arcs ? " -> n" : " -- n", vertex,
                              has_arcs ? " [dir=none, minlen=0];\n" : ";\n"});
    }
  }
  return text + "}\n";
}

/// A table with a bar for each of the most probable states.
template <typename Marginal>
std::string dot_bars(const Marginal& marginal, bool is_evidence) {
  constexpr std::size_t most_states = 12;
  constexpr int full_width = 64;
  std::vector<State> shown(marginal.size());
  for (State state = 0; state < shown.size(); ++state) shown[state] = state;
  std::stable_sort(shown.begin(), shown.end(),
                   [&](State a, State b) { return marginal.begin()[a] > marginal.begin()[b]; });
  shown.resize(std::min(shown.size(), most_states));
  std::sort(shown.begin(), shown.end());
  std::string text = detail::text(
      {"shape=plain, label=<<table border=\"1\" cellborder=\"0\" cellspacing=\"0\" cellpadding=\"2\" "
       "color=\"#777777\">"
       "<tr><td colspan=\"3\" bgcolor=\"",
       is_evidence ? "#f6c983" : "#dde6f0", "\"><b>", dot_text(marginal.variable().name()), "</b></td></tr>"});
  const auto cell = [](int width, std::string_view colour) {
    return width == 0 ? ""
                      : detail::text({"<td fixedsize=\"true\" height=\"9\" width=\"", width, "\" bgcolor=\"",
                                      colour, "\"></td>"});
  };
  for (const State state : shown) {
    const auto probability = static_cast<double>(marginal.begin()[state]);
    const auto width = static_cast<int>(std::lround(full_width * probability));
    const long tenths = std::lround(1000 * probability);
    detail::append(text, {"<tr><td align=\"left\">", dot_text(marginal.variable().label(state)),
                          "</td><td><table border=\"0\" cellspacing=\"0\" cellpadding=\"0\"><tr>",
                          cell(width, is_evidence ? "#d98a1f" : "#3b75b0"), cell(full_width - width, "#eeeeee"),
                          "</tr></table></td><td align=\"right\">",
                          tenths == 0 && probability > 0      ? "&lt;0.1"
                          : tenths == 1000 && probability < 1 ? "&gt;99.9"
                                                              : detail::text({tenths / 10, ".", tenths % 10}),
                          "%</td></tr>"});
  }
  if (shown.size() < marginal.size())
    detail::append(text, {"<tr><td colspan=\"3\">and ", marginal.size() - shown.size(), " more</td></tr>"});
  return text + "</table>>";
}

}  // namespace io

/// With the vertices' numbers.
template <MixedGraph G>
[[nodiscard]] std::string to_dot(const G& graph) {
  std::string nodes;
  for (Index vertex = 0; vertex < graph.size(); ++vertex)
    nodes += io::dot_node(vertex, detail::text({"label=", vertex}));
  return io::dot_graph(graph, nodes, graph.size());
}

/// With the names of a model's variables. In an undirected graph, vertices past those are drawn as factors.
/// Otherwise the numbers must agree, else `InvalidArgument`.
template <MixedGraph G, HasVariables Model>
[[nodiscard]] std::string to_dot(const G& graph, const Model& model) {
  const Index count = model.shared_variables()->size();
  if (graph.size() < count || (graph.size() > count && !std::same_as<G, UndirectedGraph>))
    detail::fail<InvalidArgument>(
        {"the graph has ", graph.size(), " vertices, and the model ", count, " variables"});
  std::string nodes;
  for (const Variable<>& variable : *model.shared_variables())
    nodes += io::dot_node(variable.index(), io::dot_label(variable.name()));
  return io::dot_graph(graph, nodes, model.shared_variables()->size());
}

/// The model's own graph.
template <GraphicalModel Model>
[[nodiscard]] std::string to_dot(const Model& model) {
  return to_dot(model.graph(), model);
}

/// The answer of any engine's `infer`.
template <typename P>
concept MarginalSource = requires(const P& posterior, const Variable<>& variable) {
  { posterior.is_target(variable) } -> std::same_as<bool>;
  posterior.marginal(variable).begin();
};

/// With bars for the posterior's targets, and the evidence in another colour. Throws `ImpossibleEvidence`.
template <GraphicalModel Model, MarginalSource Result>
[[nodiscard]] std::string to_dot(const Model& model, const Result& posterior, EvidenceView evidence = {}) {
  Evidence scratch{model};
  const Evidence& resolved = evidence.resolve(scratch);
  std::string nodes;
  for (const Variable<>& variable : resolved.variables()) {
    const bool is_evidence =
        resolved.states()[variable.index()] != unobserved || !resolved.likelihood(variable.index()).empty();
    nodes +=
        io::dot_node(variable.index(), posterior.is_target(variable)
                                           ? io::dot_bars(posterior.marginal(variable), is_evidence)
                                           : io::dot_label(variable.name()) +
                                                 (is_evidence ? ", style=filled, fillcolor=\"#f6c983\"" : ""));
  }
  return io::dot_graph(model.graph(), nodes, resolved.variables().size());
}

/// The pattern, with a box for each plate. Boxes cannot cross, so a plate that crosses an earlier one gets two.
template <GraphicalModel Model>
[[nodiscard]] std::string to_dot(const PlateModel<Model>& model) {
  std::string nodes;
  for (const Variable<>& variable : model.pattern().variables()) {
    std::vector<Index> plates(model.plates_of(variable).begin(), model.plates_of(variable).end());
    std::ranges::stable_sort(plates, std::greater{},
                             [&](Index plate) { return model.plates()[plate].variables.size(); });
    std::string name = "cluster";
    for (const Index plate : plates) {
      detail::append(name, {"_", plate});
      detail::append(
          nodes,
          {"  subgraph ", name, " { labelloc=b; labeljust=r; style=rounded; ",
           io::dot_label(detail::text({model.plates()[plate].name, " (", model.plates()[plate].count, ")"})),
           ";\n"});
    }
    nodes += io::dot_node(variable.index(), io::dot_label(variable.name()));
    if (!plates.empty()) nodes.append("  ").append(plates.size(), '}') += '\n';
  }
  return io::dot_graph(model.pattern().graph(), nodes, model.pattern().variables().size());
}

/// The pairs whose strength is at least `threshold`, each with it as its label and width.
template <std::same_as<ArcStrengths> Strengths>
[[nodiscard]] std::string to_dot(const Strengths& strengths, double threshold = 0.5) {
  const Pdag graph = strengths.graph(threshold);
  std::string text = io::dot_head(true);
  for (const Variable<>& variable : *strengths.shared_variables()) {
    const Index to = variable.index();
    text += io::dot_node(to, io::dot_label(variable.name()));
    for (Index from = 0; from < graph.size(); ++from) {
      if (!graph.has_arc(from, to) && !(from < to && graph.has_edge(from, to))) continue;
      const double strength = std::round(100 * strengths.edge(from, to)) / 100;
      detail::append(text, {"  n", from, " -> n", to, " [label=\" ", strength, "\", penwidth=",
                            0.5 + 2.5 * strength, graph.has_edge(from, to) ? ", dir=none];\n" : "];\n"});
    }
  }
  return text + "}\n";
}

/// A junction tree from `JunctionTree::cliques`, with the separators on its edges.
template <std::same_as<std::vector<Clique>> Cliques>
[[nodiscard]] std::string to_dot(const Cliques& cliques) {
  const auto label = [](const std::vector<Variable<>>& variables, Index tallies) {
    std::string names = "label=< ";
    for (std::size_t i = 0; i < variables.size(); ++i)
      detail::append(names, {i == 0 ? "" : i % 4 == 0 ? ",<br/>" : ", ", io::dot_text(variables[i].name())});
    if (tallies > 0)
      detail::append(
          names, {variables.empty() ? "<i>" : ", <i>", tallies, tallies == 1 ? " tally</i>" : " tallies</i>"});
    return names + " >";
  };
  std::string text = io::dot_head(false);
  for (Index clique = 0; clique < cliques.size(); ++clique) {
    text += io::dot_node(clique, detail::text({"shape=box, style=rounded, ",
                                               label(cliques[clique].variables, cliques[clique].tallies)}));
    if (cliques[clique].parent != no_index)
      detail::append(text, {"  n", cliques[clique].parent, " -- n", clique, " [",
                            label(cliques[clique].separator, cliques[clique].separator_tallies), "];\n"});
  }
  return text + "}\n";
}

}  // namespace sepset
