#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/message_graph.hpp"
#include "sepset/infer/approximate/sites.hpp"

namespace sepset {

/// The options of `BeliefPropagation`.
struct PropagationOptions {
  /// The share of the old message that an update keeps, from 0 to below 1. It changes no fixed point.
  double damping = 0;
  /// Converged means that a sweep changed no message and no marginal by more than this.
  double tolerance = 1e-9;
  /// Sweeps, for each start.
  std::size_t max_iterations = 1000;
  /// Further tries if it does not converge, from random messages and each with more damping.
  unsigned restarts = 0;
  std::uint64_t seed = 0;
  Scope targets{};
  /// For factors that must be expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// For the parallel and coloured schedules, and batches; zero means all. Answers do not depend on it.
  unsigned threads = 0;
  /// Its value is the residual.
  ProgressCallback progress{};
};

namespace approximate {

/// One run of belief propagation in one semiring.
template <typename S, std::size_t Width>
class Propagation {
  using P = kernel::StatePack<S, Width>;
  static constexpr bool in_energies = EnergySemiring<S>;

 public:
  Propagation(const Problem& problem, const PropagationOptions& options, unsigned threads)
      : problem_(problem),
        field_(problem.field),
        options_(options),
        unary_(in_energies ? problem.unary : unary_weights<Width>(problem)),
        messages_(field_.message_size(), in_energies ? 0 : 1 / static_cast<double>(field_.largest_width)),
        graph_(problem, unary_.data(), messages_, threads) {}

  Outcome outcome;
  double residual = 0;
  bool was_stopped = false;
  /// Probabilities or, in `MinSum`, weights relative to the best.
  PlainVector<double> beliefs;

  template <typename Schedule>
  void run(const Schedule& schedule) {
    PlainVector<Index> outwards;
    outcome.is_exact = order_outwards(problem_, true, outwards);
    if (outcome.is_exact) return solve_forest(outwards);
    for (unsigned start = 0; start <= options_.restarts && !outcome.converged && !was_stopped; ++start) {
      if (start > 0) randomise(RandomStream{options_.seed}.substream(start));
      graph_.set_damping(1 - (1 - options_.damping) / (1 + start));
      iterate(schedule);
    }
    if (!outcome.converged) read_beliefs();
  }

  /// Whether messages that were held at `least_weight` changed the answer; `SoftMinSum` must then redo it.
  [[nodiscard]] bool lost_range() const noexcept {
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      const std::size_t width = field_.width(variable);
      for (State state = 0; state < field_.states(variable); ++state) {
        const double belief = beliefs[field_.first_state(variable) + state];
        if (std::isnan(belief)) return true;
        if (outcome.is_exact ? problem_.unary_of(variable)[state] == forbidden
                             : !outcome.converged || belief < 1e-9)
          continue;
        for (std::size_t at = field_.nodes[variable].inbox + state; at < field_.nodes[variable + 1].inbox;
             at += width) {
          if (messages_[at] < 1e15 * least_weight) return true;
        }
      }
    }
    return false;
  }

  /// The Bethe approximation, from the scales that one more sweep would divide out. It changes no message.
  [[nodiscard]] SEPSET_NOINLINE double log_partition() {
    graph_.set_damping(1);
    Messenger<S, Width>& messenger = graph_.messenger();
    double sum = -problem_.constant;
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      ScaleWatch watch{field_.variable_count};
      messenger.update(&variable, 1, 1, messages_.data(), watch);
      const double own = log_total(std::as_const(messenger).product(), nullptr, field_.states(variable));
      sum += watch.log_scales + (1 - watch.shares) * own - messenger.shift();
    }
    for (Index factor = field_.variable_count; factor < field_.node_count(); ++factor) {
      sum += log_total(messenger.factor_messages(factor, messages_.data()),
                       &messages_[field_.nodes[factor].inbox], field_.function_of(factor).extents[0]);
    }
    return sum;
  }

  /// Fixes each variable in turn at its best state given those before, which settles ties. It uses up the
  /// messages.
  [[nodiscard]] SEPSET_NOINLINE PlainVector<State> decode() {
    PlainVector<State> states = problem_.fixed;
    PlainVector<Index> outwards;
    order_outwards(problem_, false, outwards);
    graph_.set_damping(0);
    ChainCursors<MinSum> cursors{field_};
    for (const Index variable : outwards) {
      if (!field_.is_variable(variable)) continue;
      for (const Link& link : field_.links_of(variable)) {
        if (field_.is_variable(link.other)) continue;
        const WideFunction& function = field_.function_of(link.other);
        if (!function.is_long) {
          graph_.update(link.other);
          continue;
        }
        const double* const inbox = &messages_[field_.nodes[link.other].inbox];
        const auto told = [&](Index position, State state) {
          return inbox[function.offsets[position] + state];
        };
        double* const message = &messages_[field_.links_of(link.other)[link.detail].outbox];
        cursors.write_message(link, told, message);
        // As finite as any message, so that the unary energies still rule states out.
        for (double& energy : std::span{message, field_.states(variable)})
          energy = std::min(energy, Messenger<S, Width>::highest_energy);
        shift_to_zero({message, field_.states(variable)});
      }
      states[variable] = least_state(graph_.messenger().belief(variable), field_.states(variable));
      double* const unary = &unary_[field_.first_state(variable)];
      std::fill_n(unary, field_.states(variable), forbidden);
      unary[states[variable]] = 0;
      graph_.update(variable);
    }
    return states;
  }

