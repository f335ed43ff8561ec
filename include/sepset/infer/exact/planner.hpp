#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/evidence.hpp"
#include "sepset/infer/exact/compiler.hpp"
#include "sepset/infer/exact/erased_ordering.hpp"
#include "sepset/infer/exact/plan.hpp"
#include "sepset/plan/clique_tree.hpp"
#include "sepset/plan/cost.hpp"
#include "sepset/plan/cutset.hpp"

namespace sepset::exact {

/// Plans queries on one structure. It is immutable, and the same for every scalar and factor type.
/// Variables of the structure past the registry's are auxiliary: never observed, asked for or named.
class Planner {
 public:
  struct Traits {
    bool keeps_general_tree;
    bool sums_rows_to_one;  ///< So that barren variables can be dropped.
    bool normalises;
    std::size_t arena_limit;     ///< In entries.
    double operation_limit = 0;  ///< For a plan that conditions.
  };

  SEPSET_NOINLINE Planner(std::shared_ptr<const Registry> variables, plan::Structure structure,
                          ErasedOrdering ordering, Traits traits)
      : variables_(std::move(variables)),
        structure_(std::move(structure)),
        ordering_(std::move(ordering)),
        traits_(traits),
        everything_(variables_->size()) {
    for (Index variable = 0; variable < everything_.size(); ++variable) everything_[variable] = variable;
    if (traits.keeps_general_tree) plan_generally();
  }

  [[nodiscard]] const std::shared_ptr<const Registry>& variables() const noexcept { return variables_; }
  [[nodiscard]] const plan::Structure& structure() const noexcept { return structure_; }
  [[nodiscard]] const Traits& traits() const noexcept { return traits_; }
  [[nodiscard]] const ErasedOrdering& ordering() const noexcept { return ordering_; }

  /// The choice depends on the question and the observed set alone, never on earlier queries.
  [[nodiscard]] const Plan& plan(const Question& question, const Evidence& evidence, PlanCache& cache) const {
    if (general_plan_ && suits_general(question)) {
      const std::span<const State> states = evidence.states();
      const bool prunes_little =
          question.task == Task::mpe || (question.task == Task::marginals && question.targets.empty());
      const auto free =
          prunes_little ? static_cast<std::size_t>(std::count(states.begin(), states.end(), unobserved)) : 0;
      if (prefers_general(free)) return *general_plan_;
    }
    return specialised(question, evidence, cache);
  }

  [[nodiscard]] plan::BucketTree order(const plan::Reduction& problem) const {
    return ordering_(
        {problem, *variables_, general_order_, general_tree_ ? general_tree_->total_entries() : 0});
  }

  /// Whether this plan serves every observed set.
  [[nodiscard]] bool is_general(const Plan& plan) const noexcept {
    return general_plan_ && &plan == &*general_plan_;
  }
  /// Rough nanoseconds to plan for a new observed set.
  [[nodiscard]] double planning_time() const noexcept {
    return planning_per_variable * structure_.variable_count();
  }

  /// Plans for packs of cases, in which the `weighted` variables may each be observed or not. Says whether the
  /// cliques have at most about `most_entries`.
  bool plan_for_packs(const Question& question, VertexFlags weighted, double most_entries, Plan& plan) const {
    VertexFlags& roles = weighted;
    for (std::uint8_t& role : roles) role = role != 0 ? plan::Role::weighted : 0;
    roles.resize(structure_.variable_count());
    for (const Index variable : marginals_of(question)) roles[variable] |= plan::Role::target;
    const plan::Reduction problem = plan::reduce(structure_, roles, {}, sums_to_one(question));
    const plan::BucketTree rough{problem.structure,
                                 plan::greedy_order(problem.structure, plan::GreedyRule::weighted_min_fill)};
    if (rough.total_entries() > 4 * most_entries) return false;
    Outputs outputs = outputs_of(question);
    outputs.uses_lanes = false;
    compile(problem, order(problem), outputs, plan);
    return plan.total_entries <= most_entries;
  }

