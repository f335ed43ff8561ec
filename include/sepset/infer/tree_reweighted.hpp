#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/puller.hpp"
#include "sepset/infer/approximate/spanning_forests.hpp"
#include "sepset/infer/bounded_posterior.hpp"

namespace sepset {

/// The options of `TreeReweightedBp`.
struct TreeReweightedOptions {
  /// The share of the old message that an update keeps, from 0 to below 1.
  double damping = 0;
  /// Converged means that a sweep changed no marginal by more than this.
  double tolerance = 1e-7;
  std::size_t max_iterations = 1000;
  /// For the spanning forests.
  std::uint64_t seed = 0;
  Scope targets{};
  /// For factors that must be expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// For batches; zero means all.
  unsigned threads = 0;
  /// Its value is the residual.
  ProgressCallback progress{};
};

namespace approximate {

template <std::size_t Width>
class TreeReweightedRun {
  using P = kernel::StatePack<MinSum, Width>;
  using Pull = Puller<SoftMinSum, Width>;

 public:
  TreeReweightedRun(const Problem& problem, const SpanningForests<>& forests)
      : problem_(problem),
        field_(problem.field),
        forests_(forests),
        puller_(field_),
        told_(field_.message_size()),
        replies_(told_.size()),
        totals_(problem.unary),
        beliefs_(totals_.size()),
        scratch_(field_.largest_width) {
    for (Index variable = 0; variable < field_.variable_count; ++variable) tell(variable, 0);
  }

  Findings<UpperBoundFigures> run(const TreeReweightedOptions& options) {
    Findings<UpperBoundFigures> findings;
    Outcome& outcome = findings.outcome;
    double& residual = findings.figures.residual;
    Settling settling;
    do {
      residual = log_change_ = 0;
      for (Index step = 0; step < field_.variable_count; ++step) {
        const Index variable = outcome.iterations % 2 == 0 ? step : field_.variable_count - 1 - step;
        residual = std::max(residual, listen(variable));
        tell(variable, options.damping);
      }
      outcome.converged = settling.has_settled(residual <= options.tolerance, log_change_);
    } while (goes_on(options.progress, ++outcome.iterations, residual) && !outcome.converged &&
             outcome.iterations < options.max_iterations);
    findings.figures.upper_bound = -problem_.constant;
    for (Index forest = 0; forest < forests_.size(); ++forest)
      findings.figures.upper_bound += log_partition_of(forests_[forest]) / forests_.size();
    findings.figures.upper_bound = std::min(findings.figures.upper_bound, problem_.highest_log_partition());
    findings.beliefs = std::move(beliefs_);
    return findings;
  }

 private:
  [[nodiscard]] std::size_t place(Index variable, Index link) const noexcept {
    return puller_.place(variable, link - field_.nodes[variable].first_link, field_.links[link]);
  }

  /// Pulls the factors' replies. Returns the change of the marginal.
  double listen(Index variable) {
    const std::size_t width = P::padded(field_.width(variable));
    double* const total = &totals_[field_.first_state(variable)];
    std::copy_n(problem_.unary_of(variable), width, total);
    for (Index link = field_.nodes[variable].first_link; link < field_.nodes[variable + 1].first_link; ++link) {
      double* const reply = &replies_[place(variable, link)];
      puller_.pull(variable, field_.links[link], told_.data(), scratch_.data());
      const double least = *std::min_element(scratch_.begin(), scratch_.begin() + field_.states(variable));
      for (State state = 0; state < field_.states(variable); ++state) {
        const double old = std::exchange(reply[state], scratch_[state] - least);
        if (total[state] < forbidden) log_change_ = std::max(log_change_, std::abs(reply[state] - old));
      }
      P::map(
          total, width,
          [weight = P::broadcast(forests_.weight(link))](auto sum, auto energy) {
            return P::plus(sum, P::times(weight, energy));
          },
          total, reply);
    }
    P::to_weights(scratch_.data(), total, width);
    const double sum = kernel::StatePack<SumProduct, Width>::total(scratch_.data(), width);
    double change = 0;
    for (State state = 0; state < field_.states(variable); ++state) {
      const double belief = scratch_[state] / sum;
      change = std::max(
          change, std::abs(belief - std::exchange(beliefs_[field_.first_state(variable) + state], belief)));
    }
    return change;
  }

