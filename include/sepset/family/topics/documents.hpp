#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sepset/core/buffer.hpp"
#include "sepset/core/matrix.hpp"
#include "sepset/core/parallel.hpp"
#include "sepset/family/corpus.hpp"
#include "sepset/kernel/dense/loops.hpp"
#include "sepset/kernel/rows.hpp"
#include "sepset/learn/special_functions.hpp"

namespace sepset::lda {

/// The range of a Dirichlet prior's count. Below it, a token's own count hides the others' weights in rounding.
inline constexpr double least_prior = 1e-6;
inline constexpr double greatest_prior = 1e6;

/// Mean field for each document's mixture, given each word's log weight in each topic.
template <std::same_as<double> T>
class Documents {
  using Loops = kernel::DenseLoops<T>;
  using P = kernel::Pack<SumProduct, T>;

 public:
  /// `log_weight(topic, word)` may be -inf. Documents stop when their counts move by less than `tolerance` on
  /// average.
  template <typename LogWeight>
  Documents(const Corpus& corpus, Eigen::Index topics, double prior, const LogWeight& log_weight,
            double tolerance, std::size_t max_iterations, unsigned threads)
      : corpus_(corpus),
        topics_(topics),
        prior_(prior),
        rows_(kernel::padded_length(static_cast<std::size_t>(topics))),
        shifts_(corpus.vocabulary_size()),
        counts_(topics, static_cast<Eigen::Index>(corpus.size())),
        ratios_(corpus.entries().size()),
        bounds_(corpus.size()) {
    words_.make_room(rows_ * corpus.vocabulary_size());
    weights_.make_room(rows_ * corpus.size());
    is_used_.resize(corpus.vocabulary_size());
    for (const WordCount& entry : corpus.entries()) is_used_[entry.word] = true;
    parallel_for(is_used_.size(), threads, [&](std::size_t word, std::size_t end) {
      for (; word < end; ++word) {
        if (!is_used_[word]) continue;
        T* const column = words_.data() + word * rows_;
        for (Eigen::Index k = 0; k < topics; ++k) column[k] = log_weight(k, to_index(word));
        shifts_[word] = to_weights(column);
        if (std::isinf(shifts_[word]))
          detail::fail<ImpossibleEvidence>({"word ", word, " has probability zero in every topic"});
      }
    });
    parallel_for(corpus.size(), threads, [&](std::size_t document, std::size_t end) {
      detail::Buffer<T> scratch;
      scratch.make_room(3 * rows_);
      for (; document < end; ++document) solve(document, tolerance, max_iterations, scratch.data());
    });
  }

  /// The Dirichlet posterior of each document's mixture, a column each.
  [[nodiscard]] const RealMatrix<T>& counts() const noexcept { return counts_; }

  /// The sum of the documents' lower bounds.
  [[nodiscard]] double bound() const noexcept {
    double sum = 0;
    for (const double own : bounds_) sum += own;
    return sum;
  }

  /// The expected count of each word in each topic. One thread adds them, in order; that is one pass of many.
  [[nodiscard]] RealMatrix<T> word_counts() const {
    RealMatrix<T> sums = RealMatrix<T>::Zero(topics_, corpus_.vocabulary_size());
    std::size_t at = 0;
    for (Index document = 0; document < corpus_.size(); ++document) {
      for (const WordCount& entry : corpus_[document])
        Loops::add_scaled(&sums(0, entry.word), weights_.data() + document * rows_, ratios_[at++], topics_);
    }
    for (Index word = 0; word < sums.cols(); ++word) {
      for (Eigen::Index k = 0; k < topics_ && is_used_[word]; ++k) sums(k, word) *= column_of(word)[k];
    }
    return sums;
  }

 private:
  /// Replaces a padded column of logs by weights of which the largest is one and none is zero. Returns the
  /// largest log.
  T to_weights(T* logs) const noexcept {
    const T largest = *std::max_element(logs, logs + topics_);
    for (T* at = logs; at < logs + topics_; at += P::width) {
      const auto shifted = P::add(P::load(at), P::broadcast(-largest));
      P::store(at, kernel::CaseRows<T>::exp(Eigen::internal::pmax(shifted, P::broadcast(-300))));
    }
    std::fill(logs + topics_, logs + rows_, 0);
    return largest;
  }

  [[nodiscard]] const T* column_of(Index word) const noexcept { return words_.data() + word * rows_; }

