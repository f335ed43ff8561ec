#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "sepset/family/chain/partial_sums.hpp"
#include "sepset/family/crf/training_set.hpp"

namespace sepset {

namespace sequence {

/// The negative log-likelihood of a training set. A feature with many labels is a padded row, which is added a
/// pack at a time; the others' weights are listed one by one, so that no loop's length depends on the feature.
template <std::floating_point T = double>
class ChainLoss {
 public:
  ChainLoss(const TrainingSet<T>& set, unsigned threads)
      : set_(set),
        threads_(threads),
        width_(kernel::padded_states(set.labels.size())),
        rows_(set.features.size(), no_index),
        parts_(lengths(),
               std::bit_floor(std::clamp<std::size_t>(set.used.size() / (set.observed.size() + 4096), 1, 32))) {
    if (set.observed.size() >= no_index)
      detail::fail<InvalidArgument>({set.observed.size(), " weights are too many for one CRF"});
    for (Index feature = 0; feature < set.features.size(); ++feature) {
      if (set.first_pairs[feature + 1] - set.first_pairs[feature] <= std::max<std::size_t>(1, width_ / 8))
        continue;
      rows_[feature] = to_index(dense_features_.size());
      dense_features_.push_back(feature);
    }
    dense_weights_.resize(dense_features_.size() * width_);
    list_terms();
  }

  T operator()(std::span<const T> weights, std::span<T> gradient) {
    for_each_dense([&](std::size_t pair, std::size_t place) { dense_weights_[place] = weights[pair]; });
    const Links<T> links{set_.labels.size(), [](State /*state*/) { return 0; },
                         [&](State from, State to) { return -weights[set_.transition(from, to)]; }};
    const std::span<const T> sums = parts_.sum(
        dense_weights_.size() + weights.size() + 1, threads_,
        [&](std::size_t begin, std::size_t end, std::span<T> own) { expect(links, weights, begin, end, own); });
    T score = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      gradient[i] = sums[dense_weights_.size() + i] - set_.observed[i];
      score += weights[i] * set_.observed[i];
    }
    for_each_dense([&](std::size_t pair, std::size_t place) { gradient[pair] += sums[place]; });
    for (const std::size_t i : set_.frozen) gradient[i] = 0;
    return sums.back() - score;
  }

 private:
  /// A use of a weight at a cell of a block's rows, or of a dense feature at the row that starts there.
  struct Term {
    Index cell;
    Index source;
    T value;
  };
  struct Terms {
    std::vector<Term> all;
    std::vector<std::size_t> firsts{0};  // Of each step.

    /// Visits the terms of some steps, each with its place in a table of rows of this width. Rare features'
    /// places are scattered, so they are fetched ahead.
    template <typename Number, typename Visit>
    SEPSET_INLINE void for_each(std::size_t step, std::size_t count, Number* table, std::size_t width,
                                const Visit& visit) const {
      const Term* const terms = all.data();
      const std::size_t last = all.size() - 1;
      for (std::size_t i = firsts[step], end = firsts[step + count]; i < end; ++i) {
        const Number* const ahead = table + terms[std::min(i + 24, last)].source * width;
        for (std::size_t line = 0; line < width; line += kernel::max_pack)
          Eigen::internal::prefetch(ahead + line);
        visit(terms[i], table + terms[i].source * width);
      }
    }
  };

  [[nodiscard]] std::vector<std::size_t> lengths() const {
    std::vector<std::size_t> all(set_.first_steps.size() - 1);
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = set_.first_steps[i + 1] - set_.first_steps[i];
    return all;
  }

