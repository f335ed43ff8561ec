// Tag people and places, also where the names are new.

#include <iostream>
#include <sepset/family/crf_training.hpp>
#include <string>
#include <vector>

using Words = std::vector<std::string>;

static sepset::FeatureSequence features_of(const Words& words) {
  sepset::FeatureSequence all;
  for (std::size_t i = 0; i < words.size(); ++i) {
    all.push_back({"word=" + words[i], words[i][0] < 'a' ? "capital" : "small",
                   i == 0 ? "first" : "after=" + words[i - 1]});
  }
  return all;
}

int main() {
  const std::vector<sepset::LabelledSequence> examples{
      {features_of({"Ada", "lives", "in", "London"}), {"person", "-", "-", "place"}},
      {features_of({"we", "met", "Alan", "in", "Leeds"}), {"-", "-", "person", "-", "place"}},
      {features_of({"Grace", "met", "Kurt"}), {"person", "-", "person"}}};
  const sepset::LinearChainCrf crf = sepset::learn_crf(examples, {.l2 = 0.01});

  const Words words{"Emmy", "met", "Max", "in", "Berlin"};
  const Words tags = crf.tag(features_of(words));
  for (std::size_t i = 0; i < words.size(); ++i)
    std::cout << words[i] << '/' << tags[i] << (i + 1 < words.size() ? ' ' : '\n');
  return 0;
}
