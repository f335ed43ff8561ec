#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sepset/model/bayesian_network.hpp"
#include "sepset/model/factor_graph.hpp"
#include "sepset/model/markov_random_field.hpp"

// Conversions that keep the factors, in their order, and so the distribution. The variables' handles stay
// valid.
namespace sepset {

namespace detail {

/// The model of kind `Kind` with the factor types of `Model`; for any other model, with tables.
template <template <typename...> typename Kind, typename Model>
struct WithFactorsOf {
  using Type = Kind<Table<typename Model::Scalar>>;
};
template <template <typename...> typename Kind, typename... Factors>
struct WithFactorsOf<Kind, BayesianNetwork<Factors...>> {
  using Type = Kind<Factors...>;
};
template <template <typename...> typename Kind, typename... Factors>
struct WithFactorsOf<Kind, MarkovRandomField<Factors...>> {
  using Type = Kind<Factors...>;
};
template <template <typename...> typename Kind, typename... Factors>
struct WithFactorsOf<Kind, FactorGraph<Factors...>> {
  using Type = Kind<Factors...>;
};

template <typename... Factors>
struct AsFactorGraph {
  using Model = FactorGraph<Factors...>;
};
template <typename... Factors>
struct AsField {
  using Model = MarkovRandomField<Factors...>;
};

template <template <typename...> typename Kind, typename Model>
using Converted = typename WithFactorsOf<Kind, Model>::Type::Model;

template <typename Target, FactorGraphModel Model>
Target copy_factors(const Model& model) {
  Target target;
  target.share_variables(model);
  PlainVector<Index> uses;
  model.for_each_factor([&](std::span<const Index> /*scope*/, const auto& /*function*/, Index id) {
    uses.resize(std::max(uses.size(), id + std::size_t{1}));
    ++uses[id];
  });
  std::vector<std::optional<SharedFunction>> shared(uses.size());
  model.for_each_factor([&](std::span<const Index> indices, const auto& function, Index id) {
    const Scope scope{target.variables(), indices};
    if constexpr (requires { target.add_function(function); }) {
      if (uses[id] > 1 && !shared[id]) shared[id] = target.add_function(function);
      shared[id] ? target.add_factor(scope, *shared[id]) : target.add_factor(scope, function);
    } else {
      target.add_factor(scope, to_table<typename Model::Scalar>(function, scope.extents()));
    }
  });
  return target;
}

}  // namespace detail

/// The same factors, with a bipartite `graph()`.
template <FactorGraphModel Model>
[[nodiscard]] detail::Converted<detail::AsFactorGraph, Model> to_factor_graph(const Model& model) {
  return detail::copy_factors<detail::Converted<detail::AsFactorGraph, Model>>(model);
}

/// Of a Bayesian network, its `graph()` is the moral graph.
template <FactorGraphModel Model>
[[nodiscard]] detail::Converted<detail::AsField, Model> to_markov_random_field(const Model& model) {
  return detail::copy_factors<detail::Converted<detail::AsField, Model>>(model);
}

}  // namespace sepset
