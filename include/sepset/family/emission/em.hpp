#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "sepset/core/progress.hpp"
#include "sepset/core/random.hpp"
#include "sepset/family/chain/partial_sums.hpp"
#include "sepset/family/emission/twins.hpp"
#include "sepset/learn/iteration_report.hpp"

namespace sepset {

/// For EM on hidden Markov models and mixtures.
struct HiddenStateOptions {
  /// Converged means that an iteration changed the log-likelihood by less than this for each observation.
  double tolerance = 1e-6;
  /// For each run.
  std::size_t max_iterations = 500;
  /// Further runs from random starts. The one with the highest log-likelihood is kept. A given start whose
  /// states are alike, and stay so, gets at least one.
  unsigned restarts = 0;
  /// Of the random starts.
  std::uint64_t seed = 0;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the log-likelihood.
  ProgressCallback progress{};
  /// Its objective is the log-likelihood before the last update.
  IterationReport* report = nullptr;
};

namespace sequence {

/// Enough parts to share out, but none so small that its sums cost more than its observations.
[[nodiscard]] inline std::size_t part_count(std::size_t observations) noexcept {
  return std::bit_floor(std::clamp<std::size_t>(observations / 2048, 1, 32));
}

/// EM with restarts. `expect(model)` returns the statistics and then the log-likelihood; the model has
/// `maximise(statistics)` and `randomise(data, random)`. `weight` is the number of observations.
///
/// States that start alike and end alike, as `has_twins(model)` tells, sat on a saddle that EM cannot leave. So
/// there is then at least one restart.
template <typename Model, typename Data, std::invocable<const Model&> Expect,
          std::predicate<const Model&> HasTwins>
[[nodiscard]] Model run_em(const Model& start, bool starts_at_random, std::span<const Data> data, double weight,
                           const HiddenStateOptions& options, const Expect& expect, const HasTwins& has_twins) {
  detail::require_option(options.tolerance >= 0, "tolerance", "at least 0", options.tolerance);
  detail::require_option(options.max_iterations > 0, "max_iterations", "at least 1", 0);
  if (!(weight > 0)) detail::fail<InvalidArgument>({"a model cannot be fitted to no observations"});
  Model best = start;
  IterationReport report;
  bool goes = true;
  for (std::uint64_t run = 0, restarts = options.restarts; run <= restarts && goes; ++run) {
    Model model = start;
    RandomStream random = RandomStream{options.seed}.substream(run);
    if (run > 0 || starts_at_random) model.randomise(data, random);
    IterationReport own{.objective = -HUGE_VAL};
    for (; own.iterations < options.max_iterations && !own.converged && goes; ++own.iterations) {
      const std::span<const double> sums = expect(model);
      own.converged = std::abs(sums.back() - own.objective) < options.tolerance * weight;
      own.objective = sums.back();
      model.maximise(sums.first(sums.size() - 1));
      goes = detail::goes_on(options.progress, ++report.iterations, own.objective);
    }
    if (restarts == 0 && !starts_at_random && has_twins(start) && has_twins(model)) restarts = 1;
    if (run > 0 && own.objective <= report.objective) continue;
    best = std::move(model);
    report = {report.iterations, own.converged, own.objective};
  }
  if (options.report != nullptr) *options.report = report;
  return best;
}

}  // namespace sequence
}  // namespace sepset
