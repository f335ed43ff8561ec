#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "sepset/family/hidden_markov_model.hpp"

namespace sepset {

/// The present state of a stream, in constant memory. It holds its own copy of the model.
template <Emission E, std::same_as<double> T = double>
class HiddenMarkovFilter {
 public:
  /// It starts before the first observation.
  explicit HiddenMarkovFilter(HiddenMarkovModel<E, T> model)
      : model_(std::move(model)), prediction_(model_.links().start) {}

  /// Takes in one or more observations, and returns their log probability given the earlier ones. After -inf
  /// the stream stays impossible. If it throws, nothing was taken in.
  T step(const typename E::Data& observations) {
    const sequence::Steps taken = sequence::steps_of(model_.emission(), observations, buffer_);
    next_ = prediction_;
    const T gain = is_possible() ? passes_.filter(model_.links(), taken, next_) : -HUGE_VAL;
    steps_ += taken.size;
    log_evidence_ += gain;
    if (taken.size == 0 || !is_possible()) return gain;
    prediction_.swap(next_);
    const T* const latest = passes_.latest();
    belief_.assign(latest, latest + model_.state_count());
    // The scale of the transition after the last step belongs to the prediction, not to the evidence.
    const detail::Wide<T> scale{std::exp(model_.links().log_scale)};
    for (detail::Wide<T>& weight : prediction_) weight = weight * scale;
    log_evidence_ -= model_.links().log_scale;
    return gain - model_.links().log_scale;
  }

  /// Back to before the first observation.
  void reset() {
    prediction_ = model_.links().start;
    steps_ = 0;
    log_evidence_ = 0;
  }

  /// The number of observations so far.
  [[nodiscard]] std::size_t steps() const noexcept { return steps_; }
  /// log P(the observations so far)
  [[nodiscard]] T log_evidence() const noexcept { return static_cast<T>(log_evidence_); }

  /// The state at the latest observation. Throws `ImpossibleEvidence`, or `InvalidArgument` before the first.
  [[nodiscard]] RealVector<T> belief() const {
    if (steps_ == 0) detail::fail<InvalidArgument>({"the filter has no belief before its first observation"});
    return listed([&](State state) { return belief_[state]; });
  }
  /// The state at the next observation. Throws `ImpossibleEvidence`.
  [[nodiscard]] RealVector<T> prediction() const {
    return listed([&](State state) { return prediction_[state].narrowed(); });
  }

 private:
  [[nodiscard]] bool is_possible() const noexcept { return log_evidence() > -HUGE_VAL; }

  template <typename Probability>
  [[nodiscard]] RealVector<T> listed(const Probability& probability) const {
    if (!is_possible()) detail::fail<ImpossibleEvidence>({"the observations so far have probability zero"});
    RealVector<T> all(Eigen::Index{model_.state_count()});
    for (State state = 0; state < model_.state_count(); ++state) all(state) = probability(state);
    return all;
  }

  HiddenMarkovModel<E, T> model_;
  std::vector<detail::Wide<T>> prediction_, next_;
  std::vector<T> belief_;
  sequence::ForwardBackward<T> passes_;
  sequence::BlockBuffer<T> buffer_;
  std::size_t steps_ = 0;
  long double log_evidence_ = 0;
};

}  // namespace sepset
