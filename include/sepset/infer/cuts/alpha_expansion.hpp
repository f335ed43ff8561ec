#pragma once

#include <utility>

#include "sepset/infer/cuts/fusion.hpp"
#include "sepset/infer/local_search.hpp"

namespace sepset {

/// For each state in turn, one cut finds the best set of variables to move to it, until none helps. It suits
/// factors that are metrics, such as Potts and truncated linear; with Potts factors and unary energies that are
/// not negative, it ends within twice the least energy. On any other model the energy still never rises.
template <FloatingModel Model = BayesianNetwork<>>
class AlphaExpansion : public approximate::Engine<AlphaExpansion<Model>, Model, DescentOptions, void,
                                                  Solution<typename Model::Scalar>> {
  using Base = typename AlphaExpansion::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry.
  explicit AlphaExpansion(const Model& model, DescentOptions options = {}) : Base(model, std::move(options)) {
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    const approximate::Field& field = problem.field;
    std::size_t turn = 0;
    return approximate::descend(problem, this->options(), [&](PlainVector<State>& states) {
      const double before = problem.energy(states);
      double least = before;
      const auto keep_if_better = [&](PlainVector<State>& tried) {
        const double energy = problem.energy(tried);
        if (energy < least) states.swap(tried);
        least = std::min(least, energy);
      };
      for (State alpha = 0; alpha < field.largest_width; ++alpha) {
        PlainVector<State> proposed = states;
        for (Index variable = 0; variable < states.size(); ++variable) {
          if (alpha < field.states(variable) && problem.unary_of(variable)[alpha] < approximate::forbidden)
            proposed[variable] = alpha;
        }
        if (proposed == states) continue;
        PlainVector<State> fused = states;
        approximate::Fusion{problem, fused, proposed, false}.run(turn);
        keep_if_better(fused);
      }
      // Cuts can miss single changes in factors that they only bound.
      PlainVector<State> polished = states;
      approximate::polish(problem, polished);
      keep_if_better(polished);
      ++turn;
      return least < before;
    });
  }
};

}  // namespace sepset
