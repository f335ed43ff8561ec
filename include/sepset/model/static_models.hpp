#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "sepset/factor/conditional_rows.hpp"
#include "sepset/graph/separation.hpp"
#include "sepset/model/concepts.hpp"
#include "sepset/model/model_graphs.hpp"
#include "sepset/model/static_structure.hpp"

// Models whose variables are types. Their structure is checked by the compiler, and their numbers are one
// array. Each is also an ordinary `FactorGraphModel`.
namespace sepset {

/// What `potential` or `cpt` returns.
template <typename F>
concept StaticFactorType = requires {
  typename detail::ScopeOf<F>;
};

/// What `cpt` returns.
template <typename F>
concept StaticConditionalType = requires {
  typename detail::ChildOf<F>;
};

namespace detail {

/// Not `constexpr`, so that a constant model with a bad table fails to compile with this name in the message.
template <typename Table>
[[noreturn]] void this_table_has_an_invalid_entry_or_a_row_that_does_not_sum_to_one(Index table) {
  fail<InvalidModel>(
      {"table ", table, " of a static model has an invalid entry, or a row that does not sum to one"});
}

template <typename Shape, typename... Factors>
class StaticModel {
 public:
  using Structure = Shape;
  using Scalar = std::common_type_t<typename Factors::Scalar...>;
  static constexpr bool is_directed = Shape::directed;

  /// Rounded conditional rows are rescaled. Other bad numbers fail to compile in a constant, and else throw
  /// `InvalidModel`.
  constexpr explicit StaticModel(const Factors&... factors) {
    Index factor = 0;
    ((assign(factor, factors.values)
          ? void(++factor)
          : this_table_has_an_invalid_entry_or_a_row_that_does_not_sum_to_one<Factors>(factor)),
     ...);
  }

  /// New numbers for the one table of this type: `net.set(cpt<Rain>({p, 1 - p}))`. Returns false, and changes
  /// nothing, if they are not valid.
  template <StaticFactorType F>
  [[nodiscard]] constexpr bool set(const F& factor) noexcept {
    constexpr std::array matches{std::is_same_v<ScopeOf<F>, ScopeOf<Factors>>...};
    static_assert(std::count(matches.begin(), matches.end(), true) == 1,
                  "sepset: the model must have exactly one table over these variables, in this order");
    return assign(
        to_index(static_cast<std::size_t>(std::find(matches.begin(), matches.end(), true) - matches.begin())),
        factor.values);
  }

  /// Table `factor`, in the order of declaration.
  [[nodiscard]] constexpr TableView<Scalar> table(Index factor) const noexcept {
    const auto& first = Shape::arrays.first_entries;
    return {Shape::extents(factor),
            std::span{values_}.subspan(first[factor], first[factor + 1] - first[factor])};
  }

  /// See `FactorGraphModel`.
  template <FactorVisitor Visit>
  constexpr void for_each_factor(const Visit& visit) const {
    for (Index factor = 0; factor < Shape::factor_count; ++factor)
      visit(Shape::scope(factor), table(factor), factor);
  }

  /// Handles for the run-time engines, shared by all models with these variables. Only these use the heap.
  [[nodiscard]] static std::shared_ptr<const Registry> shared_variables() {
    return Shape::Variables::registry();
  }
  [[nodiscard]] static const Registry& variables() { return *Shape::Variables::registry(); }
  template <VariableTag V>
  [[nodiscard]] static Variable<typename V::Domain> variable() {
    return variables().template typed<typename V::Domain>(variables()[Shape::Variables::template index<V>]);
  }

 private:
  template <std::floating_point T, std::size_t N>
  constexpr bool assign(Index factor, const std::array<T, N>& given) noexcept {
    std::array<Scalar, N> entries{};
    for (std::size_t i = 0; i < N; ++i) {
      if (!std::same_as<T, Scalar> && is_lost_in<Scalar>(static_cast<Literal<Scalar>>(given[i]))) return false;
      entries[i] = static_cast<Scalar>(given[i]);
    }
    return assign(factor, std::span<Scalar>{entries});
  }

  constexpr bool assign(Index factor, std::span<Scalar> entries) noexcept {
    const std::size_t columns = is_directed ? Shape::extents(factor).back() : 1;
    for (std::size_t first = 0; first < entries.size(); first += columns) {
      Scalar culprit{};
      const bool valid = is_directed ? rescale_row(entries.subspan(first, columns), Entries::potentials,
                                                   culprit) <= RowVerdict::rescaled
                                     : SumProduct::is_valid(entries[first]);
      if (!valid) return false;
    }
    std::copy(entries.begin(), entries.end(), values_.begin() + Shape::arrays.first_entries[factor]);
    return true;
  }

