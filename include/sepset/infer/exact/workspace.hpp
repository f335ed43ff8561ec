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
    explicit Contents(const Runner<Model, S>& owner)
        : Buffers<S, Scalar>(owner.shared_variables()),
          planner(owner.planner()),
          posterior(owner.shared_variables()),
          explanation(owner.shared_variables()) {}

    std::shared_ptr<const Planner> planner;

    PlainVector<Index> targets;
    PlainVector<State> states;

    Posterior<Scalar, S, Model::is_directed> posterior;
    Explanation<Scalar, S> explanation;
    std::shared_ptr<Maximiser> maximiser;
  };

  Contents& contents_for(const Runner<Model, S>& owner) {
    if (!contents_ || contents_->planner != owner.planner() ||
        &contents_->posterior.variables() != &owner.variables())
      reset(owner);
    return *contents_;
  }

  SEPSET_NOINLINE void reset(const Runner<Model, S>& owner) { contents_.reset(new Contents(owner)); }

  detail::Owned<Contents> contents_;
};

}  // namespace sepset::exact
