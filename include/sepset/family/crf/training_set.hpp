#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "sepset/family/linear_chain_crf.hpp"

namespace sepset {

/// An example for a linear-chain CRF.
struct LabelledSequence {
  FeatureSequence features;         ///< The input.
  std::vector<std::string> labels;  ///< One for each step.
};

namespace sequence {

/// Labelled sequences as numbers, and the pairs that get a weight. The weights are those of the features, each
/// one's in the order of its labels, and then the transitions by rows.
template <std::floating_point T = double>
struct TrainingSet {
  TrainingSet(std::span<const LabelledSequence> examples, const CrfOptions& options) {
    std::size_t uses = 0;
    for (const LabelledSequence& example : examples) {
      for (const CrfFeatures& step : example.features) uses += step.size();
    }
    used.reserve(uses);
    values.reserve(uses);
    for (const LabelledSequence& example : examples) {
      try {
        add(example);
      } catch (const InvalidArgument& error) {
        detail::fail<InvalidArgument>({"sequence ", first_steps.size() - 1, ": ", error.what()});
      }
    }
    if (answers.empty()) detail::fail<InvalidArgument>({"a CRF cannot be fitted to no labels"});
    find_pairs(options.unseen_pairs);
    count_transitions(options.unseen_transitions);
  }

  [[nodiscard]] std::size_t pair_count() const noexcept { return pair_labels.size(); }

  [[nodiscard]] BasicLinearChainCrf<T> model(std::span<const T> weights) const {
    RealMatrix<T> transitions(Eigen::Index{labels.size()}, Eigen::Index{labels.size()});
    for (State from = 0; from < labels.size(); ++from) {
      for (State to = 0; to < labels.size(); ++to) transitions(from, to) = weights[transition(from, to)];
    }
    std::vector<CrfWeight> kept;
    for (Index feature = 0; feature < features.size(); ++feature) {
      for (std::size_t i = first_pairs[feature]; i < first_pairs[feature + 1]; ++i) {
        if (weights[i] != 0) kept.push_back({features.names()[feature], pair_labels[i], weights[i]});
      }
    }
    return {labels.names(), std::move(transitions), kept};
  }

  [[nodiscard]] std::size_t transition(State from, State to) const noexcept {
    return pair_count() + std::size_t{from} * labels.size() + to;
  }

  NameIndex<> labels, features;
  std::vector<std::size_t> first_steps{0};  ///< Of each sequence.
  std::vector<State> answers;               ///< For each step.
  std::vector<std::size_t> first_uses{0};   ///< Of each step.
  std::vector<Index> used;                  ///< The feature of each use,
  std::vector<T> values;                    ///< and its value.
  std::vector<std::size_t> first_pairs{0};  ///< Of each feature.
  std::vector<State> pair_labels;
  /// For each weight, the sum of its feature over the examples.
  std::vector<T> observed;
  /// The transitions whose weights stay zero.
  std::vector<std::size_t> frozen;

 private:
  void add(const LabelledSequence& example) {
    if (example.labels.size() != example.features.size())
      detail::fail<InvalidArgument>(
          {"there are ", example.labels.size(), " labels for ", example.features.size(), " steps"});
    for (std::size_t step = 0; step < example.labels.size(); ++step) {
      if (example.labels[step].empty()) detail::fail<InvalidArgument>({"step ", step, " has an empty label"});
      answers.push_back(labels.add(example.labels[step]));
      for (const CrfFeature& feature : example.features[step]) {
        require_finite(feature, "step", step);
        used.push_back(features.add(feature.name));
        values.push_back(feature.value);
      }
      first_uses.push_back(used.size());
    }
    first_steps.push_back(answers.size());
  }

  /// Sorts the uses by feature, by counting, and merges each feature's by label.
  void find_pairs(bool takes_all) {
    std::vector<std::size_t> ends(features.size() + std::size_t{1});
    for (const Index feature : used) ++ends[feature + std::size_t{1}];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<std::pair<State, T>> sorted(used.size());
    for (std::size_t step = 0; step < answers.size(); ++step) {
      for (std::size_t i = first_uses[step]; i < first_uses[step + 1]; ++i)
        sorted[ends[used[i]]++] = {answers[step], values[i]};
    }
    std::vector<T> sums(labels.size());
    std::vector<Index> last_user(labels.size(), no_index);
    std::size_t use = 0;
    for (Index feature = 0; feature < features.size(); ++feature) {
      for (; use < ends[feature]; ++use) {
        sums[sorted[use].first] += sorted[use].second;
        last_user[sorted[use].first] = feature;
      }
      for (State label = 0; label < labels.size(); ++label) {
        if (!takes_all && last_user[label] != feature) continue;
        pair_labels.push_back(label);
        observed.push_back(std::exchange(sums[label], 0));
      }
      first_pairs.push_back(pair_count());
    }
  }

  void count_transitions(bool takes_all) {
    observed.resize(transition(labels.size(), 0));
    for (std::size_t example = 0; example + 1 < first_steps.size(); ++example) {
      for (std::size_t step = first_steps[example] + 1; step < first_steps[example + 1]; ++step)
        ++observed[transition(answers[step - 1], answers[step])];
    }
    for (std::size_t i = pair_count(); i < observed.size() && !takes_all; ++i) {
      if (observed[i] == 0) frozen.push_back(i);
    }
  }
};

}  // namespace sequence
}  // namespace sepset