  [[nodiscard]] SEPSET_NOINLINE Cost cost(const Plan& plan, Task task, std::size_t scalar_bytes) const {
    Cost cost{.width = plan.width,
              .largest_clique_entries = plan.largest_entries,
              .total_clique_entries = plan.total_entries,
              .operations = plan.passes * operations_of(plan, task),
              .bytes = plan.arena_entries * static_cast<double>(scalar_bytes),
              .is_lower_bound = plan.is_hopeless,
              .passes = plan.passes};
    for (const Index variable : plan.cutset) cost.conditioned.push_back((*variables_)[variable]);
    if (plan.is_hopeless) cost.operations = plan.total_entries;
    for (const Index variable : plan.largest_clique) cost.largest_clique.push_back((*variables_)[variable]);
    return cost;
  }

  /// Throws `OverBudget` unless the plan's arena fits.
  void require_room(const Plan& plan, std::size_t scalar_bytes, std::size_t limit, const char* subject) const {
    const double bytes = plan.arena_entries * static_cast<double>(scalar_bytes);
    if (plan.is_hopeless || bytes > static_cast<double>(limit))
      refuse(subject, plan.is_hopeless, bytes, limit, plan.largest_clique);
  }

  [[noreturn]] SEPSET_COLD void refuse(const char* subject, bool at_least, double bytes, std::size_t limit,
                                       std::span<const Index> clique) const {
    const char* const advice =
        bytes >= hopeless_bytes
            ? ". That is beyond any machine, so approximate it"
            : ". Raise the limit, or observe some of these. Marginals, joints, totals and the MPE "
              "can also run in passes if the limit on operations is raised, or be approximated";
    const char* const bound = at_least ? "at least " : "";
    throw OverBudget(
        detail::text({subject, " needs ", bound, byte_size(bytes), ", over the memory limit of ",
                      byte_size(static_cast<double>(limit)), ". Its largest clique has ", bound, clique.size(),
                      " variables: ", variables_->name_list(clique), advice,
                      " with BeliefPropagation (bp), WeightedMiniBuckets (wmb) or SimulatedAnnealing (sa)"}),
        bytes);
  }

  [[nodiscard]] SEPSET_NOINLINE std::vector<Clique> cliques() const {
    if (general_tree_->is_hopeless()) {
      Plan plan;
      measure(*general_tree_, general_variables_, plan);
      require_room(plan, 1, 0, "the junction tree");
    }
    return plan::maximal_cliques(*general_tree_, general_variables_, *variables_);
  }

 private:
  static constexpr double hopeless_bytes = 0x1p50;
  /// Rough nanoseconds, to weigh running the general plan against making a smaller one.
  static constexpr double planning_per_variable = 700;
  static constexpr double planning_overhead = 3000;
  static constexpr double running_per_variable = 50;
  static constexpr double running_per_entry = 0.6;

  static bool suits_general(const Question& question) noexcept {
    return question.joint.empty() && question.task <= Task::mpe && question.widening == 1;
  }

  [[nodiscard]] bool prefers_general(std::size_t free_variables) const noexcept {
    return running_per_entry * general_tree_->total_entries() +
               running_per_variable * structure_.variable_count() <
           planning_overhead + planning_per_variable * static_cast<double>(free_variables);
  }

  /// The general plan takes evidence as a weight on every variable, and serves every task.
  SEPSET_NOINLINE void plan_generally() {
    VertexFlags roles(everything_.size(), plan::Role::weighted);
    roles.resize(structure_.variable_count());
    const plan::Reduction problem = plan::reduce(structure_, roles, {}, false);
    general_tree_.emplace(ordering_({.problem = problem, .variables = *variables_, .is_general = true}));
    general_variables_ = problem.variables;
    if (general_tree_->is_hopeless()) return;
    for (const Index local : general_tree_->order()) general_order_.push_back(problem.variables[local]);
    if (!prefers_general(everything_.size())) return;
    general_plan_.emplace();
    compile(problem, *general_tree_, {.marginals = everything_, .traceback = true}, *general_plan_);
    // Evidence cannot shrink the general plan, but may bring a specialised one within the limit.
    if (general_plan_->program.arena_size > traits_.arena_limit) general_plan_.reset();
  }

