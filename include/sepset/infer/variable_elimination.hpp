#pragma once

#include <utility>

#include "sepset/infer/exact/engine.hpp"
#include "sepset/model/evaluation.hpp"
#include "sepset/plan/searched_order.hpp"

namespace sepset {

/// Exact inference that plans only what a query needs: it never triangulates the whole model, so it suits a
/// few targets in a large one. One target is eliminated last, in a single pass that frees as it goes. Several
/// share that pass and a downward one.
template <ExactModel Model = BayesianNetwork<>, Semiring<typename Model::Scalar> S = SumProduct,
          OrderingPolicy Ordering = SearchedOrder>
class VariableElimination : public exact::Engine<Model, S> {
 public:
  /// Throws `InvalidModel` for a missing table or an entry that is not valid in `S`, never for cost.
  explicit VariableElimination(const Model& model, ExactOptions options = {}, Ordering ordering = {})
      : exact::Engine<Model, S>(model, exact::erase_ordering(std::move(ordering)), std::move(options), false) {}
};

/// log P(x) of a full assignment in any model. For an undirected one this computes log Z.
template <FactorGraphModel Model>
[[nodiscard]] LogScalar<typename Model::Scalar> log_probability(const Model& model,
                                                                const Assignment& assignment) {
  const LogScalar<typename Model::Scalar> log_value = detail::log_product(model, assignment);
  if constexpr (Model::is_directed) return log_value;
  const LogScalar<typename Model::Scalar> log_partition = VariableElimination{model}.log_partition();
  if (log_partition == detail::log_of(typename Model::Scalar(0))) detail::refuse_impossible();
  return log_value + -log_partition;
}

}  // namespace sepset
