#pragma once

#include <utility>
#include <vector>

#include "sepset/infer/exact/engine.hpp"
#include "sepset/plan/searched_order.hpp"

namespace sepset {

/// Exact inference for many queries on one model. It triangulates the whole model once. A small model then
/// takes any evidence on that one plan; a large one is sliced, pruned and planned for each observed set,
/// starting from the general order. Time is about three times the total clique size, memory the separators'.
template <ExactModel Model = BayesianNetwork<>, Semiring<typename Model::Scalar> S = SumProduct,
          OrderingPolicy Ordering = SearchedOrder>
class JunctionTree : public exact::Engine<Model, S> {
 public:
  /// Throws `InvalidModel` for a missing table or an entry that is not valid in `S`, never for cost.
  explicit JunctionTree(const Model& model, ExactOptions options = {}, Ordering ordering = {})
      : exact::Engine<Model, S>(model, exact::erase_ordering(std::move(ordering)), std::move(options), true) {}

  /// The maximal cliques and separators without evidence. One-state variables are in none.
  [[nodiscard]] std::vector<Clique> cliques() const { return this->planner().cliques(); }
};

}  // namespace sepset
