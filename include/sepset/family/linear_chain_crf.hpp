#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "sepset/family/chain/best_paths.hpp"
#include "sepset/family/chain/posterior.hpp"
#include "sepset/family/crf/features.hpp"

namespace sepset {

/// The features of each step.
using FeatureSequence = std::vector<CrfFeatures>;

/// What a feature adds to a label's score, for each unit of its value.
struct CrfWeight {
  std::string feature;  ///< Its name.
  State label = 0;      ///< By its index.
  double value = 0;     ///< The weight.

  /// Member by member.
  friend bool operator==(const CrfWeight&, const CrfWeight&) = default;
};

/// P(labels | features) is proportional to exp(the weights of each step's features for its label, plus the
/// transition weights). Unknown features count for nothing.
///
/// A query may take `fixed`, with a label or an empty text for each step. A wrong length, an unknown label or a
/// value that is not finite is an `InvalidArgument`.
template <std::same_as<double> T = double>
class BasicLinearChainCrf {
  using Names = std::vector<std::string>;

 public:
  /// `transitions(i, j)` is the weight of label j after label i; -inf forbids it, but each label needs a
  /// successor. Throws `InvalidModel`.
  BasicLinearChainCrf(const Names& labels, RealMatrix<T> transitions, const std::vector<CrfWeight>& weights)
      : labels_(indexed(labels)), transitions_(std::move(transitions)), links_(linked()), starts_(2) {
    std::vector<Index> features;
    for (const CrfWeight& weight : weights) {
      sequence::require_weight(weight.value, weight.feature);
      if (weight.label >= labels_.size())
        detail::fail<InvalidModel>({"feature '", weight.feature, "' has a weight for label ", weight.label,
                                    ", but there are only ", labels_.size()});
      features.push_back(features_.add(weight.feature));
      starts_.resize(features_.size() + std::size_t{2});
      ++starts_[features.back() + std::size_t{2}];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i)
      entries_[starts_[features[i] + std::size_t{1}]++] = {weights[i].label, weights[i].value};
  }

  /// In the order of their states.
  [[nodiscard]] const Names& labels() const noexcept { return labels_.names(); }
  /// Entry (i, j) is the weight of label j after label i.
  [[nodiscard]] const RealMatrix<T>& transitions() const noexcept { return transitions_; }

  /// Those of a feature are together.
  [[nodiscard]] std::vector<CrfWeight> weights() const {
    std::vector<CrfWeight> all;
    for (Index feature = 0; feature < features_.size(); ++feature) {
      for (std::size_t i = starts_[feature]; i < starts_[feature + 1]; ++i)
        all.push_back({features_.names()[feature], entries_[i].first, entries_[i].second});
    }
    return all;
  }

  /// The most probable labels. Throws `ImpossibleEvidence` if the fixed ones need a forbidden transition.
  [[nodiscard]] Names tag(const FeatureSequence& input, const Names& fixed = {}) const {
    return labels_of(n_best(input, 1, fixed).front());
  }

  /// The `count` best labellings, in order. One's probability is exp(log_value - log_partition(input)).
  [[nodiscard]] std::vector<StatePath> n_best(const FeatureSequence& input, std::size_t count,
                                              const Names& fixed = {}) const {
    return sequence::BestPaths<T>{links_, steps_of(input, fixed), count}.paths();
  }

  /// The names of a path's states. Throws `InvalidArgument` for one that is no label.
  [[nodiscard]] Names labels_of(const StatePath& path) const {
    Names names;
    for (const State state : path.states) {
      if (state >= labels_.size())
        detail::fail<InvalidArgument>({"there are ", labels_.size(), " labels, so none at index ", state});
      names.push_back(labels()[state]);
    }
    return names;
  }

  /// Each step's marginal, given the fixed labels.
  [[nodiscard]] SequencePosterior<T, false> infer(const FeatureSequence& input, const Names& fixed = {}) const {
    return {links_, steps_of(input, fixed)};
  }

  /// The log of the sum over all labellings that agree with the fixed labels.
  [[nodiscard]] T log_partition(const FeatureSequence& input, const Names& fixed = {}) const {
    return sequence::ForwardBackward<T>{}.log_total(links_, steps_of(input, fixed));
  }

  /// log P(the fixed labels | input)
  [[nodiscard]] T log_probability(const FeatureSequence& input, const Names& fixed) const {
    return log_partition(input, fixed) - log_partition(input);
  }

 private:
  using NameIndex = sequence::NameIndex<>;

  static NameIndex indexed(const Names& labels) {
    NameIndex index;
    for (const std::string& label : labels) {
      if (label.empty() || index.find(label) != no_index)
        detail::fail<InvalidModel>({"label ", index.size(), ", '", label, "', is empty or repeated"});
      index.add(label);
    }
    return index;
  }

  [[nodiscard]] sequence::Links<T> linked() const {
    const Index count = labels_.size();
    if (count == 0 || transitions_.rows() != count || transitions_.cols() != count)
      detail::fail<InvalidModel>({"a CRF needs a label, and a transition for each pair, not ", count,
                                  " labels and ", transitions_.rows(), " by ", transitions_.cols()});
    for (State from = 0; from < count; ++from) {
      bool has_successor = false;
      for (State to = 0; to < count; ++to) {
        if (transitions_(from, to) == -HUGE_VAL) continue;
        sequence::require_weight(transitions_(from, to), labels()[from]);
        has_successor = true;
      }
      if (!has_successor) detail::fail<InvalidModel>({"no label may follow '", labels()[from], "'"});
    }
    return {count, [](State /*state*/) { return 0; },
            [&](State from, State to) { return -transitions_(from, to); }};
  }

  [[nodiscard]] sequence::Steps steps_of(const FeatureSequence& input, const Names& fixed) const {
    if (!fixed.empty() && fixed.size() != input.size())
      detail::fail<InvalidArgument>({"there are ", fixed.size(), " fixed labels for ", input.size(), " steps"});
    return {input.size(), [&](std::size_t first, std::size_t count, T* rows) {
              for (std::size_t step = first; step < first + count; ++step, rows += links_.width)
                write_row(input[step], fixed.empty() ? std::string_view{} : fixed[step], step, rows);
            }};
  }

  void write_row(const CrfFeatures& features, std::string_view fixed, std::size_t step, T* row) const {
    const State only = fixed.empty() ? no_index : labels_.find(fixed);
    if (!fixed.empty() && only == no_index)
      detail::fail<InvalidArgument>({"step ", step, " is fixed to '", fixed, "', which is no label"});
    std::fill_n(row, links_.width, HUGE_VAL);
    std::fill_n(fixed.empty() ? row : row + only, fixed.empty() ? labels_.size() : 1, 0);
    for (const CrfFeature& feature : features) {
      sequence::require_finite(feature, "step", step);
      const Index index = features_.find(feature.name);
      if (index == no_index) continue;
      for (std::size_t i = starts_[index]; i < starts_[index + 1]; ++i)
        row[entries_[i].first] -= feature.value * entries_[i].second;
    }
  }

  NameIndex labels_;
  NameIndex features_;
  RealMatrix<T> transitions_;
  sequence::Links<T> links_;
  std::vector<std::size_t> starts_;  // Of each feature's entries.
  std::vector<std::pair<State, T>> entries_;
};
/// A linear-chain CRF in `double`.
using LinearChainCrf = BasicLinearChainCrf<>;

}  // namespace sepset
