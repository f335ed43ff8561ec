#include <numbers>
#include <sepset/family/lda.hpp>
#include <sepset/io/sepset_topics.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

/// Topic k has the words 5k to 5k + 4, with unequal probabilities.
TopicModel planted_topics(Index count) {
  RealMatrix<> topics = RealMatrix<>::Zero(count, 5 * Eigen::Index{count});
  for (Index word = 0; word < 5 * count; ++word) topics(word / 5, word) = (5.0 - word % 5) / 15;
  return {topics, 0.1};
}

/// The largest total variation between a planted topic and the nearest learned one.
double worst_topic_distance(const TopicModel& planted, const TopicModel& learned) {
  double worst = 0;
  for (Index a = 0; a < planted.topic_count(); ++a) {
    double nearest = 1;
    for (Index b = 0; b < learned.topic_count(); ++b) {
      double distance = 0;
      for (Index word = 0; word < planted.vocabulary_size(); ++word)
        distance += std::abs(planted.topics()(a, word) - learned.topics()(b, word)) / 2;
      nearest = std::min(nearest, distance);
    }
    worst = std::max(worst, nearest);
  }
  return worst;
}

/// P(words, topics) of one document by Polya's urn. The digits of `code` are the tokens' topics.
double urn_probability(
    const std::vector<Index>& words, Index code, Index topics, double document_prior,
    const std::function<double(Index, Index, std::size_t, const std::vector<Index>&)>& word_given) {
  std::vector<Index> drawn;
  double probability = 1;
  for (std::size_t i = 0; i < words.size(); ++i, code /= topics) {
    const Index topic = code % topics;
    const auto earlier = static_cast<double>(std::count(drawn.begin(), drawn.end(), topic));
    probability *= (earlier + document_prior) / (static_cast<double>(i) + topics * document_prior) *
                   word_given(topic, words[i], i, drawn);
    drawn.push_back(topic);
  }
  return probability;
}

}  // namespace

TEST_CASE("Digamma has its closed forms", "[latent]") {
  CHECK(learning::digamma(1) == Near{-std::numbers::egamma});
  CHECK(learning::digamma(0.5) == Near{-std::numbers::egamma - 2 * std::numbers::ln2});
  CHECK(learning::digamma(31) - learning::digamma(30) == Near{1.0 / 30});
}

TEST_CASE("Both methods recover planted topics", "[latent]") {
  const TopicModel planted = planted_topics(4);
  const Corpus corpus = planted.sample(200, 40, 1);
  const Corpus held_out = planted.sample(30, 40, 2);
  IterationReport report;
  const TopicOptions options{.max_iterations = 40, .restarts = 2, .threads = 1, .report = &report};
  const TopicModel sampled = learn_topics(corpus, 4, CollapsedGibbs{}, options);
  CHECK(report.iterations == 120);
  const TopicModel variational = learn_topics(corpus, 4, VariationalBayes{}, options);
  CHECK(report.converged);
  for (const TopicModel* model : {&sampled, &variational}) {
    CHECK(worst_topic_distance(planted, *model) < 0.05);
    CHECK(model->perplexity(held_out) == Near{planted.perplexity(held_out), 0.02});
  }
  CHECK(planted.top_words(2, 3) == std::vector<Index>{10, 11, 12});
  CHECK(learn_topics(corpus, 4, VariationalBayes{}, {.max_iterations = 2, .threads = 1}).topics() ==
        learn_topics(corpus, 4, VariationalBayes{}, {.max_iterations = 2, .threads = 3}).topics());
  const auto stop = [](const Progress& now) { return now.iteration < 3; };
  static_cast<void>(learn_topics(corpus, 4, CollapsedGibbs{},
                                 {.max_iterations = 2, .restarts = 5, .progress = stop, .report = &report}));
  CHECK(report.iterations == 3);
}

