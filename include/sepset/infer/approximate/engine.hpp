#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "sepset/core/parallel.hpp"
#include "sepset/infer/approximate/field_builder.hpp"
#include "sepset/infer/approximate/problem.hpp"
#include "sepset/infer/approximation.hpp"
#include "sepset/infer/query.hpp"

namespace sepset {

/// What belief propagation, Gibbs sampling and mean field take.
template <typename M>
concept ApproximableModel = FloatingModel<M> || GaussianModel<M>;

namespace approximate {

using detail::goes_on;
using detail::require_option;

template <typename Options>
void require_stopping_rule(const Options& options) {
  require_option(options.tolerance >= 0, "tolerance", "at least 0", options.tolerance);
  require_option(options.max_iterations > 0, "max_iterations", "at least 1", 0);
  if constexpr (requires { options.damping; })
    require_option(options.damping >= 0 && options.damping < 1, "damping", "from 0 to below 1",
                   options.damping);
}

/// Marginals near zero or one can stand still while a strong message is on its way to them. So an iteration has
/// converged when they have been calm, and either no message moves in its log or they have stayed so for long.
class Settling {
 public:
  bool has_settled(bool is_calm, double log_change) noexcept {
    calm_sweeps_ = is_calm ? calm_sweeps_ + 1 : 0;
    return is_calm && (log_change <= 0.01 || calm_sweeps_ >= 20);
  }

 private:
  int calm_sweeps_ = 0;
};

/// What an engine's algorithm hands back: padded beliefs, or states, and its figures.
template <typename Figures>
struct Findings {
  Figures figures{};
  Outcome outcome{};
  bool is_impossible = false;
  PlainVector<double> beliefs{};
  PlainVector<State> states{};
};

struct NoFigures {};

/// The queries of the approximate engines. `Derived` supplies `load(model)`, and one or both of
/// `find_marginals(problem, threads)` and `find_assignment(problem)`, for which it names the results' types.
///
/// An engine owns a copy of the model's numbers, and a const engine may be shared by threads.
template <typename Derived, FloatingModel Model, typename Options, typename Marginals, typename Best>
class Engine {
 public:
  using Scalar = typename Model::Scalar;
  using Posterior = Marginals;
  using Explanation = Best;

  /// Holds the latest results, for code that is written for the exact engines too.
  class Workspace {
    friend Engine;
    template <typename Result>
    using Held = std::optional<std::conditional_t<std::is_void_v<Result>, NoFigures, Result>>;
    Held<Marginals> marginals_;
    Held<Best> best_;
  };

  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }
  [[nodiscard]] Workspace make_workspace() const { return {}; }

  [[nodiscard]] Marginals infer(EvidenceView evidence = {}, const Query& query = {}) const
      requires(!std::is_void_v<Marginals>) {
    const PlainVector<Index> targets = targets_of(query);
    Marginals result{variables_};
    auto findings = ask(evidence, [&](const Problem& problem) {
      return derived().find_marginals(problem, query.threads == 0 ? options_.threads : query.threads);
    });
    Scalar* marginal = Access::answer(result).start(targets);
    for (Index variable = 0; !findings.is_impossible && variable < variables_->size(); ++variable) {
      for (State state = 0; state < field_->states(variable); ++state)
        *marginal++ = static_cast<Scalar>(findings.beliefs[field_->first_state(variable) + state]);
    }
    Access::answer(result).finish(detail::Total<SumProduct, Scalar>(findings.is_impossible ? 0 : 1), {});
    return label(std::move(result), findings);
  }
  const auto& infer(EvidenceView evidence, Workspace& workspace, const Query& query = {}) const
      requires(!std::is_void_v<Marginals>) {
    return workspace.marginals_.emplace(infer(evidence, query));
  }

