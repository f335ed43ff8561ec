// Finds two topics in a few sentences, and the mixture of a new one.

#include <iostream>
#include <sepset/family/lda.hpp>

int main() {
  const std::vector<std::string> words{"goal", "match", "team", "flour", "oven", "dough"};
  sepset::Corpus corpus{6};
  for (int copy = 0; copy < 10; ++copy) {
    corpus.add_document({0, 0, 0, 1, 1, 2});
    corpus.add_document({3, 3, 3, 4, 4, 5});
    corpus.add_document({0, 1, 3, 4});
  }
  const auto model = sepset::learn_topics(corpus, 2, sepset::VariationalBayes{}, {.restarts = 2});

  const sepset::Index sport = model.topics()(0, 0) > model.topics()(1, 0) ? 0 : 1;
  for (const sepset::Index topic : {sport, 1 - sport}) {
    std::cout << "topic:";
    for (const sepset::Index word : model.top_words(topic, 3)) std::cout << ' ' << words[word];
    std::cout << '\n';
  }

  sepset::Corpus sentence{6};
  sentence.add_document({0, 1, 2, 4});
  std::cout << "'goal match team oven' is " << std::lround(100 * model.mixtures(sentence)(0, sport))
            << "% sport\n";
  return 0;
}
