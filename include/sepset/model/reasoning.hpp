#pragma once

#include <optional>
#include <vector>

#include "sepset/factor/scope.hpp"
#include "sepset/graph/separators.hpp"
#include "sepset/model/concepts.hpp"

// The graph algorithms, on a model and its variables' handles. A foreign handle throws `InvalidArgument`.
namespace sepset {

/// Vertex i of its graph is variable i; a factor graph has more.
template <typename M>
concept GraphicalModel =
    ExactModel<M> && MixedGraph<std::remove_cvref_t<decltype(std::declval<const M&>().graph())>>;

namespace detail {

template <HasVariables Model>
std::vector<Index> vertices_of(const Model& model, const Scope& scope) {
  return scope.indices_in(*model.shared_variables());
}

template <HasVariables Model>
Scope variables_at(const Model& model, std::vector<Index> vertices) {
  std::erase_if(vertices, [count = model.shared_variables()->size()](Index vertex) { return vertex >= count; });
  return {*model.shared_variables(), vertices};
}

template <HasVariables Model>
std::optional<Scope> variables_at(const Model& model, const std::optional<std::vector<Index>>& vertices) {
  return vertices ? std::optional{variables_at(model, *vertices)} : std::nullopt;
}

}  // namespace detail

/// Whether the graph makes `a` and `b` independent given `given`, whatever the numbers.
template <GraphicalModel Model>
[[nodiscard]] bool separated(const Model& model, const Scope& a, const Scope& b, const Scope& given = {}) {
  return separated(model.graph(), detail::vertices_of(model, a), detail::vertices_of(model, b),
                   detail::vertices_of(model, given));
}

/// Empty if they are separated.
template <GraphicalModel Model>
[[nodiscard]] Scope active_path(const Model& model, const Scope& a, const Scope& b, const Scope& given = {}) {
  return detail::variables_at(
      model, active_path(model.graph(), detail::vertices_of(model, a), detail::vertices_of(model, b),
                         detail::vertices_of(model, given)));
}

/// A set without `excluded` variables that separates `a` from `b` and has none to spare, if there is one.
template <GraphicalModel Model>
[[nodiscard]] std::optional<Scope> minimal_separator(const Model& model, const Scope& a, const Scope& b,
                                                     const Scope& excluded = {}) {
  const auto& graph = model.graph();
  std::vector<Index> barred = detail::vertices_of(model, excluded);
  for (Index factor = model.shared_variables()->size(); factor < graph.size(); ++factor)
    barred.push_back(factor);
  return detail::variables_at(
      model, minimal_separator(graph, detail::vertices_of(model, a), detail::vertices_of(model, b), barred));
}

/// The variables with a directed path to one of these.
template <DirectedModel Network>
[[nodiscard]] Scope ancestors(const Network& net, const Scope& variables) {
  return detail::variables_at(net, ancestors(net.graph(), detail::vertices_of(net, variables)));
}

/// The variables with a directed path from one of these.
template <DirectedModel Network>
[[nodiscard]] Scope descendants(const Network& net, const Scope& variables) {
  return detail::variables_at(net, descendants(net.graph(), detail::vertices_of(net, variables)));
}

/// Whether adjusting for `adjusted` meets Pearl's back-door criterion.
template <DirectedModel Network>
[[nodiscard]] bool is_backdoor_set(const Network& net, const Scope& causes, const Scope& effects,
                                   const Scope& adjusted) {
  return is_backdoor_set(net.graph(), detail::vertices_of(net, causes), detail::vertices_of(net, effects),
                         detail::vertices_of(net, adjusted));
}

/// A minimal such set without `hidden` variables, if there is one.
template <DirectedModel Network>
[[nodiscard]] std::optional<Scope> backdoor_set(const Network& net, const Scope& causes, const Scope& effects,
                                                const Scope& hidden = {}) {
  return detail::variables_at(
      net, backdoor_set(net.graph(), detail::vertices_of(net, causes), detail::vertices_of(net, effects),
                        detail::vertices_of(net, hidden)));
}

}  // namespace sepset
