#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "sepset/family/topic_model.hpp"
#include "sepset/family/topics/collapsed_chain.hpp"
#include "sepset/learn/iteration_report.hpp"

// Learning a topic model.
namespace sepset {

/// For `learn_topics`.
struct TopicOptions {
  /// The Dirichlet count of each topic in a document.
  double document_prior = 0.1;
  /// The Dirichlet count of each word in a topic.
  double topic_prior = 0.01;
  /// Variational inference has converged when an iteration moves its bound by less than this for each token.
  double tolerance = 1e-5;
  /// Passes over the corpus. The sampler makes them all.
  std::size_t max_iterations = 300;
  /// Further runs. The one with the highest objective is kept.
  unsigned restarts = 0;
  /// The same seed gives the same result.
  std::uint64_t seed = 0;
  /// For variational inference; zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the method's objective.
  ProgressCallback progress{};
  /// If given, it is told how the run ended.
  IterationReport* report = nullptr;
};

/// One run's count of each word in each topic, and how it ended.
template <std::same_as<double> T = double>
struct TopicCounts {
  RealMatrix<T> counts;      ///< A row for each topic.
  IterationReport report{};  ///< Its objective is the method's.
};

/// `method.run(corpus, topics, options, random)` makes one run.
template <typename M>
concept TopicMethod = requires(const M& method, const Corpus& corpus, const TopicOptions& options) {
  { method.run(corpus, Index{1}, options, RandomStream{0}) } -> std::same_as<TopicCounts<>>;
};

/// Samples each token's topic, and answers with the last sweep's counts. Its objective is
/// log P(words, their topics). It never reports convergence.
struct CollapsedGibbs {
  /// See `TopicMethod`.
  template <std::same_as<double> T = double>
  [[nodiscard]] TopicCounts<T> run(const Corpus& corpus, Index topics, const TopicOptions& options,
                                   RandomStream random) const {
    lda::CollapsedChain<T> chain{corpus, topics, options.document_prior, options.topic_prior, random};
    std::size_t sweeps = 0;
    for (bool goes = true; goes && sweeps < options.max_iterations;) {
      chain.sweep();
      ++sweeps;
      goes = !options.progress || options.progress({sweeps, chain.log_probability()});
    }
    return {chain.word_counts(), {sweeps, false, chain.log_probability()}};
  }
};

/// Mean field over topics, mixtures and tokens. Its objective is a lower bound on log P(words). Documents start
/// afresh in each pass, which finds better optima, but lets the bound fall a little.
struct VariationalBayes {
  /// As `DocumentOptions::tolerance`.
  double document_tolerance = DocumentOptions{}.tolerance;
  /// As `DocumentOptions::max_iterations`.
  std::size_t document_iterations = DocumentOptions{}.max_iterations;

  /// See `TopicMethod`.
  template <std::same_as<double> T = double>
  [[nodiscard]] TopicCounts<T> run(const Corpus& corpus, Index topics, const TopicOptions& options,
                                   RandomStream random) const {
    DocumentOptions{document_tolerance, document_iterations}.check();
    // From nearly equal topics the bound first rises too slowly to tell from convergence, and the optimum is
    // poorer. A few sweeps of the sampler cost about one pass.
    lda::CollapsedChain<T> chain{corpus, topics, options.document_prior, std::max(options.topic_prior, 0.1),
                                 random};
    for (int sweep = 0; sweep < starting_sweeps; ++sweep) chain.sweep();
    TopicCounts<T> own{chain.word_counts(), {.objective = -HUGE_VAL}};
    RealMatrix<T> logs(topics, corpus.vocabulary_size());
    for (bool goes = true; goes && !own.report.converged && own.report.iterations < options.max_iterations;) {
      // The first pass is smoothed, so that a word can still enter a topic that the sampler left it out of.
      expect_logs(own.counts,
                  own.report.iterations == 0 ? std::max(options.topic_prior, 1.0) : options.topic_prior, logs);
      const lda::Documents<T> documents{
          corpus,         topics, options.document_prior, logs, document_tolerance, document_iterations,
          options.threads};
      own.counts = documents.word_counts();
      const double bound = documents.bound() + lda::log_dirichlet_multinomial(own.counts, options.topic_prior) -
                           kernel::DenseLoops<T>::dot(own.counts.data(), logs.data(), logs.size());
      own.report.converged = std::abs(bound - std::exchange(own.report.objective, bound)) <
                             options.tolerance * static_cast<double>(corpus.token_count());
      goes = detail::goes_on(options.progress, ++own.report.iterations, bound);
    }
    return own;
  }

 private:
  static constexpr int starting_sweeps = 20;

  /// E[log P(word | topic)]
  template <typename Matrix>
  static void expect_logs(const Matrix& counts, double prior, Matrix& logs) {
    std::vector<double> of_totals;
    for (Eigen::Index k = 0; k < counts.rows(); ++k)
      of_totals.push_back(learning::digamma(counts.row(k).sum() + prior * static_cast<double>(counts.cols())));
    const double of_prior = learning::digamma(prior);
    for (Eigen::Index word = 0; word < counts.cols(); ++word) {
      for (Eigen::Index k = 0; k < counts.rows(); ++k) {
        const double count = counts(k, word) + prior;
        logs(k, word) = (count == prior ? of_prior : learning::digamma(count)) - of_totals.data()[k];
      }
    }
  }
};

/// So many topics, each the posterior mean of its words' probabilities; one without tokens is uniform. Throws
/// `InvalidArgument` for a corpus without words, or an option out of range.
template <TopicMethod Method = CollapsedGibbs>
[[nodiscard]] auto learn_topics(const Corpus& corpus, Index topics, const Method& method = {},
                                const TopicOptions& options = {}) {
  if (corpus.token_count() == 0) detail::fail<InvalidArgument>({"topics cannot be learned from no words"});
  if (topics == 0 || topics > 1U << 20U)
    detail::fail<InvalidArgument>({"the number of topics must be from 1 to 2^20, not ", topics});
  for (const auto& [name, prior] :
       {std::pair{"document_prior", options.document_prior}, std::pair{"topic_prior", options.topic_prior}})
    detail::require_option(prior >= lda::least_prior && prior <= lda::greatest_prior, name, "from 1e-6 to 1e6",
                           prior);
  DocumentOptions{options.tolerance, options.max_iterations}.check();
  std::size_t iterations = 0;
  bool goes = true;
  TopicOptions own = options;
  if (options.progress)
    own.progress = [&](const Progress& now) {
      return goes = options.progress({iterations + now.iteration, now.value});
    };
  decltype(method.run(corpus, topics, own, RandomStream{0})) best;
  for (unsigned run = 0; run <= options.restarts && goes; ++run) {
    auto result = method.run(corpus, topics, own, RandomStream{options.seed}.substream(run));
    iterations += result.report.iterations;
    if (run == 0 || result.report.objective > best.report.objective) best = std::move(result);
  }
  if (options.report != nullptr) *options.report = {iterations, best.report.converged, best.report.objective};
  for (Index topic = 0; topic < topics; ++topic) {
    const double total = best.counts.row(topic).sum() + options.topic_prior * corpus.vocabulary_size();
    for (Index word = 0; word < corpus.vocabulary_size(); ++word)
      best.counts(topic, word) = (best.counts(topic, word) + options.topic_prior) / total;
  }
  return BasicTopicModel<typename decltype(best.counts)::Scalar>{std::move(best.counts),
                                                                 options.document_prior};
}

}  // namespace sepset