  void list_terms() {
    std::size_t dense = 0;
    std::size_t sparse = 0;
    for (const Index feature : set_.used)
      rows_[feature] != no_index ? ++dense
                                 : sparse += set_.first_pairs[feature + 1] - set_.first_pairs[feature];
    dense_.all.reserve(dense);
    sparse_.all.reserve(sparse);
    for (std::size_t example = 0, step = 0; step < set_.answers.size(); ++step) {
      while (step == set_.first_steps[example + 1]) ++example;
      const Index row = to_index((step - set_.first_steps[example]) % block_steps * width_);
      for (std::size_t use = set_.first_uses[step]; use < set_.first_uses[step + 1]; ++use) {
        const Index feature = set_.used[use];
        if (rows_[feature] != no_index) {
          dense_.all.push_back({row, rows_[feature], set_.values[use]});
          continue;
        }
        for (std::size_t pair = set_.first_pairs[feature]; pair < set_.first_pairs[feature + 1]; ++pair)
          sparse_.all.push_back({row + set_.pair_labels[pair], to_index(pair), set_.values[use]});
      }
      dense_.firsts.push_back(dense_.all.size());
      sparse_.firsts.push_back(sparse_.all.size());
    }
  }

  /// Calls `visit(the weight's index, its place in the rows)`.
  template <typename Visit>
  void for_each_dense(const Visit& visit) const {
    for (std::size_t row = 0; row < dense_features_.size(); ++row) {
      const Index feature = dense_features_[row];
      for (std::size_t pair = set_.first_pairs[feature]; pair < set_.first_pairs[feature + 1]; ++pair)
        visit(pair, row * width_ + set_.pair_labels[pair]);
    }
  }

  /// The sums are the dense rows' expectations, those of all other weights, and the log partition functions.
  void expect(const Links<T>& links, std::span<const T> weights, std::size_t example, std::size_t end,
              std::span<T> sums) const {
    const kernel::ChainShape shape = links.shape(1);
    T* const expected = &sums[dense_weights_.size()];
    const auto score = [&](std::size_t first, std::size_t count, T* rows) {
      first += set_.first_steps[example];
      for (std::size_t step = 0; step < count; ++step)
        std::copy_n(links.start_energies.data(), width_, rows + step * width_);
      kernel::with_steps(width_, [&](auto loops) {
        dense_.for_each(first, count, dense_weights_.data(), width_, [=](Term term, const T* row) {
          loops.add_scaled(shape, rows + term.cell, -term.value, row);
        });
      });
      sparse_.for_each(first, count, weights.data(), 1,
                       [=](Term term, const T* weight) { rows[term.cell] -= term.value * *weight; });
    };
    const typename ForwardBackward<T>::Reader add = [&](std::size_t first, std::size_t count, const T* rows) {
      first += set_.first_steps[example];
      kernel::with_steps(width_, [&](auto loops) {
        dense_.for_each(first, count, sums.data(), width_,
                        [=](Term term, T* row) { loops.add_scaled(shape, row, term.value, rows + term.cell); });
      });
      sparse_.for_each(first, count, expected, 1,
                       [=](Term term, T* sum) { *sum += term.value * rows[term.cell]; });
    };
    Steps steps{0, score};
    ForwardBackward<T> passes;
    for (; example < end; ++example) {
      steps.size = set_.first_steps[example + 1] - set_.first_steps[example];
      sums.back() += passes.smooth(links, steps, add, {.counts_transitions = true});
    }
    passes.add_transitions(links, expected + set_.pair_count());
  }

  const TrainingSet<T>& set_;
  unsigned threads_;
  std::size_t width_;
  std::vector<Index> rows_;  // For each feature, its dense row or `no_index`.
  std::vector<Index> dense_features_;
  kernel::Rows<T> dense_weights_;
  Terms dense_, sparse_;
  PartialSums<T> parts_;
};

}  // namespace sequence

/// Maximises the penalised conditional likelihood by L-BFGS. Labels are numbered as they first occur, and
/// weights that end at zero are dropped. Throws `InvalidArgument`, which names the sequence.
template <std::same_as<double> T = double>
[[nodiscard]] BasicLinearChainCrf<T> learn_crf(const std::vector<LabelledSequence>& examples,
                                               const CrfOptions& options = {}) {
  const sequence::TrainingSet<T> set{examples, options};
  sequence::ChainLoss<T> loss{set, options.threads};
  std::vector<T> weights(set.observed.size());
  sequence::descend(weights, examples.size(), options, std::ref(loss));
  return set.model(weights);
}

}  // namespace sepset