  void tell(Index variable, double damping) noexcept {
    const auto mix = [&](auto total, auto reply, auto old) {
      const auto fresh = P::min(P::minus(total, reply), P::broadcast(Pull::ceiling));
      return P::plus(P::times(P::broadcast(1 - damping), fresh), P::times(P::broadcast(damping), old));
    };
    for (Index link = field_.nodes[variable].first_link; link < field_.nodes[variable + 1].first_link; ++link) {
      const std::size_t at = place(variable, link);
      P::map(&told_[at], field_.width(variable), mix, &totals_[field_.first_state(variable)], &replies_[at],
             &told_[at]);
    }
  }

  /// Whatever the messages, the model's energy is the mean of the forests', where a forest has the variables'
  /// totals and its factors less their replies. The log partition function is convex, so its mean is a bound.
  SEPSET_NOINLINE double log_partition_of(std::span<const Index> forest) {
    PlainVector<double> sums = totals_;
    PlainVector<std::uint8_t> is_child(field_.variable_count);
    const auto hand_up = [&](Index child, std::size_t at) {
      is_child[child] = 1;
      P::map(
          &told_[at], field_.width(child),
          [](auto sum, auto reply) { return P::min(P::minus(sum, reply), P::broadcast(Pull::ceiling)); },
          &sums[field_.first_state(child)], &replies_[at]);
    };
    for (std::size_t position = forest.size(); position > 0; position -= 2) {
      const Index parent = forest[position - 2];
      const Link& link = field_.links[forest[position - 1]];
      if (field_.is_variable(link.other)) hand_up(link.other, link.outbox);
      for (const Link& member :
           field_.is_variable(link.other) ? std::span<const Link>{} : field_.links_of(link.other)) {
        if (member.other != parent) hand_up(member.other, field_.links[field_.twin(member)].outbox);
      }
      puller_.pull(parent, link, told_.data(), scratch_.data());
      double* const sum = &sums[field_.first_state(parent)];
      P::map(
          sum, field_.width(parent),
          [](auto own, auto exact, auto reply) { return P::plus(own, P::minus(exact, reply)); }, sum,
          scratch_.data(), &replies_[place(parent, forest[position - 1])]);
    }
    double log = 0;
    for (Index root = 0; root < field_.variable_count; ++root) {
      if (is_child[root] != 0) continue;
      log -= P::to_weights(scratch_.data(), &sums[field_.first_state(root)], field_.width(root));
      log += std::log(kernel::StatePack<SumProduct, Width>::total(scratch_.data(), field_.width(root)));
    }
    return log;
  }

  const Problem& problem_;
  const Field& field_;
  const SpanningForests<>& forests_;
  Pull puller_;
  PlainVector<double> told_;
  PlainVector<double> replies_;
  PlainVector<double> totals_;  // Each variable's unary energies and weighted replies.
  PlainVector<double> beliefs_;
  PlainVector<double> scratch_;
  double log_change_ = 0;  // Of any reply, in this sweep.
};

}  // namespace approximate

/// Tree-reweighted belief propagation: an upper bound on the log partition function from a mixture of spanning
/// forests, in time and memory linear in the model and in their number. Its fixed point is unique. A model that
/// 1,024 forests do not cover is refused with `OverBudget`.
template <FloatingModel Model = BayesianNetwork<>>
class TreeReweightedBp : public approximate::Engine<TreeReweightedBp<Model>, Model, TreeReweightedOptions,
                                                    BoundedPosterior<typename Model::Scalar>, void> {
  using Base = typename TreeReweightedBp::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit TreeReweightedBp(const Model& model, TreeReweightedOptions options = {})
      : Base(model, std::move(options)) {
    approximate::require_stopping_rule(this->options());
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) {
    approximate::Field& field = this->load_field(model, approximate::Need::tables_for_sums);
    forests_ =
        detail::make_shared<const approximate::SpanningForests<>>(field, RandomStream{this->options().seed});
  }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned /*threads*/) const {
    if (approximate::is_refuted(problem))
      return approximate::Findings<approximate::UpperBoundFigures>{.is_impossible = true};
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      return approximate::TreeReweightedRun<Width>{problem, *forests_}.run(this->options());
    });
  }

  std::shared_ptr<const approximate::SpanningForests<>> forests_;
};

}  // namespace sepset
