#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/sites.hpp"
#include "sepset/infer/sampled_posterior.hpp"

namespace sepset::approximate {

/// Samples stored by variable, with the log of each one's importance weight.
struct SampleBatch {
  std::size_t size = 0;
  PlainVector<State> states{};
  PlainVector<double> log_weights{};

  /// Enough samples to share among threads, and few enough to stay in cache.
  static std::size_t size_for(const Field& field) noexcept {
    return std::clamp<std::size_t>(1'000'000 / (field.variable_count + std::size_t{1}), 16, 2048);
  }

  void reset(const Field& field, std::size_t count) {
    size = count;
    states.resize(count * field.variable_count);
    log_weights.clear();
    log_weights.resize(count);
  }
  [[nodiscard]] State* column(Index variable) noexcept { return states.data() + variable * size; }
  [[nodiscard]] const State* column(Index variable) const noexcept { return states.data() + variable * size; }
};

/// Sums of weights by state, kept relative to the largest weight so far.
template <typename = void>
class WeightedTally {
 public:
  explicit WeightedTally(const Problem& problem) : problem_(problem), sums_(2 * problem.unary.size() + 2) {}

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] double effective_size() const noexcept {
    return total() == 0 ? 0 : total() * total() / total_squares();
  }

  SEPSET_NOINLINE void add(const SampleBatch& batch, unsigned threads) {
    count_ += batch.size;
    const double largest =
        std::max(log_scale_, *std::max_element(batch.log_weights.begin(), batch.log_weights.end()));
    if (largest == -forbidden) return;
    const double shrink = std::exp(std::exchange(log_scale_, largest) - largest);
    fourth_powers_ *= std::pow(shrink, 4);
    for (std::size_t i = 0; shrink < 1 && i < sums_.size(); ++i)
      sums_[i] *= i % 2 == 0 ? shrink : shrink * shrink;
    PlainVector<double> weights = batch.log_weights;
    for (double& weight : weights) {
      weight = std::exp(weight - largest);
      sums_[sums_.size() - 2] += weight;
      sums_[sums_.size() - 1] += weight * weight;
      fourth_powers_ += weight * weight * weight * weight;
    }
    parallel_for(problem_.evidence.states().size(), threads, [&](std::size_t begin, std::size_t end) {
      for (Index variable = to_index(begin); variable < end; ++variable) {
        double* const sums = &sums_[2 * std::size_t{problem_.field.first_state(variable)}];
        const State* const states = batch.column(variable);
        for (std::size_t i = 0; i < batch.size; ++i) {
          sums[2 * std::size_t{states[i]}] += weights[i];
          sums[2 * std::size_t{states[i]} + 1] += weights[i] * weights[i];
        }
      }
    });
  }

  /// Self-normalised estimates, with errors by the delta method.
  [[nodiscard]] Findings<SampleFigures> findings() const {
    if (total() == 0) {
      PlainVector<State> states(problem_.field.variable_count);
      if (!make_possible(problem_, states, 0)) return {.is_impossible = true};
      detail::fail<SearchFailed>({"the evidence is possible, but none of ", count_,
                                  " samples agreed with it and the model's zeros; "
                                  "draw more, or use GibbsSampler (gibbs)"});
    }
    Findings<SampleFigures> findings{.outcome = {.iterations = count_},
                                     .beliefs = PlainVector<double>(problem_.unary.size())};
    PlainVector<double> variances(problem_.unary.size());
    for (std::size_t state = 0; state < variances.size(); ++state) {
      const double mean = findings.beliefs[state] = sums_[2 * state] / total();
      variances[state] = std::max(0.0, sums_[2 * state + 1] * (1 - 2 * mean) + total_squares() * mean * mean) /
                         (total() * total());
    }
    SampleFigures& figures = findings.figures;
    const auto count = static_cast<double>(count_);
    figures.effective_sample_size = effective_size();
    figures.log_partition = log_scale_ + std::log(total() / count) - problem_.constant;
    figures.log_partition_error =
        std::sqrt(std::max(0.0, 1 / effective_size() - 1 / count) + 1 / (count * count));
    figures.set_standard_errors(problem_, variances);
    findings.outcome.converged = is_trustworthy(figures, variances);
    return findings;
  }

 private:
  /// The errors must themselves rest on many samples, which a heavy tail of weights prevents. And an assignment
  /// that outweighs the estimate for one of its states shows that the samples missed a mode. Local searches
  /// look for one, from more starts the smaller the model is.
  [[nodiscard]] bool is_trustworthy(const SampleFigures& figures, std::span<const double> variances) const {
    if (total_squares() * total_squares() / fourth_powers_ < least_effective_samples) return false;
    const Field& field = problem_.field;
    const std::size_t starts = std::clamp<std::size_t>(count_ / (field.links.size() + 100), 1, 100);
    const double least_error = 1 / effective_size();
    PlainVector<State> mode = problem_.greedy_states();
    RandomStream random{0};
    for (std::size_t start = 0; start < starts; ++start) {
      for (Index variable = 0; start > 0 && variable < mode.size(); ++variable)
        mode[variable] = random.below(field.states(variable));
      if (repair(problem_, mode, random(), 10, false) != Feasibility::feasible) continue;
      polish(problem_, mode);
      const double share = std::exp(-problem_.energy(mode) - figures.log_partition -
                                    4 * figures.log_partition_error - 1e-9 * std::abs(figures.log_partition));
      for (Index variable = 0; variable < problem_.evidence.states().size(); ++variable) {
        const std::size_t state = field.first_state(variable) + mode[variable];
        if (share > sums_[2 * state] / total() + 4 * std::sqrt(variances[state] + least_error * least_error))
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] double total() const noexcept { return sums_[sums_.size() - 2]; }
  [[nodiscard]] double total_squares() const noexcept { return sums_[sums_.size() - 1]; }

  const Problem& problem_;
  PlainVector<double> sums_;  // Of weights and of their squares, for each padded state and then for all.
  double fourth_powers_ = 0;
  double log_scale_ = -forbidden;
  std::size_t count_ = 0;
};

}  // namespace sepset::approximate
