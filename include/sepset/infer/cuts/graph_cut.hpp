#pragma once

#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/cuts/fusion.hpp"

namespace sepset {

/// The options of `GraphCut`.
struct GraphCutOptions {
  /// For factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// A cut is one step, so it is called once, afterwards, with the energy.
  ProgressCallback progress{};
};

/// The exact MPE by one minimum cut. Given the evidence, each variable must have at most two possible states,
/// and each factor at most two unobserved variables and E(0,0) + E(1,1) <= E(0,1) + E(1,0). Else `mpe` throws
/// `InvalidModel`, which names the variable or factor.
template <FloatingModel Model = BayesianNetwork<>>
class GraphCut : public approximate::Engine<GraphCut<Model>, Model, GraphCutOptions, void,
                                            Solution<typename Model::Scalar>> {
  using Base = typename GraphCut::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry.
  explicit GraphCut(const Model& model, GraphCutOptions options = {}) : Base(model, std::move(options)) {
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    const approximate::Field& field = problem.field;
    PlainVector<State> first(field.variable_count, unobserved);
    PlainVector<State> last(field.variable_count);
    for (Index variable = 0; variable < field.variable_count; ++variable) {
      Index possible = 0;
      for (State state = 0; state < field.states(variable); ++state) {
        if (problem.unary_of(variable)[state] == approximate::forbidden) continue;
        first[variable] = std::min(first[variable], last[variable] = state);
        ++possible;
      }
      if (possible > 2) {
        detail::fail<InvalidModel>({"a graph cut needs binary variables, but '",
                                    this->variables()[variable].name(), "' has ", possible,
                                    " possible states; use AlphaExpansion (expansion) or Trws (trws)"});
      }
    }
    approximate::Fusion{problem, first, last, true}.run(0);
    if (this->options().progress) this->options().progress({1, problem.energy(first)});
    return approximate::Findings<approximate::NoFigures>{.outcome = {.is_exact = true, .iterations = 1},
                                                         .states = std::move(first)};
  }
};

}  // namespace sepset