  [[nodiscard]] PlainVector<double> take_messages() noexcept { return std::move(messages_); }

 private:
  /// An edge between variables is counted half from each end.
  struct ScaleWatch {
    static constexpr bool wants_changes = false;
    Index variable_count;
    double log_scales = 0;
    double shares = 0;

    void sent(const Link& /*link*/, double /*change*/) const noexcept {}
    void scaled(const Link& link, double scale) noexcept {
      const double share = link.other < variable_count ? 0.5 : 1;
      log_scales += share * (in_energies ? -scale : std::log(scale));
      shares += share;
    }
  };

  /// The log of the sum of `a`, or of its products with `b`.
  static double log_total(const double* a, const double* b, Index states) noexcept {
    auto sum = S::template zero<double>();
    for (State state = 0; state < states; ++state)
      sum = S::add(sum, b == nullptr ? a[state] : S::multiply(a[state], b[state]));
    return in_energies ? -sum : std::log(sum);
  }

  void solve_forest(std::span<const Index> outwards) {
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      if (!problem_.is_free(variable)) graph_.update(variable);
    }
    graph_.update_backwards(outwards);
    graph_.update(outwards);
    outcome.iterations = 2;
    read_beliefs();
    goes_on(options_.progress, 2, 0);
  }

  template <typename Schedule>
  void iterate(Schedule schedule) {
    Settling settling;
    for (std::size_t sweep = 0; sweep < options_.max_iterations && !outcome.converged && !was_stopped;
         ++sweep) {
      residual = schedule.sweep(graph_);
      double log_change = forbidden;
      if (residual <= options_.tolerance) {
        read_beliefs();
        graph_.messenger().measures_logs = true;
        log_change = graph_.update(graph_.order());
        graph_.messenger().measures_logs = false;
        residual = std::max(residual, read_beliefs());
      }
      outcome.converged = settling.has_settled(residual <= options_.tolerance, log_change);
      was_stopped = !goes_on(options_.progress, ++outcome.iterations, residual);
    }
  }

  void randomise(RandomStream random) noexcept {
    for (double& entry : messages_)
      entry = (0.05 + random.uniform()) * (in_energies ? 2 : 0.9 / field_.largest_width);
  }

  /// Returns the largest change since they were last read.
  SEPSET_NOINLINE double read_beliefs() {
    using Weights = kernel::StatePack<SumProduct, Width>;
    beliefs.resize(unary_.size());
    PlainVector<double> weights(field_.largest_width);
    double change = 0;
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      const Index width = field_.width(variable);
      const double* belief = graph_.messenger().belief(variable);
      if constexpr (in_energies) P::to_weights(weights.data(), std::exchange(belief, weights.data()), width);
      const double total = std::same_as<S, MinSum> ? 1 : Weights::total(belief, width);
      double* const stored = &beliefs[field_.first_state(variable)];
      for (State state = 0; state < field_.states(variable); ++state)
        change = std::max(
            change, std::abs(belief[state] / total - std::exchange(stored[state], belief[state] / total)));
    }
    return change;
  }

  const Problem& problem_;
  const Field& field_;
  const PropagationOptions& options_;
  PlainVector<double> unary_;
  PlainVector<double> messages_;
  MessageGraph<S, Width> graph_;
};

/// Runs in weights, and again in energies if those lose range. The callable takes the finished run.
template <typename S, typename Schedule, typename Read>
void propagate(const Problem& problem, const PropagationOptions& options, const Schedule& schedule,
               unsigned threads, const Read& read) {
  with_width(problem.field, [&]<std::size_t Width>() {
    if constexpr (std::same_as<S, SumProduct>) {
      if (problem.field.is_mild) {
        Propagation<SumProduct, Width> fast{problem, options, threads};
        fast.run(schedule);
        if (!fast.lost_range()) return read(fast, false);
      }
    }
    Propagation<std::conditional_t<std::same_as<S, SumProduct>, SoftMinSum, MinSum>, Width> safe{
        problem, options, threads};
    safe.run(schedule);
    read(safe, true);
  });
}

}  // namespace approximate
}  // namespace sepset
