#pragma once

#include <array>
#include <vector>

#include "sepset/core/random.hpp"
#include "sepset/family/topics/documents.hpp"

namespace sepset::lda {

/// A Gibbs chain over each token's topic, with the topics and mixtures integrated out.
///
/// Most tokens keep their topic. So the total weight is taken with the token still counted and then corrected,
/// and only a token that moves searches the topics or writes anything.
template <std::same_as<double> T>
class CollapsedChain {
  using P = kernel::Pack<SumProduct, T>;
  static constexpr Index lanes = 8;

 public:
  CollapsedChain(const Corpus& corpus, Index topics, double document_prior, double topic_prior,
                 RandomStream random)
      : topics_(topics),
        rows_(static_cast<Index>(kernel::padded_length(topics))),
        document_prior_(document_prior),
        topic_prior_(topic_prior),
        total_prior_(topic_prior * corpus.vocabulary_size()),
        random_(random),
        counts_(RealMatrix<T>::Zero(rows_, corpus.vocabulary_size())),
        states_(topics),
        factors_(rows_) {
    tokens_.reserve(corpus.token_count());
    for (std::size_t document = 0; document < corpus.size(); ++document) {
      for (const WordCount& entry : corpus[document]) {
        for (Index i = 0; i < entry.count; ++i) {
          tokens_.push_back({entry.word, random_.below(topics)});
          ++counts_(tokens_.back().topic, entry.word);
          ++states_[tokens_.back().topic].total;
        }
      }
      ends_.push_back(tokens_.size());
    }
    for (Index topic = 0; topic < topics; ++topic) add(topic, 0);
  }

  void sweep() {
    RandomStream random = random_;
    std::size_t at = 0;
    for (const std::size_t end : ends_) {
      load_document(at, end);
      for (; at < end; ++at) {
        const T* const later = &counts_(0, tokens_[std::min(at + 6, tokens_.size() - 1)].word);
        for (Index k = 0; k < std::min<Index>(rows_, 64); k += lanes) Eigen::internal::prefetch(later + k);
        resample(tokens_[at], random.uniform());
      }
    }
    random_ = random;
  }

  /// Topics by words.
  [[nodiscard]] RealMatrix<T> word_counts() const { return counts_.topRows(topics_); }

  /// log P(words, their topics)
  [[nodiscard]] double log_probability() {
    double sum = log_dirichlet_multinomial(word_counts(), topic_prior_);
    RealMatrix<T> in_document(1, topics_);
    std::size_t at = 0;
    for (const std::size_t end : ends_) {
      in_document.setZero();
      for (; at < end; ++at) ++in_document(0, tokens_[at].topic);
      sum += log_dirichlet_multinomial(in_document, document_prior_);
    }
    return sum;
  }

 private:
  struct Token {
    Index word;
    Index topic;
  };
  struct TopicState {
    T total = 0;
    T in_document = 0;
    T inverse = 0;          // Of the total with its prior.
    T inverse_without = 0;  // The same with one token fewer.
  };

  void load_document(std::size_t at, std::size_t end) noexcept {
    for (TopicState& state : states_) state.in_document = 0;
    for (; at < end; ++at) ++states_[tokens_[at].topic].in_document;
    for (Index k = 0; k < topics_; ++k)
      factors_[k] = (states_[k].in_document + document_prior_) * states_[k].inverse;
  }

  SEPSET_INLINE void add(Index topic, T count) noexcept {
    TopicState& state = states_[topic];
    state.total += count;
    state.in_document += count;
    state.inverse = 1 / (state.total + total_prior_);
    state.inverse_without = 1 / (std::abs(state.total - 1) + total_prior_);
    factors_[topic] = (state.in_document + document_prior_) * state.inverse;
  }

  SEPSET_INLINE void resample(Token& token, T uniform) noexcept {
    T* const counts = &counts_(0, token.word);
    const T* const factors = factors_.data();
    const T prior = topic_prior_;
    const Index old = token.topic;
    // Lane i sums the topics i, i + 8, ...
    constexpr std::size_t packs = lanes / P::width;
    typename P::Type sums[packs];
    SEPSET_UNROLL
    for (auto& sum : sums) sum = P::broadcast(0);
    for (std::size_t k = 0; k < rows_; k += lanes) {
      SEPSET_UNROLL
      for (std::size_t i = 0; i < packs; ++i)
        sums[i] = P::multiply_add(P::add(P::load(counts + k + i * P::width), P::broadcast(prior)),
                                  P::load(factors + k + i * P::width), sums[i]);
    }
    auto all = sums[0];
    SEPSET_UNROLL
    for (std::size_t i = 1; i < packs; ++i) all = P::add(all, sums[i]);
    const TopicState& own = states_[old];
    const T counted = (counts[old] + prior) * factors[old];
    const T staying = (counts[old] - 1 + prior) * (own.in_document - 1 + document_prior_) * own.inverse_without;
    T target = uniform * (P::add_lanes(all) + (staying - counted)) - staying;
    if (target < 0) return;

    std::array<T, lanes> by_lane;
    SEPSET_UNROLL
    for (std::size_t i = 0; i < packs; ++i) P::store(by_lane.data() + i * P::width, sums[i]);
    by_lane[old % lanes] -= counted;
    // Both searches count instead of branching, since their ends cannot be predicted.
    std::array<T, lanes> before{};
    Index chosen = 0;
    SEPSET_UNROLL
    for (Index lane = 1; lane < lanes; ++lane) {
      before[lane] = before[lane - 1] + by_lane[lane - 1];
      chosen += static_cast<Index>(before[lane] <= target);
    }
    target -= before[chosen];
    const T factor = std::exchange(factors_[old], 0);
    for (Index k = chosen, last = chosen + rows_ - lanes; k < last; k += lanes) {
      target -= (counts[k] + prior) * factors[k];
      chosen += lanes * static_cast<Index>(target >= 0);
    }
    factors_[old] = factor;
    if (chosen >= topics_) return;  // Rounding carried the target past the end.
    --counts[old];
    ++counts[chosen];
    add(old, -1);
    add(chosen, 1);
    token.topic = chosen;
  }

  Index topics_;
  Index rows_;
  T document_prior_;
  T topic_prior_;
  T total_prior_;
  RandomStream random_;
  RealMatrix<T> counts_;
  std::vector<TopicState> states_;
  std::vector<T> factors_;  // What multiplies a word's count in each topic, in the present document.
  std::vector<Token> tokens_;
  std::vector<std::size_t> ends_;
};

}  // namespace sepset::lda
