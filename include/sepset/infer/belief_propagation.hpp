#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "sepset/factor/table_factor.hpp"
#include "sepset/infer/approximate/factor_beliefs.hpp"
#include "sepset/infer/approximate/propagation.hpp"
#include "sepset/infer/schedules.hpp"

namespace sepset {

/// The semirings of belief propagation.
template <typename S>
concept ProductSemiring = std::same_as<S, SumProduct> || std::same_as<S, MaxProduct>;

namespace approximate {

struct PropagationFigures {
  double residual = 0;
  double log_partition = -forbidden;
  std::shared_ptr<const FinalMessages> messages{};
};

}  // namespace approximate

/// The beliefs of belief propagation. For `MaxProduct` they are max-marginals, relative to the best.
template <std::floating_point T, ProductSemiring S = SumProduct>
class Beliefs : public Approximation<T> {
 public:
  using Approximation<T>::Approximation;

  /// The largest change of a message in the last sweep.
  [[nodiscard]] double residual() const noexcept { return figures_.residual; }
  /// The Bethe approximation of the log partition function, or of log P(e). Exact if `is_exact()`.
  [[nodiscard]] double log_partition_estimate() const noexcept requires std::same_as<S, SumProduct> {
    return figures_.log_partition;
  }

  /// The belief over the variables of one factor, in any order. Throws `InvalidArgument` if they are not that,
  /// and `ImpossibleEvidence`.
  [[nodiscard]] TableFactor<T> factor_marginal(const Scope& scope) const {
    const std::vector<Index> indices = scope.indices_in(this->variables());
    if (this->is_impossible()) detail::refuse_impossible();
    if (scope.empty()) return {scope, {T{1}}};
    const approximate::FinalMessages& last = *figures_.messages;
    if (scope.size() == 1) {
      const double* const belief = &last.beliefs[last.field->first_state(indices[0])];
      return {scope, std::vector<T>(belief, belief + scope[0].cardinality())};
    }
    std::vector<double> logs = last.log_marginal(indices);
    if (logs.empty())
      detail::fail<InvalidArgument>({"no factor is over exactly (", this->variables().name_list(indices), ")"});
    const double largest = *std::max_element(logs.begin(), logs.end());
    double total = 0;
    for (double& entry : logs)
      total = S::add(total, entry = largest > -approximate::forbidden ? std::exp(entry - largest) : 1);
    for (double& entry : logs) entry /= total;
    return {scope, std::vector<T>(logs.begin(), logs.end())};
  }

 private:
  friend approximate::Access;
  approximate::PropagationFigures figures_;
};

/// Sum-product or max-product message passing. If the unobserved variables form a forest it is exact, in two
/// passes, and says so. Otherwise it iterates, in time and memory linear in the model, towards a fixed point
/// whose error has no bound. `mpe` runs max-product whatever `S` is.
template <ApproximableModel Model = BayesianNetwork<>, ProductSemiring S = SumProduct,
          SchedulePolicy Schedule = SequentialSchedule>
class BeliefPropagation
    : public approximate::Engine<BeliefPropagation<Model, S, Schedule>, Model, PropagationOptions,
                                 Beliefs<typename Model::Scalar, S>, Solution<typename Model::Scalar>> {
  using Base = typename BeliefPropagation::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit BeliefPropagation(const Model& model, PropagationOptions options = {}, Schedule schedule = {})
      : Base(model, std::move(options)), schedule_(std::move(schedule)) {
    approximate::require_stopping_rule(this->options());
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) {
    using approximate::Need;
    this->load_field(model, std::same_as<S, SumProduct> ? Need::messages_for_sums : Need::messages_for_maxima);
    if constexpr (detail::HoldsChains<Model>) {
      const auto is_summed = [](const approximate::WideFunction& wide) {
        return wide.chain && !wide.chain->has_one_path();
      };
      const auto& functions = this->field()->wide_functions;
      summed_model_ = std::any_of(functions.begin(), functions.end(), is_summed)
                          ? detail::make_shared<const Model>(model)
                          : nullptr;
    }
  }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned threads) const {
    approximate::Findings<approximate::PropagationFigures> findings;
    std::shared_ptr<const approximate::FinalMessages> last;
    approximate::propagate<S>(problem, this->options(), schedule_, threads, [&](auto& run, bool in_energies) {
      findings.outcome = run.outcome;
      findings.figures.residual = run.residual;
      if constexpr (std::same_as<S, SumProduct>) findings.figures.log_partition = run.log_partition();
      last = detail::make_shared<approximate::FinalMessages>(
          approximate::FinalMessages{this->field(), run.take_messages(), in_energies, std::move(run.beliefs)});
    });
    // Copied only now that the run's buffers are free, which keeps the peak down.
    findings.beliefs = last->beliefs;
    findings.figures.messages = std::move(last);
    findings.is_impossible = !findings.outcome.is_exact && approximate::is_refuted(problem);
    return findings;
  }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    if constexpr (detail::HoldsChains<Model>) {
      if (summed_model_) {
        // The best path of such a chain is not its best assignment, so this query expands them.
        const approximate::Field field =
            approximate::FieldBuilder<Model>{*summed_model_, approximate::Need::messages_for_maxima,
                                             this->options().memory_limit}
                .build();
        return decode(approximate::condition(field, problem.evidence));
      }
    }
    return decode(problem);
  }

  [[nodiscard]] auto decode(const approximate::Problem& problem) const {
    approximate::Findings<approximate::NoFigures> findings;
    approximate::propagate<MaxProduct>(problem, this->options(), schedule_, this->options().threads,
                                       [&](auto& run, bool /*in_energies*/) {
                                         findings.outcome = run.outcome;
                                         findings.states = run.decode();
                                       });
    findings.is_impossible = !approximate::make_possible(problem, findings.states, this->options().seed);
    return findings;
  }

  Schedule schedule_;
  std::shared_ptr<const Model> summed_model_;
};

}  // namespace sepset