  SEPSET_NOINLINE const Plan& specialised(const Question& question, const Evidence& evidence,
                                          PlanCache& cache) const {
    assign_roles(question, evidence, cache.roles);
    PlanCache::Entry& entry = cache.entry_for(question);
    if (entry.plan == nullptr) entry.plan = &specialise(question, cache.roles, entry.own);
    return *entry.plan;
  }

  [[nodiscard]] std::span<const Index> marginals_of(const Question& question) const noexcept {
    if (question.task != Task::marginals || !question.joint.empty()) return {};
    return question.targets.empty() ? std::span<const Index>{everything_} : question.targets;
  }

  void assign_roles(const Question& question, const Evidence& evidence,
                    PlainVector<std::uint8_t>& roles) const {
    roles.resize(structure_.variable_count());
    const std::span<const State> states = evidence.states();
    for (Index variable = 0; variable < states.size(); ++variable) {
      roles[variable] = states[variable] != unobserved          ? plan::Role::observed
                        : evidence.likelihood(variable).empty() ? 0
                                                                : plan::Role::weighted;
    }
    for (const Index variable : question.task == Task::marginal_map ? question.targets : marginals_of(question))
      roles[variable] |= plan::Role::target;
    // An observed variable keeps its axis in a joint.
    for (const Index variable : question.joint)
      roles[variable] =
          plan::Role::kept | ((roles[variable] & ~plan::Role::kept) == 0 ? 0 : plan::Role::weighted);
  }

  [[nodiscard]] bool sums_to_one(const Question& question) const noexcept {
    return structure_.directed && traits_.sums_rows_to_one && question.task != Task::mpe &&
           question.task != Task::gradient;
  }

  [[nodiscard]] Outputs outputs_of(const Question& question) const noexcept {
    return {.marginals = marginals_of(question),
            .joint = question.joint,
            .traceback = question.task == Task::mpe,
            .conditionals_sum_to_one = sums_to_one(question) && question.task != Task::marginal_map,
            .adjoints = question.task == Task::gradient};
  }

  static double operations_of(const Plan& plan, Task task) noexcept {
    return task == Task::marginals || task == Task::gradient ? plan.program.operations
                                                             : plan.program.forward_operations;
  }

  const Plan& specialise(const Question& question, std::span<const std::uint8_t> roles, Plan& plan) const {
    const plan::Reduction problem = plan::reduce(structure_, roles, question.joint, sums_to_one(question));
    if (general_plan_ && suits_general(question) && prefers_general(problem.variables.size()))
      return *general_plan_;
    plan.cutset.clear();
    plan.passes = 1;
    const plan::BucketTree tree = plan_on(problem, question, plan);
    if (question.may_condition && !plan.is_hopeless && !fits(plan, question) &&
        operations_of(plan, question.task) <= traits_.operation_limit)
      condition(question, VertexFlags(roles), problem, tree, plan);
    return plan;
  }

  [[nodiscard]] bool fits(const Plan& plan, const Question& question) const noexcept {
    return plan.arena_entries * static_cast<double>(question.widening) <=
           static_cast<double>(traits_.arena_limit);
  }

