#pragma once

#include <concepts>
#include <span>

#include "sepset/core/registry.hpp"
#include "sepset/factor/concepts.hpp"

namespace sepset {

template <Factor... Factors>
class BayesianNetwork;

namespace detail {

struct AnyFactorVisitor {
  template <Factor F>
  void operator()(std::span<const Index> /*scope*/, const F& /*function*/, Index /*function_id*/) const {}
};

}  // namespace detail

/// A callable `(scope, function, function_id)` that takes every factor type of a model.
template <typename V>
concept FactorVisitor = std::is_class_v<V>;

/// How engines see every model: variables and a product of factors.
/// `for_each_factor(visit)` calls `visit(scope, function, function_id)` for each; factors that share a function
/// share its id, and ids are small numbers. If `is_directed`, factor i is the normalised conditional of
/// variable i, which comes last in its scope.
template <typename M>
concept FactorGraphModel = HasVariables<M> && ScalarType<typename M::Scalar> && requires(const M& model) {
  { M::is_directed } -> std::convertible_to<bool>;
  model.for_each_factor(detail::AnyFactorVisitor{});
};

/// A discrete model whose numbers are `float`, `double` or `long double`, as the approximate engines need.
template <typename M>
concept FloatingModel = FactorGraphModel<M> && std::floating_point<typename M::Scalar>;

/// A Bayesian network.
template <typename M>
concept DirectedModel = FactorGraphModel<M> && M::is_directed;

/// A model with real variables, whose `gaussian_terms()` are a `GaussianTerms`. If `is_directed`, they are the
/// conditionals of the real variables in turn. If `is_hybrid`, `cpt(variable)` gives those of the discrete
/// ones.
template <typename M>
concept GaussianModel = HasVariables<M> && requires(const M& model) {
  { M::is_directed&& M::is_hybrid } -> std::convertible_to<bool>;
  model.gaussian_terms();
};

/// What the exact engines take.
template <typename M>
concept ExactModel = FactorGraphModel<M> || GaussianModel<M>;

}  // namespace sepset