  /// Shares so many words out among the topics, while their columns are in the nearest cache.
  template <std::size_t Words>
  SEPSET_INLINE void assign(const WordCount* entries, const T* weights, T* ratios, T* sums) const noexcept {
    const T* columns[Words];
    typename P::Type packs[Words];
    const std::size_t rows = rows_;
    SEPSET_UNROLL
    for (std::size_t i = 0; i < Words; ++i) {
      columns[i] = column_of(entries[i].word);
      packs[i] = P::broadcast(0);
    }
    for (std::size_t k = 0; k < rows; k += P::width) {
      SEPSET_UNROLL
      for (std::size_t i = 0; i < Words; ++i)
        packs[i] = P::multiply_add(P::load(columns[i] + k), P::load(weights + k), packs[i]);
    }
    SEPSET_UNROLL
    for (std::size_t i = 0; i < Words; ++i)
      packs[i] = P::broadcast(ratios[i] = entries[i].count / P::add_lanes(packs[i]));
    for (std::size_t k = 0; k < rows; k += P::width) {
      auto sum = P::broadcast(0);
      SEPSET_UNROLL
      for (std::size_t i = 0; i < Words; ++i) sum = P::multiply_add(P::load(columns[i] + k), packs[i], sum);
      P::store(sums + k, P::add(P::load(sums + k), sum));
    }
  }

  void solve(std::size_t document, double tolerance, std::size_t max_iterations, T* scratch) {
    const std::span<const WordCount> entries = corpus_[document];
    T* const sums = scratch;
    T* const logs = scratch + rows_;
    T* const logged = scratch + 2 * rows_;  // The counts that the logs are of.
    T* const counts = &counts_(0, to_index(document));
    T* const weights = weights_.data() + document * rows_;
    T* const ratios = ratios_.data() + corpus_.first_entry(document);
    std::fill_n(counts, topics_, prior_);
    std::fill_n(logged, topics_, 0);
    std::fill_n(weights, rows_, 1);
    for (std::size_t iteration = 1;; ++iteration) {
      std::fill_n(sums, rows_, 0);
      std::size_t i = 0;
      for (; i + 6 <= entries.size(); i += 6) assign<6>(&entries[i], weights, ratios + i, sums);
      for (; i < entries.size(); ++i) assign<1>(&entries[i], weights, ratios + i, sums);
      double change = 0;
      for (Eigen::Index k = 0; k < topics_; ++k) {
        const T count = prior_ + weights[k] * sums[k];
        change += std::abs(count - std::exchange(counts[k], count));
        // Most topics of a document soon sit near the prior, and keep their log. The bound holds for any
        // weights.
        if (std::abs(count - logged[k]) > 1e-7 * count) logs[k] = learning::digamma(logged[k] = count);
      }
      if (change < tolerance * static_cast<double>(topics_) || iteration >= max_iterations) break;
      std::copy_n(logs, topics_, weights);
      to_weights(weights);
    }
    bounds_[document] = bound_of(entries, ratios, counts, weights);
  }

  /// The counts are the best for the words' assignments, so their expected logs cancel.
  double bound_of(std::span<const WordCount> entries, const T* ratios, const T* counts,
                  const T* weights) const {
    double sum = 0;
    double total = 0;
    const double of_prior = learning::log_gamma(prior_);
    for (std::size_t i = 0; i < entries.size(); ++i)
      sum += entries[i].count * (std::log(entries[i].count / ratios[i]) + shifts_[entries[i].word]);
    for (Eigen::Index k = 0; k < topics_; ++k) {
      sum += learning::log_gamma(counts[k]) - of_prior - (counts[k] - prior_) * std::log(weights[k]);
      total += counts[k];
    }
    return sum + learning::log_gamma(prior_ * static_cast<double>(topics_)) - learning::log_gamma(total);
  }

  const Corpus& corpus_;
  Eigen::Index topics_;
  double prior_;
  std::size_t rows_;  // The topics, padded with zeros to whole packs.
  std::vector<bool> is_used_;
  detail::Buffer<T> words_;  // Each word's weights, over exp of its shift.
  std::vector<T> shifts_;
  RealMatrix<T> counts_;
  detail::Buffer<T> weights_;
  std::vector<T> ratios_;  // For each entry of the corpus, its count over its total weight.
  std::vector<T> bounds_;
};

/// log P(draws with these counts, in one order), where each row has its own distribution from a Dirichlet.
template <typename Counts>
[[nodiscard]] double log_dirichlet_multinomial(const Counts& counts, double prior) {
  const double of_prior = learning::log_gamma(prior);
  const double total_prior = prior * static_cast<double>(counts.cols());
  std::vector<double> totals(static_cast<std::size_t>(counts.rows()), total_prior);
  double sum = 0;
  for (Eigen::Index j = 0; j < counts.cols(); ++j) {
    for (Eigen::Index i = 0; i < counts.rows(); ++i) {
      if (counts(i, j) + prior == prior) continue;
      sum += learning::log_gamma(counts(i, j) + prior) - of_prior;
      totals.data()[i] += counts(i, j);
    }
  }
  for (const double total : totals) sum += learning::log_gamma(total_prior) - learning::log_gamma(total);
  return sum;
}

}  // namespace sepset::lda