  /// Replaces a plan that is too large, if conditioning makes it fit within the operation limit. Each round
  /// asks for only part of what is lacking, because the order for the smaller problem usually gains more.
  SEPSET_NOINLINE void condition(const Question& question, VertexFlags roles, plan::Reduction problem,
                                 plan::BucketTree tree, Plan& plan) const {
    Plan smaller;
    for (const Plan* latest = &plan; !fits(*latest, question); latest = &smaller) {
      const double lacking = latest->arena_entries * static_cast<double>(question.widening) /
                             static_cast<double>(traits_.arena_limit + 1);
      const double entries = plan::extend_cutset(problem, tree, std::pow(lacking, 0.75),
                                                 {roles.data(), everything_.size()}, smaller.cutset);
      smaller.passes = 1;
      for (const Index variable : smaller.cutset) smaller.passes *= structure_.cardinalities[variable];
      const double overhead = 4 * running_per_variable * structure_.variable_count();
      if (entries == 0 || smaller.passes * (entries / 4 + overhead) > traits_.operation_limit) return;
      problem = plan::reduce(structure_, roles, question.joint, sums_to_one(question));
      tree = plan_on(problem, question, smaller);
    }
    if (!smaller.is_hopeless &&
        smaller.passes * operations_of(smaller, question.task) <= traits_.operation_limit)
      plan = std::move(smaller);
  }

  SEPSET_NOINLINE plan::BucketTree plan_on(const plan::Reduction& problem, const Question& question,
                                           Plan& plan) const {
    Outputs outputs = outputs_of(question);
    VertexFlags deferred(question.task == Task::marginal_map ? problem.variables.size() : 0);
    for (const Index variable : deferred.empty() ? std::span<const Index>{} : question.targets) {
      if (problem.local[variable] != no_index)
        outputs.maximised += deferred[problem.local[variable]]++ == 0 ? 1U : 0U;
    }
    plan::BucketTree tree =
        outputs.maximised > 0 ? question.order_deferring(*this, problem, deferred) : order(problem);

    // With one result wanted, eliminating towards it leaves no downward pass and nothing to store.
    PlainVector<Index> last;
    for (const Index variable : outputs.marginals.size() == 1 ? outputs.marginals : outputs.joint) {
      if (problem.local[variable] != no_index) last.push_back(problem.local[variable]);
    }
    if (!last.empty() && !tree.is_hopeless()) tree = {problem.structure, tree.order_ending_with(last)};
    compile(problem, tree, outputs, plan);
    // A gradient has two numbers for each entry of each factor, and `sensitivity` takes two gradients.
    for (Index factor = 0; question.task == Task::gradient && factor < structure_.scopes.size(); ++factor) {
      double entries = 4;
      for (const Index variable : structure_.scopes[factor]) entries *= structure_.cardinalities[variable];
      plan.arena_entries += entries;
    }
    // A joint is also copied out.
    if (!question.joint.empty() && !plan.is_hopeless)
      plan.arena_entries += static_cast<double>(plan.program.blocks[plan.program.beliefs[0].tensor].size);
    return tree;
  }

  void measure(const plan::BucketTree& tree, std::span<const Index> variables, Plan& plan) const {
    plan.width = tree.width();
    plan.largest_entries = tree.largest_entries();
    plan.total_entries = tree.total_entries();
    plan.arena_entries = tree.largest_separator_entries();
    plan.is_hopeless = tree.is_hopeless();
    plan.largest_clique.clear();
    if (tree.size() == 0) return;
    const auto list = [&](Index local) {
      if (variables[local] < variables_->size()) plan.largest_clique.push_back(variables[local]);
    };
    list(tree.order()[tree.largest_bucket()]);
    for (const Index local : tree.separator(tree.largest_bucket())) list(local);
  }

  SEPSET_NOINLINE void compile(const plan::Reduction& problem, const plan::BucketTree& tree, Outputs outputs,
                               Plan& plan) const {
    measure(tree, problem.variables, plan);
    if (plan.is_hopeless) return;
    outputs.single_root = !traits_.normalises;
    Compiler{structure_, problem, tree, outputs, plan.program}.run();
    plan.arena_entries = static_cast<double>(plan.program.arena_size);
  }

  std::shared_ptr<const Registry> variables_;
  plan::Structure structure_;
  ErasedOrdering ordering_;
  Traits traits_;
  PlainVector<Index> everything_;
  std::optional<plan::BucketTree> general_tree_;
  PlainVector<Index> general_variables_;
  PlainVector<Index> general_order_;
  std::optional<Plan> general_plan_;
};

}  // namespace sepset::exact
