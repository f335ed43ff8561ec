#pragma once

#include <cmath>
#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/index.hpp"
#include "sepset/learn/iteration_report.hpp"
#include "sepset/learn/log_linear/lbfgs.hpp"

namespace sepset {

/// A fact about the input, such as "word=the", or a measurement, such as {"length", 0.3}.
struct CrfFeature {
  // NOLINTBEGIN(google-explicit-constructor)
  /// A fact has the value one.
  CrfFeature(std::string text, double size = 1) : name(std::move(text)), value(size) {}
  /// The same from a literal.
  CrfFeature(const char* text, double size = 1) : name(text), value(size) {}
  // NOLINTEND(google-explicit-constructor)

  std::string name;  ///< Features of one name share their weights.
  double value;      ///< What multiplies them.
};

/// Those of one step or factor.
using CrfFeatures = std::vector<CrfFeature>;

/// For `learn_crf`.
struct CrfOptions {
  /// The mean log-likelihood of an example loses `l1` |w| + `l2` w^2 / 2 for each weight w.
  double l1 = 0;
  /// See `l1`.
  double l2 = 1e-4;
  /// Converged means that no derivative is larger.
  double tolerance = 1e-5;
  /// It stops there, converged or not.
  std::size_t max_iterations = 1000;
  /// For chains: whether a pair of labels that the examples lack gets a weight.
  bool unseen_transitions = false;
  /// For chains: whether a pair of a feature and a label that the examples lack gets a weight.
  bool unseen_pairs = false;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the penalised mean loss.
  ProgressCallback progress{};
  /// So is its objective.
  IterationReport* report = nullptr;
};

namespace sequence {

/// Throws `InvalidArgument` unless the value is finite. `place` says whose feature it is.
inline void require_finite(const CrfFeature& feature, const char* place, std::size_t index) {
  if (!(std::abs(feature.value) <= 1e100))
    detail::fail<InvalidArgument>({"feature '", feature.name, "' of ", place, " ", index, " has the value ",
                                   feature.value, "; the limit is 1e100"});
}

/// Throws `InvalidModel` if sums of weights times values could overflow.
inline void require_weight(double weight, std::string_view owner) {
  if (!(std::abs(weight) <= 1e100))
    detail::fail<InvalidModel>({"'", owner, "' has the weight ", weight, "; the limit is 1e100"});
}

/// L-BFGS on `sum(weights, gradient)`, which returns the loss of all examples and writes its gradient.
template <std::floating_point T, typename Sum>
void descend(std::vector<T>& weights, std::size_t examples, const CrfOptions& options, const Sum& sum) {
  LogLinearOptions descent{.l1 = options.l1,
                           .l2 = options.l2,
                           .tolerance = options.tolerance,
                           .max_iterations = options.max_iterations};
  descent.check();
  const std::function<T(std::span<const T>, std::span<T>)> loss = [&](std::span<const T> point,
                                                                      std::span<T> gradient) {
    const T share = 1 / static_cast<T>(examples);
    const T value = sum(point, gradient);
    for (T& slope : gradient) slope *= share;
    return value * share;
  };
  learning::Lbfgs optimiser{loss, descent};
  descent.progress = [&](const Progress& progress) {
    return detail::goes_on(options.progress, progress.iteration, optimiser.value());
  };
  const auto report = optimiser.minimise(weights);
  if (options.report != nullptr) *options.report = {report.iterations, report.converged, optimiser.value()};
}

/// Numbers names in the order in which they come.
template <typename = void>
class NameIndex {
 public:
  [[nodiscard]] Index size() const noexcept { return to_index(names_.size()); }
  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }

  /// Or `no_index`.
  [[nodiscard]] Index find(std::string_view name) const noexcept {
    return slots_.empty() ? no_index : slots_[slot_of(name, hash_of(name))].index;
  }

  Index add(std::string_view name) {
    if (2 * names_.size() >= slots_.size()) grow();
    const Index hash = hash_of(name);
    Slot& slot = slots_[slot_of(name, hash)];
    if (slot.index == no_index) {
      names_.emplace_back(name);
      slot = {size() - 1, hash};
    }
    return slot.index;
  }

 private:
  /// With the hash at hand, a probe seldom reads a name that it does not want.
  struct Slot {
    Index index = no_index;
    Index hash = 0;
  };

  static Index hash_of(std::string_view name) noexcept { return to_index(std::hash<std::string_view>{}(name)); }

  [[nodiscard]] std::size_t slot_of(std::string_view name, Index hash) const noexcept {
    for (std::size_t place = hash;; ++place) {
      const Slot& slot = slots_[place &= slots_.size() - 1];
      if (slot.index == no_index || (slot.hash == hash && names_[slot.index] == name)) return place;
    }
  }

  void grow() {
    for (const Slot& slot :
         std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(16, 2 * slots_.size())))) {
      if (slot.index != no_index) slots_[slot_of(names_[slot.index], slot.hash)] = slot;
    }
  }

  std::vector<std::string> names_;
  std::vector<Slot> slots_;
};

}  // namespace sequence
}  // namespace sepset
