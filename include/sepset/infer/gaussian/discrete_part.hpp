#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/infer/junction_tree.hpp"
#include "sepset/model/factor_graph.hpp"

namespace sepset::gaussian {

/// What is left of a hybrid network once its real variables are eliminated: its tables, and one for each
/// border. The real variables remain, with one state each, so evidence and handles need no translation.
template <OrderingPolicy Ordering>
class DiscretePart {
  using Model =
      std::conditional_t<OrderingPolicy<Ordering>, FactorGraph<>, Ordering>;  // Compiled only if used.

 public:
  std::optional<JunctionTree<Model, SumProduct, Ordering>> engine;
  typename exact::Engine<Model, SumProduct>::Workspace workspace;
  /// What the borders' tables were divided by, and the factors without a border.
  double log_scale = 0;

  void start(const Model& tables) {
    model_ = tables;
    log_scale = 0;
  }

  /// Borders come in the same order in every query of one plan.
  void add_border(const Scope& border, std::vector<double> logs) {
    const double largest = *std::max_element(logs.begin(), logs.end());
    log_scale += largest;
    if (border.empty()) return;

    for (double& entry : logs) entry = largest - entry;
    model_.add_factor(border, Table<>{border.extents(), std::move(logs), Entries::energies});
  }

  void finish(const ExactOptions& options, const Ordering& ordering) {
    if (engine) return engine->update(model_);
    ExactOptions own = options;
    own.targets = {};
    engine.emplace(model_, std::move(own), ordering);
  }

 private:
  Model model_;
};

}  // namespace sepset::gaussian
