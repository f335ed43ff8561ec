#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/core/random.hpp"
#include "sepset/family/emission/distributions.hpp"
#include "sepset/family/topics/documents.hpp"

namespace sepset {

/// For mean field on one document.
struct DocumentOptions {
  /// It stops when the expected tokens of a topic move by less than this, on average.
  double tolerance = 1e-3;
  /// For each document.
  std::size_t max_iterations = 100;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;

  /// Throws `InvalidArgument` for an option out of range.
  void check() const {
    detail::require_option(tolerance >= 0, "tolerance", "at least 0", tolerance);
    detail::require_option(max_iterations > 0, "max_iterations", "at least 1", 0);
  }
};

/// Latent Dirichlet allocation. A document draws its mixture of topics from a symmetric Dirichlet, and each
/// token a topic from that, and a word from the topic.
template <std::same_as<double> T = double>
class BasicTopicModel {
 public:
  /// A row of word probabilities for each topic. Rounded rows are rescaled; others throw `InvalidModel`.
  BasicTopicModel(RealMatrix<T> topics, double document_prior)
      : topics_(std::move(topics)), document_prior_(document_prior) {
    if (topics_.size() == 0) detail::fail<InvalidModel>({"a topic model needs a topic and a word"});
    if (!(document_prior >= lda::least_prior && document_prior <= lda::greatest_prior))
      detail::fail<InvalidModel>({"the document prior must be from 1e-6 to 1e6, not ", document_prior});
    topics_ = distributions().matrix();
  }

  /// The number of topics.
  [[nodiscard]] Index topic_count() const noexcept { return static_cast<Index>(topics_.rows()); }
  /// The number of words.
  [[nodiscard]] Index vocabulary_size() const noexcept { return static_cast<Index>(topics_.cols()); }
  /// The Dirichlet count of each topic in a document.
  [[nodiscard]] double document_prior() const noexcept { return document_prior_; }
  /// P(word | topic), a row for each topic.
  [[nodiscard]] const RealMatrix<T>& topics() const noexcept { return topics_; }

  /// At most `count` words, the most probable first. Throws `InvalidArgument` if there is no such topic.
  [[nodiscard]] std::vector<Index> top_words(Index topic, Index count) const {
    if (topic >= topic_count())
      detail::fail<InvalidArgument>({"the model has ", topic_count(), " topics, so none at index ", topic});
    std::vector<Index> words(vocabulary_size());
    std::iota(words.begin(), words.end(), Index{0});
    const auto last = words.begin() + std::min(count, vocabulary_size());
    std::partial_sort(words.begin(), last, words.end(), [&](Index a, Index b) {
      return topics_(topic, a) != topics_(topic, b) ? topics_(topic, a) > topics_(topic, b) : a < b;
    });
    return {words.begin(), last};
  }

  /// A row of topic proportions for each document: its posterior mean, by mean field. Throws `InvalidArgument`
  /// for another vocabulary, and `ImpossibleEvidence` for a word that no topic has.
  [[nodiscard]] RealMatrix<T> mixtures(const Corpus& corpus, const DocumentOptions& options = {}) const {
    RealMatrix<T> rows = infer(corpus, options).counts().transpose();
    for (Eigen::Index row = 0; row < rows.rows(); ++row) rows.row(row) /= rows.row(row).sum();
    return rows;
  }

  /// Mean field's bound on log P(documents), with the same errors.
  [[nodiscard]] double log_likelihood_lower_bound(const Corpus& corpus,
                                                  const DocumentOptions& options = {}) const {
    return infer(corpus, options).bound();
  }

  /// exp(-that / tokens), so never below the true perplexity. Throws `InvalidArgument` without tokens.
  [[nodiscard]] double perplexity(const Corpus& corpus, const DocumentOptions& options = {}) const {
    if (corpus.token_count() == 0) detail::fail<InvalidArgument>({"a corpus without words has no perplexity"});
    return std::exp(-log_likelihood_lower_bound(corpus, options) / static_cast<double>(corpus.token_count()));
  }

  /// Documents of `length` tokens each.
  [[nodiscard]] Corpus sample(std::size_t documents, Index length, std::uint64_t seed = 0) const {
    const sequence::Distributions<T> words_of = distributions();
    Corpus corpus{vocabulary_size()};
    const double prior = document_prior_ * topic_count();
    std::vector<Index> drawn(length);
    std::vector<Index> words(length);
    for (RandomStream random{seed}; corpus.size() < documents; corpus.add_document(words)) {
      for (Index i = 0; i < length; ++i) {
        // Polya's urn: a token copies an earlier one's topic, or takes a new draw.
        const bool is_new = random.uniform() * (prior + i) < prior;
        drawn[i] = is_new ? random.below(topic_count()) : drawn[random.below(i)];
        words[i] = words_of.draw(drawn[i], random);
      }
    }
    return corpus;
  }

 private:
  [[nodiscard]] sequence::Distributions<T> distributions() const { return {topics_, "the topics"}; }

  [[nodiscard]] lda::Documents<T> infer(const Corpus& corpus, const DocumentOptions& options) const {
    options.check();
    if (corpus.vocabulary_size() != vocabulary_size())
      detail::fail<InvalidArgument>({"the corpus has a vocabulary of ", corpus.vocabulary_size(),
                                     " words, and the model ", vocabulary_size()});
    const auto log_weight = [&](Eigen::Index topic, Index word) { return std::log(topics_(topic, word)); };
    return {corpus,         topic_count(),     document_prior_,
            log_weight,     options.tolerance, options.max_iterations,
            options.threads};
  }

  RealMatrix<T> topics_;
  double document_prior_;
};
/// A topic model in `double`.
using TopicModel = BasicTopicModel<>;

}  // namespace sepset
