#pragma once

#include <memory>

#include "sepset/infer/exact/runner.hpp"
#include "sepset/infer/explanation.hpp"
#include "sepset/infer/posterior.hpp"

namespace sepset::exact {

template <FactorGraphModel Model, Semiring<typename Model::Scalar> S>
class Engine;

/// One thread's buffers, plans and latest results. Handing it to another engine makes it start afresh.
template <FactorGraphModel Model, Semiring<typename Model::Scalar> S>
class Workspace {
 public:
  Workspace() = default;

 private:
  friend class Engine<Model, S>;
  using Scalar = typename Model::Scalar;

  /// A second engine, for the MPE of a model whose auxiliary variables are right only for sums.
  struct Maximiser {
    std::shared_ptr<const Model> model;
    Engine<Model, S> engine;
    Workspace workspace{};
  };

  struct Contents : Buffers<S, Scalar> {
    explicit Contents(std::shared_ptr<const Planner> owner)
        : Buffers<S, Scalar>(owner->variables()),
          planner(std::move(owner)),
          posterior(planner->variables()),
          explanation(planner->variables()) {}

    std::shared_ptr<const Planner> planner;

    PlainVector<Index> targets;
    PlainVector<State> states;

    Posterior<Scalar, S, Model::is_directed> posterior;
    Explanation<Scalar, S> explanation;
    std::shared_ptr<Maximiser> maximiser;
  };

  Contents& contents_for(const std::shared_ptr<const Planner>& planner) {
    if (!contents_ || contents_->planner != planner) reset(planner);
    return *contents_;
  }

  SEPSET_NOINLINE void reset(const std::shared_ptr<const Planner>& planner) {
    contents_.reset(new Contents(planner));
  }

  detail::Owned<Contents> contents_;
};

}  // namespace sepset::exact
