#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/infer/approximate/blocking.hpp"
#include "sepset/infer/approximate/sites.hpp"

namespace sepset::approximate {

/// What the chains of one query share.
struct ChainSetting {
  const Problem& problem;
  PlainVector<double> unary_weights;
  PlainVector<Index> sites;  ///< The free variables that are in no block.
};

/// What a scan works on: one chain, whose states are always possible.
template <std::size_t Width>
class MarkovChain {
 public:
  MarkovChain(const ChainSetting& setting, PlainVector<State> states, RandomStream random, unsigned threads)
      : setting_(setting),
        states_(std::move(states)),
        random_(random),
        threads_(threads),
        sites_(setting.problem) {}

  [[nodiscard]] const Problem& problem() const noexcept { return setting_.problem; }
  /// The variables that the scan is to update; the engine updates the blocks.
  [[nodiscard]] std::span<const Index> sites() const noexcept { return setting_.sites; }
  [[nodiscard]] std::span<State> states() noexcept { return states_; }
  [[nodiscard]] RandomStream& random() noexcept { return random_; }

  /// Draws each variable in turn from its conditional.
  void resample(std::span<const Index> variables) {
    resample(variables, sites_, random_);
    random_ = random_.skipping(variables.size());
  }

  /// The same for variables of which no two share a factor, on all threads.
  void resample_independent(std::span<const Index> variables) {
    if (variables.size() < 1024) return resample(variables);
    parallel_for(variables.size(), threads_, [&](std::size_t begin, std::size_t end) {
      Sites<Width> sites{problem()};
      resample(variables.subspan(begin, end - begin), sites, random_.skipping(begin));
    });
    random_ = random_.skipping(variables.size());
  }

 private:
  SEPSET_NOINLINE void resample(std::span<const Index> variables, Sites<Width>& sites, RandomStream random) {
    sites.forget();
    State* const states = states_.data();
    const double* const unary = setting_.unary_weights.data();
    for (const Index variable : variables)
      states[variable] = sites.draw(variable, states, unary, random.uniform());
  }

  const ChainSetting& setting_;
  PlainVector<State> states_;
  RandomStream random_;
  unsigned threads_;
  Sites<Width> sites_;
};

}  // namespace sepset::approximate