  /// Each row on its own. Rows go to threads, unless there is a progress callback.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] BatchApproximation<Scalar> infer(const Cases& cases, const Query& query = {}) const
      requires(!std::is_void_v<Marginals>) {
    BatchPosterior<Scalar> batch{variables_, targets_of(query), cases.size()};
    std::vector<Outcome> outcomes(cases.size());
    const unsigned threads = options_.progress ? 1 : query.threads == 0 ? options_.threads : query.threads;
    parallel_for(cases.size(), threads, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        Marginals result = infer(cases[row], query);
        batch.store(row, Access::answer(result));
        outcomes[row] = Access::outcome(result);
      }
    });
    return {std::move(batch), std::move(outcomes)};
  }

  /// The best assignment found. Throws `SearchFailed` if it finds no possible one, and cannot rule one out.
  [[nodiscard]] Best mpe(EvidenceView evidence = {}) const requires(!std::is_void_v<Best>) {
    Best result{variables_};
    double energy = forbidden;
    auto findings = ask(evidence, [&](const Problem& problem) {
      auto found = derived().find_assignment(problem);
      if (!found.is_impossible) energy = problem.energy(found.states);
      return found;
    });
    findings.states.resize(field_->variable_count);
    Access::answer(result).set(findings.states.data(), energy);
    return label(std::move(result), findings);
  }
  const auto& mpe(EvidenceView evidence, Workspace& workspace) const requires(!std::is_void_v<Best>) {
    return workspace.best_.emplace(mpe(evidence));
  }

  /// Takes the model's new numbers. If it is another model, its handles and evidence work too. Throws
  /// `InvalidModel`, and changes nothing, if the variables differ.
  void update(const Model& model) {
    if (!variables_->looks_like(*model.shared_variables()))
      detail::fail<InvalidModel>({"update needs the same variables and labels, in the same order"});
    Derived updated = derived();
    updated.load(model);
    static_cast<Engine&>(updated).variables_ = Registry::twinned(variables_, model.shared_variables());
    static_cast<Derived&>(*this) = std::move(updated);
  }

 protected:
  Engine(const Model& model, Options options)
      : variables_(model.shared_variables()), options_(std::move(options)) {
    if constexpr (!std::is_void_v<Marginals>) static_cast<void>(targets_of({}));
  }

  [[nodiscard]] const Options& options() const noexcept { return options_; }
  [[nodiscard]] const std::shared_ptr<const Field>& field() const noexcept { return field_; }
  /// The field may be changed until the engine is first copied or asked.
  Field& load_field(const Model& model, Need need) {
    const auto field =
        detail::make_shared<Field>(FieldBuilder<Model>{model, need, options_.memory_limit}.build());
    field_ = field;
    return *field;
  }

 private:
  [[nodiscard]] const Derived& derived() const noexcept { return static_cast<const Derived&>(*this); }

  [[nodiscard]] PlainVector<Index> targets_of(const Query& query) const {
    PlainVector<Index> indices;
    for (const Variable<>& target : query.targets.empty() ? options_.targets : query.targets)
      indices.push_back(variables_->index_of(target));
    return indices;
  }

  template <typename Find>
  auto ask(EvidenceView evidence, const Find& find) const {
    std::optional<Evidence> scratch;
    const Evidence* const given = evidence.over(*variables_);
    const Problem problem =
        condition(*field_, given != nullptr ? *given : evidence.resolve(scratch.emplace(variables_)));
    return problem.is_impossible ? decltype(find(problem)){.is_impossible = true} : find(problem);
  }

  /// Figures default to their values for impossible evidence.
  template <typename Result, typename Figures>
  static Result label(Result result, Findings<Figures>& findings) {
    Outcome& outcome = Access::outcome(result) = findings.outcome;
    outcome.is_exact = outcome.is_exact || findings.is_impossible;
    outcome.converged = outcome.converged || outcome.is_exact;
    if constexpr (!std::same_as<Figures, NoFigures>) {
      if (!findings.is_impossible) Access::figures(result) = std::move(findings.figures);
    }
    return result;
  }

  std::shared_ptr<const Registry> variables_;
  Options options_;
  std::shared_ptr<const Field> field_;
};

}  // namespace approximate
}  // namespace sepset