  std::array<Scalar, Shape::arrays.first_entries.back()> values_{};
};

template <typename... Conditionals>
struct DirectedShape : StaticStructure<TagList<ChildOf<Conditionals>...>, true, ScopeOf<Conditionals>...> {
  static_assert(DirectedShape::Variables::is_distinct, "sepset: a variable has two conditional tables");
  static_assert(!DirectedShape::Variables::is_distinct ||
                    DirectedShape::dag().arc_count() + sizeof...(Conditionals) ==
                        DirectedShape::arrays.items.size(),
                "sepset: the network has a cycle");
};

template <typename... Factors>
using UndirectedShape =
    StaticStructure<decltype((TagList<>{} + ... + ScopeOf<Factors>{})), false, ScopeOf<Factors>...>;

}  // namespace detail

/// A model whose structure is known at compile time.
template <typename M>
concept StaticModelType = FactorGraphModel<M> && requires {
  M::Structure::arrays;
};

/// `StaticBayesianNetwork lawn{cpt<Rain>(...), cpt<Wet, Rain>(...)}`, with the tables in any order.
template <StaticConditionalType... Conditionals>
class StaticBayesianNetwork
    : public detail::StaticModel<detail::DirectedShape<Conditionals...>, Conditionals...> {
 public:
  constexpr explicit StaticBayesianNetwork(const Conditionals&... conditionals)
      : StaticBayesianNetwork::StaticModel(conditionals...) {}

  /// Vertex i is the variable of table i.
  [[nodiscard]] static constexpr Dag graph() { return StaticBayesianNetwork::Structure::dag(); }
};

/// `StaticMarkovRandomField field{potential<A, B>(...), ...}`. Its variables are those that its factors name.
template <StaticFactorType... Factors>
class StaticMarkovRandomField : public detail::StaticModel<detail::UndirectedShape<Factors...>, Factors...> {
 public:
  constexpr explicit StaticMarkovRandomField(const Factors&... factors)
      : StaticMarkovRandomField::StaticModel(factors...) {}

  [[nodiscard]] constexpr UndirectedGraph graph() const {
    return detail::interaction_graph(*this, StaticMarkovRandomField::Structure::variable_count);
  }
};

/// The same product of factors, with a bipartite graph.
template <StaticFactorType... Factors>
class StaticFactorGraph : public detail::StaticModel<detail::UndirectedShape<Factors...>, Factors...> {
 public:
  constexpr explicit StaticFactorGraph(const Factors&... factors)
      : StaticFactorGraph::StaticModel(factors...) {}

  [[nodiscard]] constexpr UndirectedGraph graph() const {
    return detail::bipartite_graph(*this, StaticFactorGraph::Structure::variable_count, sizeof...(Factors));
  }
};

/// `d_separated<A, B, Given...>(net)`.
template <VariableTag A, VariableTag B, VariableTag... Given, StaticModelType Model>
requires DirectedModel<Model>
[[nodiscard]] constexpr bool d_separated(const Model& /*net*/) noexcept {
  using Variables = typename Model::Structure::Variables;
  constexpr bool separated = d_separated(
      Model::graph(), std::array{Variables::template index<A>}, std::array{Variables::template index<B>},
      std::array<Index, sizeof...(Given)>{Variables::template index<Given>...});
  return separated;
}

/// `is_markov_blanket<V, Members...>(model)`: whether exactly these variables share a table with `V`.
template <VariableTag V, VariableTag... Members, StaticModelType Model>
[[nodiscard]] constexpr bool is_markov_blanket(const Model& /*model*/) noexcept {
  using Shape = typename Model::Structure;
  constexpr Index centre = Shape::Variables::template index<V>;
  std::array<bool, Shape::variable_count> actual{};
  std::array<bool, Shape::variable_count> claimed{};
  for (Index factor = 0; factor < Shape::factor_count; ++factor) {
    const std::span<const Index> scope = Shape::scope(factor);
    if (std::find(scope.begin(), scope.end(), centre) == scope.end()) continue;
    for (const Index variable : scope) actual[variable] = variable != centre;
  }
  ((claimed[Shape::Variables::template index<Members>] = true), ...);
  return actual == claimed;
}

}  // namespace sepset
