#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/weighted_elimination.hpp"
#include "sepset/infer/bounded_posterior.hpp"
#include "sepset/infer/exact/planner.hpp"
#include "sepset/plan/searched_order.hpp"

namespace sepset {

/// The options of `WeightedMiniBuckets`.
struct MiniBucketOptions {
  /// Clusters are as large as this allows. More memory gives a tighter bound, in proportionally more time.
  std::size_t memory_limit = std::size_t{64} << 20U;
  /// Converged means that an iteration changed no marginal by more than this.
  double tolerance = 1e-4;
  /// Each is a pass forwards and one backwards. The one with the lowest bound is the answer.
  std::size_t max_iterations = 20;
  Scope targets{};
  /// For batches, each with the whole memory limit; zero means all.
  unsigned threads = 0;
  /// Its value is the lowest bound so far.
  ProgressCallback progress{};
};

namespace approximate {

template <typename = void>
class MiniBucketRun {
 public:
  MiniBucketRun(const Problem& problem, const exact::ErasedOrdering& ordering)
      : problem_(problem), field_(problem.field) {
    VertexFlags roles(field_.variable_count);
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      whole_.cardinalities.push_back(field_.states(variable));
      roles[variable] = problem.is_free(variable) ? 0 : plan::Role::observed;
      add_scope(no_index, {&variable, 1});
      for (const Link& link : field_.links_of(variable)) {
        if (link.other < variable) add_scope(link.detail, std::array{variable, link.other});
      }
    }
    for (Index factor = field_.variable_count; factor < field_.node_count(); ++factor) {
      for (const Link& member : field_.links_of(factor)) whole_.scopes.push(member.other);
      add_scope(factor, {});
    }
    part_ = plan::reduce(whole_, roles, {}, false);
    order_ = ordering({part_, problem.evidence.variables()}).order();
  }

  Findings<UpperBoundFigures> run(const MiniBucketOptions& options) {
    const plan::MiniBuckets<> plan = plan_within(static_cast<double>(options.memory_limit));
    WeightedElimination<> elimination{plan, to_index(order_.size())};
    for (Index factor = 0; factor < whole_.scopes.size(); ++factor)
      write_factor(factor, plan.scope(factor), elimination.factor(factor));
    Findings<UpperBoundFigures> best{.figures = {forbidden}, .outcome = {.is_exact = plan.is_exact()}};
    PlainVector<double> beliefs(problem_.unary.size());
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      if (!problem_.is_free(variable)) beliefs[field_.first_state(variable) + problem_.fixed[variable]] = 1;
    }
    double step = 1;
    do {
      const double bound = elimination.forward(step) - problem_.constant;
      if (bound == -forbidden) return {.is_impossible = true};
      const PlainVector<double> earlier = beliefs;
      if (bound > best.figures.upper_bound) step /= 2;
      elimination.backward([&](Index rank) { return &beliefs[field_.first_state(variable_at(rank))]; }, step);
      double& residual = best.figures.residual = 0;
      for (std::size_t i = 0; i < beliefs.size() && !plan.is_exact(); ++i)
        residual = std::max(residual, std::abs(beliefs[i] - earlier[i]));
      best.outcome.converged = residual <= options.tolerance;
      if (bound < best.figures.upper_bound) {
        best.figures.upper_bound = bound;
        best.beliefs = beliefs;
      }
    } while (goes_on(options.progress, ++best.outcome.iterations, best.figures.upper_bound) &&
             !best.outcome.converged && best.outcome.iterations < options.max_iterations);
    best.figures.upper_bound = std::min(best.figures.upper_bound, problem_.highest_log_partition());
    best.is_impossible = !plan.is_exact() && is_refuted(problem_);
    return best;
  }

 private:
  void add_scope(Index source, std::span<const Index> scope) {
    whole_.scopes.append(scope);
    sources_.push_back(source);
  }

  [[nodiscard]] Index variable_at(Index rank) const noexcept { return part_.variables[order_[rank]]; }

  [[nodiscard]] plan::MiniBuckets<> plan_within(double bytes) const {
    for (double largest = bytes / 16; true;) {
      plan::MiniBuckets<> plan{part_.structure, order_, largest};
      const double needed = WeightedElimination<>::bytes_for(plan);
      if (needed <= bytes) return plan;
      if (largest < 1) {
        throw OverBudget(detail::text({"even the smallest mini-buckets need ", byte_size(needed),
                                       ", over the memory limit of ", byte_size(bytes),
                                       ". Raise the limit, or use TreeReweightedBp (trw)"}),
                         needed);
      }
      largest = std::min(largest, plan.largest_cluster()) * std::min(0.5, std::sqrt(bytes / needed));
    }
  }

  /// A factor's energies over its free variables, in the order of their ranks.
  void write_factor(Index factor, std::span<const Index> ranks, double* out) {
    const std::span<const Index> scope = whole_.scopes[factor];
    for (const Index variable : scope)
      states_[variable] = problem_.is_free(variable) ? 0 : problem_.fixed[variable];
    for (std::size_t axis = ranks.size(); true; axis = ranks.size()) {
      *out++ = scope.size() == 1   ? problem_.unary_of(scope[0])[states_[scope[0]]]
               : scope.size() == 2 ? field_.row(sources_[factor], states_[scope[0]])[states_[scope[1]]]
                                   : field_.energies[field_.entry(sources_[factor], states_.data())];
      for (; axis > 0 && ++states_[variable_at(ranks[axis - 1])] == field_.states(variable_at(ranks[axis - 1]));
           --axis)
        states_[variable_at(ranks[axis - 1])] = 0;
      if (axis == 0) return;
    }
  }

  const Problem& problem_;
  const Field& field_;
  plan::Structure whole_;
  PlainVector<Index> sources_;  // For each factor, its pair function or node.
  plan::Reduction part_;
  plan::Order order_;
  PlainVector<State> states_ = PlainVector<State>(field_.variable_count);
};

}  // namespace approximate

/// Variable elimination within a memory budget: cliques that do not fit are split, which gives an upper bound
/// on the log partition function. If none needs splitting, the answer is exact and says so.
template <FloatingModel Model = BayesianNetwork<>, OrderingPolicy Ordering = SearchedOrder>
class WeightedMiniBuckets
    : public approximate::Engine<WeightedMiniBuckets<Model, Ordering>, Model, MiniBucketOptions,
                                 BoundedPosterior<typename Model::Scalar>, void> {
  using Base = typename WeightedMiniBuckets::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit WeightedMiniBuckets(const Model& model, MiniBucketOptions options = {},
                               Ordering ordering = default_ordering())
      : Base(model, std::move(options)), ordering_(exact::erase_ordering(std::move(ordering))) {
    approximate::require_stopping_rule(this->options());
    load(model);
  }

 private:
  friend Base;

  /// The search is scaled for an exact query, which would take far longer than this one.
  static Ordering default_ordering() {
    if constexpr (std::same_as<Ordering, SearchedOrder>) return {.effort = 0.1};
    return {};
  }

  void load(const Model& model) { this->load_field(model, approximate::Need::tables_for_sums); }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned /*threads*/) const {
    return approximate::MiniBucketRun<>{problem, ordering_}.run(this->options());
  }

  exact::ErasedOrdering ordering_;
};

}  // namespace sepset
