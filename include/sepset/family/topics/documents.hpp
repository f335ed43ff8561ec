#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/family/corpus.hpp"
#include "sepset/kernel/dense/semidefinite.hpp"
#include "sepset/learn/special_functions.hpp"

namespace sepset::lda {

/// The range of a Dirichlet prior's count. Below it, a token's own count hides the others' weights in rounding.
inline constexpr double least_prior = 1e-6;
inline constexpr double greatest_prior = 1e6;

/// Topics are padded with zeros to whole packs.
[[nodiscard]] constexpr Eigen::Index padded(Eigen::Index topics) noexcept { return (topics + 7) / 8 * 8; }

/// Replaces logs by weights of which the largest is one and none is zero. Returns the largest log.
inline double to_weights(double* logs, Eigen::Index size) noexcept {
  const double largest = *std::max_element(logs, logs + size);
  for (Eigen::Index k = 0; k < size; ++k) logs[k] = std::exp(std::max(logs[k] - largest, -300.0));
  return largest;
}

/// Mean field for each document's mixture, given each word's log weight in each topic.
template <std::same_as<double> T>
class Documents {
  using Loops = kernel::DenseLoops<T>;

 public:
  /// `log_weight(topic, word)` may be -inf. Documents stop when their counts move by less than `tolerance` on
  /// average.
  template <typename LogWeight>
  Documents(const Corpus& corpus, Eigen::Index topics, double prior, const LogWeight& log_weight,
            double tolerance, std::size_t max_iterations, unsigned threads)
      : corpus_(corpus),
        topics_(topics),
        prior_(prior),
        words_(RealMatrix<T>::Zero(padded(topics), corpus.vocabulary_size())),
        shifts_(corpus.vocabulary_size()),
        counts_(topics, static_cast<Eigen::Index>(corpus.size())),
        weights_(RealMatrix<T>::Zero(padded(topics), counts_.cols())),
        ratios_(corpus.entries().size()),
        bounds_(corpus.size()) {
    std::vector<bool> is_used(corpus.vocabulary_size());
    for (const WordCount& entry : corpus.entries()) is_used[entry.word] = true;
    parallel_for(is_used.size(), threads, [&](std::size_t word, std::size_t end) {
      for (; word < end; ++word) {
        if (!is_used[word]) continue;
        T* const column = &words_(0, to_index(word));
        for (Eigen::Index k = 0; k < topics; ++k) column[k] = log_weight(k, to_index(word));
        shifts_[word] = to_weights(column, topics);
        if (std::isinf(shifts_[word]))
          detail::fail<ImpossibleEvidence>({"word ", word, " has probability zero in every topic"});
      }
    });
    parallel_for(corpus.size(), threads, [&](std::size_t document, std::size_t end) {
      for (Scratch scratch; document < end; ++document) solve(document, tolerance, max_iterations, scratch);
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
    RealMatrix<T> sums = RealMatrix<T>::Zero(topics_, words_.cols());
    std::size_t at = 0;
    for (Index document = 0; document < corpus_.size(); ++document) {
      for (const WordCount& entry : corpus_[document])
        Loops::add_scaled(&sums(0, entry.word), &weights_(0, document), ratios_[at++], topics_);
    }
    for (Eigen::Index word = 0; word < sums.cols(); ++word) {
      for (Eigen::Index k = 0; k < topics_; ++k) sums(k, word) *= words_(k, word);
    }
    return sums;
  }

 private:
  /// The document's words' weights, by word and by topic, so that both products run along columns.
  struct Scratch {
    std::vector<T> by_word, by_topic, totals, sums, logs;
  };

  void solve(std::size_t document, double tolerance, std::size_t max_iterations, Scratch& scratch) {
    const std::span<const WordCount> entries = corpus_[document];
    const auto size = static_cast<Eigen::Index>(entries.size());
    const Eigen::Index rows = words_.rows();
    scratch.by_word.resize(static_cast<std::size_t>(rows * size));
    scratch.by_topic.resize(scratch.by_word.size());
    scratch.totals.resize(entries.size());
    scratch.sums.resize(static_cast<std::size_t>(rows));
    scratch.logs.resize(scratch.sums.size());
    for (Eigen::Index i = 0; i < size; ++i) {
      const T* const column = &words_(0, entries.data()[i].word);
      std::copy_n(column, rows, scratch.by_word.data() + i * rows);
      for (Eigen::Index k = 0; k < topics_; ++k) scratch.by_topic.data()[i + k * size] = column[k];
    }
    T* const counts = &counts_(0, to_index(document));
    T* const weights = &weights_(0, to_index(document));
    T* const ratios = ratios_.data() + corpus_.first_entry(document);
    std::fill_n(counts, topics_, prior_);
    std::fill_n(weights, topics_, 1);
    for (std::size_t iteration = 1;; ++iteration) {
      Loops::multiply_any(scratch.totals.data(), scratch.by_topic.data(), size, {weights, 1, 0}, size, topics_,
                          1);
      for (std::size_t i = 0; i < entries.size(); ++i) ratios[i] = entries[i].count / scratch.totals[i];
      Loops::multiply_any(scratch.sums.data(), scratch.by_word.data(), rows, {ratios, 1, 0}, rows, size, 1);
      double change = 0;
      for (Eigen::Index k = 0; k < topics_; ++k) {
        const T count = prior_ + weights[k] * scratch.sums.data()[k];
        change += std::abs(count - counts[k]);
        // Most topics of a document soon sit at the prior, and keep their log.
        if (iteration == 1 || count != counts[k]) scratch.logs.data()[k] = learning::digamma(count);
        counts[k] = count;
      }
      if (change < tolerance * static_cast<double>(topics_) || iteration >= max_iterations) break;
      std::copy_n(scratch.logs.data(), topics_, weights);
      to_weights(weights, topics_);
    }
    bounds_[document] = bound_of(entries, scratch.totals, counts, weights);
  }

  /// The counts are the best for the words' assignments, so their expected logs cancel.
  double bound_of(std::span<const WordCount> entries, const std::vector<T>& totals, const T* counts,
                  const T* weights) const {
    double sum = 0;
    double total = 0;
    const double of_prior = learning::log_gamma(prior_);
    for (std::size_t i = 0; i < entries.size(); ++i)
      sum += entries[i].count * (std::log(totals[i]) + shifts_[entries[i].word]);
    for (Eigen::Index k = 0; k < topics_; ++k) {
      sum += learning::log_gamma(counts[k]) - of_prior - (counts[k] - prior_) * std::log(weights[k]);
      total += counts[k];
    }
    return sum + learning::log_gamma(prior_ * static_cast<double>(topics_)) - learning::log_gamma(total);
  }

  const Corpus& corpus_;
  Eigen::Index topics_;
  double prior_;
  RealMatrix<T> words_;  // Each word's weights, over exp of its shift.
  std::vector<T> shifts_;
  RealMatrix<T> counts_;
  RealMatrix<T> weights_;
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