TEST_CASE("The collapsed chain visits assignments as enumeration says", "[latent]") {
  constexpr Index topics = 11;  // More than a pack, and no multiple of one.
  const std::vector<Index> words{0, 0, 1};
  Corpus corpus{2};
  corpus.add_document(words);
  const auto word_given = [&](Index topic, Index word, std::size_t i, const std::vector<Index>& drawn) {
    double same = 0.3;
    double all = 0.6;
    for (std::size_t j = 0; j < i; ++j) {
      all += drawn[j] == topic ? 1 : 0;
      same += drawn[j] == topic && words[j] == word ? 1 : 0;
    }
    return same / all;
  };
  double total = 0;
  double mean_log = 0;
  for (Index code = 0; code < topics * topics * topics; ++code) {
    const double probability = urn_probability(words, code, topics, 0.4, word_given);
    total += probability;
    mean_log += probability * std::log(probability);
  }
  lda::CollapsedChain<double> chain{corpus, topics, 0.4, 0.3, RandomStream{1}};
  constexpr int sweeps = 20000;
  double sum = 0;
  RealMatrix<> visits = RealMatrix<>::Zero(topics, 2);
  for (int i = 0; i < sweeps; ++i) {
    chain.sweep();
    sum += chain.log_probability() / sweeps;
    visits += chain.word_counts();
  }
  CHECK(sum == Near{mean_log / total, 0.005});
  for (Index topic = 0; topic < topics; ++topic) CHECK(visits(topic, 1) / sweeps == Near{1.0 / topics, 0.1});
}

TEST_CASE("A document's bound and mixture agree with enumeration", "[latent]") {
  const std::vector<Index> words{0, 1, 1, 5, 7};
  Corpus corpus{10};
  corpus.add_document(words);
  corpus.add_document({});
  const auto exact = [&](const TopicModel& model) {
    double sum = 0;
    for (Index code = 0; code < 32; ++code)
      sum += urn_probability(words, code, 2, model.document_prior(),
                             [&](Index topic, Index word, auto&&...) { return model.topics()(topic, word); });
    return std::log(sum);
  };
  // Where each word has one topic, mean field is exact.
  const TopicModel apart = planted_topics(2);
  CHECK(apart.log_likelihood_lower_bound(corpus) == Near{exact(apart), 1e-10});
  CHECK(apart.mixtures(corpus)(0, 0) == Near{3.1 / 5.2});
  CHECK(apart.mixtures(corpus)(1, 0) == Near{0.5});
  RealMatrix<> blurred = apart.topics();
  for (Eigen::Index i = 0; i < blurred.size(); ++i) blurred(i) = 0.9 * blurred(i) + 0.01;
  const TopicModel overlapping{blurred, 2.0};
  CHECK(overlapping.log_likelihood_lower_bound(corpus) < exact(overlapping));
  CHECK(overlapping.log_likelihood_lower_bound(corpus) > exact(overlapping) - 0.2);
}

TEST_CASE("Empty topics and constant documents leave distributions", "[latent]") {
  Corpus corpus{3};
  corpus.add_document({1, 1});
  corpus.add_document({});
  const TopicOptions options{.document_prior = 1e-6, .topic_prior = 1e-6, .max_iterations = 5};
  for (const auto& model : {learn_topics(corpus, 9, CollapsedGibbs{}, options),
                            learn_topics(corpus, 9, VariationalBayes{}, options)}) {
    for (Index topic = 0; topic < 9; ++topic) CHECK(model.topics().row(topic).sum() == Near{1});
    CHECK(std::isfinite(model.perplexity(corpus)));
  }
}

TEST_CASE("Topic models round-trip, and refuse bad input", "[latent]") {
  const TopicModel model = planted_topics(2);
  const auto read = parse_sepset<TopicModel>(to_sepset(model));
  CHECK(read.topics() == model.topics());
  CHECK(read.document_prior() == 0.1);
  CHECK_REFUSED(parse_sepset<TopicModel>("sepset 1 topic_model document_prior 1 topics 1 2 [ 0.5 0.1 ] end"),
                FileError, "sums to 0.6");
  Corpus corpus{3};
  CHECK_REFUSED(corpus.add_document({0, 3}), InvalidArgument, "holds word 3");
  CHECK_REFUSED(learn_topics(corpus, 2), InvalidArgument, "no words");
  corpus.add_document({2});
  CHECK_REFUSED(learn_topics(corpus, 0), InvalidArgument, "number of topics");
  CHECK_REFUSED(learn_topics(corpus, 2, CollapsedGibbs{}, {.topic_prior = 0}), InvalidArgument, "topic_prior");
  CHECK_REFUSED(model.mixtures(corpus), InvalidArgument, "vocabulary of 3");
  CHECK_REFUSED(model.top_words(2, 1), InvalidArgument, "none at index 2");
  CHECK_REFUSED((TopicModel{RealMatrix<>{{0.5, 0.5, 0}}, 1}.mixtures(corpus)), ImpossibleEvidence, "word 2");
}
