#pragma once

#include <algorithm>
#include <optional>
#include <sstream>

#include "sepset/core/parallel.hpp"
#include "sepset/infer/exact/pack_solver.hpp"
#include "sepset/infer/exact/planner.hpp"

namespace sepset::exact {

/// Answers the rows of a data set. It samples what single queries would cost, and takes packs of cases where
/// those are cheaper. Memory beyond the result does not grow with the rows.
template <typename Engine>
class Batch {
  using T = typename Engine::Scalar;
  using Workspace = typename Engine::Workspace;

 public:
  /// `engine` is set to use `threads`.
  Batch(Engine engine, const Planner& planner, const Snapshot<SumProduct, T>& snapshot, const Dataset& cases,
        std::size_t memory_limit, unsigned threads)
      : engine_(std::move(engine)),
        planner_(planner),
        snapshot_(snapshot),
        cases_(cases),
        memory_limit_(static_cast<double>(memory_limit)),
        threads_(threads) {
    if (!engine_.variables().agrees_with(cases.variables()))
      detail::fail<InvalidArgument>({"the data set is for another model"});
  }

  template <bool Directed>
  [[nodiscard]] BatchPosterior<T, Directed> marginals(std::span<const Index> targets, const Query& query) {
    BatchPosterior<T, Directed> batch{engine_.shared_variables(), targets, cases_.size()};
    run<SumProduct>(
        {Task::marginals, targets},
        [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
          batch.store(row, engine_.infer(evidence, workspace, query));
        },
        [&](auto& packs) { return packs.write_marginals(batch); });
    return batch;
  }

  [[nodiscard]] CaseLogs<T> log_partitions() {
    CaseLogs<T> logs(cases_.size());
    run<SumProduct>(
        {Task::partition},
        [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
          logs[row] = engine_.log_partition(evidence, workspace);
        },
        [&](auto& packs) { return packs.write_logs(logs), true; });
    return logs;
  }

  /// The batch must have one thread.
  template <typename Gradient>
  void add_gradients(Gradient& sum) {
    run<SumProduct>(
        {.task = Task::gradient, .may_condition = false},
        [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
          if (cases_.weight(row) == 0) return;
          try {
            sum.add(engine_.log_partition_gradient(evidence, workspace), cases_.weight(row));
          } catch (const ImpossibleEvidence&) {
            std::ostringstream cells;
            cells << evidence;
            detail::fail<ImpossibleEvidence>({"the model gives probability zero to the case ", cells.str()});
          }
        },
        [&](auto& packs) { return packs.add_gradients(sum); });
  }

  [[nodiscard]] Imputation<T> explanations() {
    Imputation<T> result{Dataset{engine_, cases_.size()}, CaseLogs<T>(cases_.size())};
    for (Index variable = 0; variable < std::min(cases_.variables().size(), engine_.variables().size());
         ++variable) {
      result.cases.edit_column(variable) = cases_.column(variable);
    }
    if (!cases_.id_column().empty()) result.cases.set_ids(cases_.id_column(), cases_.ids());
    run<MaxProduct>(
        {Task::mpe},
        [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
          const auto& best = engine_.mpe(evidence, workspace);
          result.log_values[row] = best.log_value();
          if (!best.is_impossible()) result.cases.store(row, best.assignment().states());
        },
        [&](auto& packs) { return packs.write_explanations(result); });
    return result;
  }

 private:
  /// Rough nanoseconds and bytes for one row.
  struct Estimate {
    double time = 0;
    double bytes = 0;
  };

  static constexpr std::size_t pack_bytes = 64;
  static constexpr std::size_t pack_size = std::max<std::size_t>(pack_bytes / sizeof(T), 1);
  /// After two packs lose range, the rest of their group runs singly. Groups are fixed, so threads change no
  /// bits.
  static constexpr std::size_t group_size = 16 * pack_size;
  static constexpr double step_time = 10;

