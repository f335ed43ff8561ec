#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "sepset/infer/gaussian/discrete_part.hpp"
#include "sepset/infer/gaussian/solver.hpp"

namespace sepset::gaussian {

/// An engine's own copy of a model.
template <GaussianModel Model, OrderingPolicy Ordering>
struct Snapshot {
  std::shared_ptr<const Registry> variables;
  GaussianTerms terms;
  /// The discrete variables' conditionals.
  std::conditional_t<Model::is_hybrid, FactorGraph<>, std::monostate> tables{};
  IndexLists table_scopes{};

  explicit Snapshot(const Model& model) : variables(model.shared_variables()), terms(model.gaussian_terms()) {
    if constexpr (Model::is_hybrid) {
      tables.share_variables(model);
      for (const Variable<>& variable : *variables) {
        if (variable.is_real()) continue;
        const auto table = model.cpt(variable);
        tables.add_factor(table.scope(), table.table());
        table_scopes.append(table.scope().indices_in(*variables));
      }
    }
  }

  /// Each variable's place in the policy's order. The default leaves real variables to minimum degree.
  [[nodiscard]] PlainVector<Index> ranks([[maybe_unused]] const Ordering& ordering) const {
    PlainVector<Index> ranks;
    if constexpr (!std::same_as<Ordering, SearchedOrder>) {
      plan::Structure structure{PlainVector<Index>(variables->size(), 2), {}};
      for (Index term = 0; term < terms.size(); ++term) structure.scopes.append(terms.variables(term));
      for (const GaussianTerms::Entry& entry : terms.entries) {
        const Index row = variables->variable_at(entry.row);
        if (entry.column != no_index && variables->variable_at(entry.column) != row)
          structure.scopes.append(std::array{row, variables->variable_at(entry.column)});
      }
      const plan::Reduction whole = plan::reduce(structure, VertexFlags(variables->size()), {}, false);

      const plan::BucketTree tree = exact::erase_ordering(ordering)({whole, *variables});
      for (Index variable = 0; variable < variables->size(); ++variable) ranks.push_back(tree.rank(variable));
    }
    return ranks;
  }
};

/// A plan, with the buffers that it runs in.
template <GaussianModel Model, OrderingPolicy Ordering>
class Run {
  using Plan = QueryPlan<std::conditional_t<GaussianModel<Model>, double, Model>>;  // Compiled only if used.
  using Part = typename Plan::Part;

 public:
  Plan plan;
  Buffers buffers{};
  std::conditional_t<Model::is_hybrid, DiscretePart<Ordering>, std::monostate> discrete{};

  explicit Run(Plan planned) noexcept : plan(std::move(planned)) {}

  /// The forward pass over the real variables. It takes their integral, or else their peak. Without discrete
  /// variables it returns the log of that.
  double eliminate(const Snapshot<Model, Ordering>& model, const Evidence& evidence, bool takes_peaks) {
    model_ = &model;
    prepare(evidence);
    double total = 0;
    if constexpr (Model::is_hybrid) discrete.start(model.tables);
    for (const Part& part : plan.parts) {
      std::vector<double> logs;
      for_each_configuration(part, [&](auto& solver, std::size_t /*position*/) {
        const auto totals = solver.eliminate();
        if constexpr (!Model::is_directed) solver.require_proper();
        total = takes_peaks ? totals.log_peak : totals.log_integral;
        if (Model::is_hybrid) logs.push_back(total);
      });
      if constexpr (Model::is_hybrid) discrete.add_border({*model.variables, part.border}, std::move(logs));
    }
    return total;
  }

  /// The downward pass. In a hybrid network each configuration of a border counts by its posterior.
  void find_moments(const Evidence& evidence, MomentBlocks& blocks) {
    std::optional<Gradient<double, false>> borders;
    Index factor = model_->table_scopes.size();
    for (const Part& part : plan.parts) {
      std::vector<double> weights{1};
      factor += part.border.empty() ? 0U : 1U;
      if constexpr (Model::is_hybrid) {
        if (!part.border.empty() && part.is_wanted[part.fronts.size() - 1] == 0) continue;
        if (!part.border.empty() && !borders)
          borders = discrete.engine->log_partition_gradient(evidence, discrete.workspace);
        if (!part.border.empty()) weights = borders->by_log(factor - 1).values();
      }
      double sum = 0;
      for_each_configuration(part, [&](auto& solver, std::size_t position) {
        if (weights[position] == 0) return;
        if (!part.border.empty()) solver.eliminate();
        solver.find_means();
        sum += weights[position];
        solver.add_moments(blocks, weights[position] / sum);
      });
    }
  }

  /// Solves for the real variables under these discrete states, with unit noise from `random` if there is one.
  void complete(std::span<const State> states, RandomStream* random) {
    for (const Part& part : plan.parts) {
      for (const Index variable : part.border) buffers.states[variable] = states[variable];
      with_solver(part, [&](auto& solver) {
        if (!part.border.empty()) solver.eliminate();
        solver.solve([&](double side) { return random == nullptr ? side : side + random->normal(); });
      });
    }
  }

 private:
  void prepare(const Evidence& evidence) {
    load_coordinates(evidence, buffers.values);
    buffers.states.assign(evidence.states());
    for (State& state : buffers.states) state = state == unobserved ? 0 : state;
    buffers.positions.resize(buffers.values.size());
    buffers.precisions.clear();
    buffers.precisions.resize(buffers.values.size());
    buffers.scratch.resize(plan.cost.width + std::size_t{2});
    buffers.rows.make_room(plan.row_entries);
    buffers.stack.make_room(plan.stack_entries);
    buffers.front.make_room(plan.front_entries);
  }

  template <typename Use>
  void with_solver(const Part& part, const Use& use) {
    if constexpr (!Model::is_directed) {
      if (!model_->terms.entries.empty()) {
        Solver<InformationForm<std::conditional_t<Model::is_directed, Model, double>>, Plan> solver{
            model_->terms, *model_->variables, plan, part, buffers};
        return use(solver);
      }
    }
    Solver<SquareRootForm<>, Plan> solver{model_->terms, *model_->variables, plan, part, buffers};
    use(solver);
  }

  /// In the order of a table over the border. It begins and ends with those variables in their first states.
  template <typename Visit>
  void for_each_configuration(const Part& part, const Visit& visit) {
    const std::span<const Index> cardinalities = model_->variables->cardinalities();
    with_solver(part, [&](auto& solver) {
      for (std::size_t position = 0, axis = 1; axis > 0; ++position) {
        visit(solver, position);
        for (axis = part.border.size(); axis > 0; --axis) {
          State& state = buffers.states[part.border[axis - 1]];
          if ((state = (state + 1) % cardinalities[part.border[axis - 1]]) != 0) break;
        }
      }
    });
  }

  const Snapshot<Model, Ordering>* model_ = nullptr;
};

}  // namespace sepset::gaussian