  template <typename Pass, typename Single, typename Packed>
  void run(const Question& question, const Single& single, [[maybe_unused]] const Packed& packed) {
    const auto run_singly = [&](std::size_t begin, std::size_t end, Evidence& evidence, Workspace& workspace) {
      for (std::size_t row = begin; row < end; ++row) {
        cases_.load(row, evidence);
        try {
          single(row, evidence, workspace);
        } catch (const OverBudget& error) {
          if (cases_.size() == 1) throw;
          throw OverBudget(detail::text({"at row index ", row, " of the batch, ", error.what()}),
                           error.bytes());
        }
      }
    };
    const Estimate singly = estimate_single(question);
    if constexpr (kernel::Vectorised<SumProduct, T>) {
      if (Plan plan; plan_packs(question, singly.time, plan)) {
        const auto run_groups = [&](std::size_t begin, std::size_t end) {
          PackSolver<Pass, kernel::CasePack<T>> packs{plan.program, snapshot_, cases_};
          Evidence evidence{cases_};
          Workspace workspace;
          int failures = 0;
          for (std::size_t first = begin * group_size; first < std::min(end * group_size, cases_.size());
               first += pack_size) {
            const std::size_t count = std::min(pack_size, cases_.size() - first);
            if (first % group_size == 0) failures = 0;
            if (failures < 2 && packs.forward(first, count) && packed(packs)) continue;
            ++failures;
            run_singly(first, first + count, evidence, workspace);
          }
        };
        return parallel_for((cases_.size() + group_size - 1) / group_size,
                            threads_within(packed_bytes(plan) + singly.bytes), run_groups);
      }
    }
    parallel_for(cases_.size(), threads_within(singly.bytes), [&](std::size_t begin, std::size_t end) {
      Evidence evidence{cases_};
      Workspace workspace;
      run_singly(begin, end, evidence, workspace);
    });
  }

  /// As many as fit side by side. Rows that must take turns share the threads within each step instead.
  [[nodiscard]] unsigned threads_within(double bytes_each) const noexcept {
    return static_cast<unsigned>(
        std::clamp<double>(memory_limit_ / (bytes_each + 1), 1, thread_count(threads_)));
  }

  [[nodiscard]] double packed_bytes(const Plan& plan) const noexcept {
    return (plan.arena_entries + static_cast<double>(snapshot_.layout().size)) * pack_bytes;
  }

  [[nodiscard]] static double time_of(const Program& program, Task task, double per_operation) noexcept {
    const bool all = task == Task::marginals || task == Task::gradient;
    return per_operation * (all ? program.operations : program.forward_operations) +
           step_time * static_cast<double>(all ? program.steps.size() : program.forward_steps);
  }

  /// From a few rows spread over the data. Too few rows do not repay the planning.
  [[nodiscard]] Estimate estimate_single(const Question& question) const {
    const std::size_t samples = cases_.size() < 24 ? 1 : 3;
    Estimate estimate;
    if (cases_.size() < 4 || cases_.variables().size() != engine_.variables().size()) return {0, memory_limit_};
    PlanCache cache;
    const auto is_same_role = [](State a, State b) { return (a == unobserved) == (b == unobserved); };
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const std::size_t row = cases_.size() / samples * sample;
      const Evidence evidence = cases_[row];
      const Plan& plan = planner_.plan(question, evidence, cache);
      const bool repeats = std::equal(evidence.states().begin(), evidence.states().end(),
                                      cases_[row + 1].states().begin(), is_same_role);
      estimate.time +=
          (time_of(plan.program, question.task, 0.25) +
           (planner_.is_general(plan) || repeats ? 0 : planner_.planning_time()) +
           (question.task == Task::gradient ? 10 * static_cast<double>(snapshot_.layout().size) : 0)) /
          static_cast<double>(samples);
      estimate.bytes = std::max(estimate.bytes, plan.arena_entries * sizeof(T));
    }
    return estimate;
  }

  /// Says whether packs are cheaper than single queries that take `single_time` each.
  bool plan_packs(const Question& question, double single_time, Plan& plan) const {
    const auto rows = static_cast<double>(cases_.size());
    if (single_time * rows < 4 * planner_.planning_time()) return false;
    VertexFlags observed(cases_.variables().size());
    for (Index variable = 0; variable < observed.size(); ++variable) {
      for (std::size_t row = 0; row < cases_.size() && observed[variable] == 0; ++row)
        observed[variable] = cases_.column(variable)[row] != unobserved ? 1 : 0;
    }
    if (!planner_.plan_for_packs(question, std::move(observed), std::min(2e6, single_time * pack_size), plan))
      return false;
    const double bytes = packed_bytes(plan);
    const double per_operation = bytes < 1e6 ? 0.5 : bytes < 16e6 ? 0.9 : 2;  // By the cache that holds it.
    const double time = time_of(plan.program, question.task, per_operation) / pack_size + bytes / 4 / rows;
    return time < single_time && !plan.program.has_long_sum && 2 * bytes < memory_limit_;
  }

  Engine engine_;
  const Planner& planner_;
  const Snapshot<SumProduct, T>& snapshot_;
  const Dataset& cases_;
  double memory_limit_;
  unsigned threads_;
};

}  // namespace sepset::exact
