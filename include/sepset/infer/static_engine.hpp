#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "sepset/infer/exact/results.hpp"
#include "sepset/infer/exact/unrolled.hpp"
#include "sepset/infer/static_answers.hpp"

// This header alone serves firmware: it builds with -fno-exceptions -fno-rtti, and its queries use no heap.
namespace sepset {

/// What the static engine does when a query's numbers are too far apart for its scalar.
enum class OnLostRange : std::uint8_t {
  redo,    ///< In a type of unlimited range, for which the workspace has room.
  report,  ///< As `Status::out_of_range`, which saves that memory and code.
};

/// What a query on a static model takes, as a constant.
template <StaticModelType Model>
inline constexpr StaticCost static_cost = exact::static_sizes<typename Model::Structure>.cost;

/// Exact inference on a static model, with the order and memory layout computed by the compiler. It owns a copy
/// of the numbers, and all of it runs in `constexpr`.
template <StaticModelType Model, OnLostRange Policy = OnLostRange::redo>
class StaticEngine {
  using Shape = typename Model::Structure;
  static constexpr const exact::StaticProgram<Shape>& program = exact::static_program<Shape>;
  static constexpr exact::ProgramSizes sizes = program.sizes;
  static constexpr std::size_t table_entries = Shape::arrays.first_entries.back();
  static constexpr std::size_t most_states =
      *std::max_element(Shape::Variables::cardinalities.begin(), Shape::Variables::cardinalities.end());

 public:
  using Scalar = typename Model::Scalar;
  using Evidence = StaticEvidence<Model>;
  using Posterior = StaticPosterior<Model>;
  using Explanation = StaticExplanation<Model>;

 private:
  using Wide = detail::WideOf<Scalar>;

  /// The tables, a run of ones, and a one amid zeros.
  template <typename T>
  using Numbers = std::array<T, table_entries + 3 * most_states + 1>;

  template <typename T>
  struct Memory {
    std::array<T, sizes.arena + 1> arena;
    std::array<exact::Slot<T>, sizes.blocks> slots;
  };
  struct WideMemory : Memory<Wide> {
    Numbers<Wide> numbers;
  };

 public:
  /// All the memory that a query uses beyond its answer and a few stack frames; `sizeof` tells how much.
  class Workspace {
    friend StaticEngine;
    Memory<Scalar> narrow_;
    [[no_unique_address]] std::conditional_t<Policy == OnLostRange::redo, WideMemory, std::false_type> wide_;
  };

  constexpr explicit StaticEngine(const Model& model) noexcept {
    for (std::size_t i = 0; i <= 3 * most_states; ++i)
      numbers_[table_entries + i] = i < most_states || i == 2 * most_states ? 1 : 0;
    update(model);
  }

  constexpr void update(const Model& model) noexcept {
    std::array<kernel::Range, sizes.blocks> bounds{};
    for (Index factor = 0; factor < Shape::factor_count; ++factor) {
      const std::span<const Scalar> values = model.table(factor).values();
      const std::span<Scalar> own{numbers_.data() + Shape::arrays.first_entries[factor], values.size()};
      std::copy(values.begin(), values.end(), own.begin());
      ranges_[factor] = {};
      kernel::centre(own, ranges_[factor]);
      bounds[factor] = ranges_[factor];
    }
    // Indicators widen no range, so whether any evidence can lose range is known now.
    always_fits_ = true;
    for (const exact::Step& step : program.steps) {
      bounds[step.out] = kernel::product_range(bounds[step.left], bounds[step.right], step.term_bits);
      always_fits_ = always_fits_ && kernel::fits<Scalar>(bounds[step.out]);
    }
    scale_ = 0;
    for (const kernel::Range& range : ranges_) scale_ += range.scale;
  }

  /// All marginals, and the total.
  [[nodiscard]] constexpr Posterior infer(const Evidence& evidence, Workspace& workspace) const noexcept {
    return solve<SumProduct, Posterior>(evidence, workspace);
  }
  /// The most probable assignment.
  [[nodiscard]] constexpr Explanation mpe(const Evidence& evidence, Workspace& workspace) const noexcept {
    return solve<MaxProduct, Explanation>(evidence, workspace);
  }

  /// With the workspace on the stack.
  [[nodiscard]] constexpr Posterior infer(const Evidence& evidence = {}) const noexcept {
    return solve<SumProduct, Posterior>(evidence);
  }
  [[nodiscard]] constexpr Explanation mpe(const Evidence& evidence = {}) const noexcept {
    return solve<MaxProduct, Explanation>(evidence);
  }

 private:
  template <typename S, typename Answer>
  constexpr Answer solve(const Evidence& evidence, Workspace& workspace) const noexcept {
    Answer answer;
    if (attempt<S>(evidence, workspace.narrow_, answer)) return answer;
    if constexpr (Policy == OnLostRange::redo) redo<S>(evidence, workspace.wide_, answer);
    return answer;
  }

  template <typename S, typename Answer>
  constexpr Answer solve(const Evidence& evidence) const noexcept {
    Answer answer;
    Memory<Scalar> memory;
    if (attempt<S>(evidence, memory, answer)) return answer;
    if constexpr (Policy == OnLostRange::redo) {
      WideMemory wide;
      redo<S>(evidence, wide, answer);
    }
    return answer;
  }

  template <typename S, typename Answer>
  SEPSET_INLINE constexpr bool attempt(const Evidence& evidence, Memory<Scalar>& memory,
                                       Answer& answer) const noexcept {
    return always_fits_ ? run<S, false>(numbers_, evidence, memory, answer)
                        : run<S, true>(numbers_, evidence, memory, answer);
  }

  template <typename S, typename Answer>
  SEPSET_NOINLINE constexpr void redo(const Evidence& evidence, WideMemory& memory,
                                      Answer& answer) const noexcept {
    for (std::size_t i = 0; i < numbers_.size(); ++i) memory.numbers[i] = Wide{numbers_[i]};
    run<S, false, Wide>(memory.numbers, evidence, memory, answer);
  }

  /// Unchecked, it leaves the tables' scales out of the slots and applies their sum at the end.
  template <typename S, bool Checked, typename T, typename Answer>
  SEPSET_NOINLINE constexpr bool run(const Numbers<T>& numbers, const Evidence& evidence, Memory<T>& memory,
                                     Answer& answer) const noexcept {
    const exact::Executor<kernel::Entrywise<S>, T> executor{{program.offsets.data(), program.outer.data()},
                                                            program.blocks.data(),
                                                            memory.arena.data(),
                                                            memory.slots.data()};
    bind<Checked>(numbers, evidence, executor.slots);
    answer.status = Status::out_of_range;
    if (!run_steps<Checked, 0, sizes.forward_steps>(executor)) return false;

    for (const Index root : program.roots) {
      if (!Checked) executor.slots[root].range = {};
    }
    exact::multiply_roots<SumProduct, T>(program.roots, executor.slots, answer.total);
    if (!Checked && scale_ != 0) answer.total = answer.total * Wide::power_of_two(scale_);
    if (answer.total.is_zero()) {
      answer.status = Status::impossible;
      return true;
    }
    if constexpr (std::same_as<Answer, Explanation>) {
      if (Checked && !executor.prepare_traceback(program.traces)) return false;
      exact::trace_back(program.traces, program.trace_axes.data(), executor.slots, answer.states.data(),
                        exact::ChooseBest<S>{});
    } else {
      if (!run_steps<Checked, sizes.forward_steps, sizes.steps>(executor)) return false;
      export_marginals(executor.slots, answer, std::make_index_sequence<sizes.beliefs>{});
    }
    answer.status = Status::ok;
    return true;
  }

  template <bool Checked, typename T>
  SEPSET_INLINE constexpr void bind(const Numbers<T>& numbers, const Evidence& evidence,
                                    exact::Slot<T>* slots) const noexcept {
    const T* const ones = numbers.data() + table_entries;
    const auto set = [&](std::size_t leaf, const T* data, const kernel::Range& range) {
      slots[leaf].data = data;
      if (Checked) slots[leaf].range = range;
    };
    SEPSET_UNROLL
    for (Index factor = 0; factor < Shape::factor_count; ++factor)
      set(factor, numbers.data() + Shape::arrays.first_entries[factor], ranges_[factor]);
    SEPSET_UNROLL
    for (Index variable = 0; variable < Shape::variable_count; ++variable) {
      const State state = evidence.states()[variable];
      set(Shape::factor_count + variable, state == unobserved ? ones : ones + 2 * most_states - state, {});
    }
    set(Shape::factor_count + Shape::variable_count, ones, {});
  }

  template <bool Checked, std::size_t Begin, std::size_t End, typename S, typename T>
  SEPSET_INLINE static constexpr bool run_steps(const exact::Executor<S, T>& executor) noexcept {
    if constexpr (!Checked && std::floating_point<T> && exact::Unrolled<Shape, S, T>::applies) {
      exact::Unrolled<Shape, S, T>{executor.arena, executor.slots}.template run<Begin, End>();
      return true;
    } else {
      return executor.template run<Checked>(
          std::span<const exact::Step>{program.steps}.subspan(Begin, End - Begin));
    }
  }

  template <typename T, std::size_t... Beliefs>
  SEPSET_INLINE static constexpr void export_marginals(const exact::Slot<T>* slots, Posterior& answer,
                                                       std::index_sequence<Beliefs...> /*beliefs*/) noexcept {
    constexpr const auto& cardinalities = Shape::Variables::cardinalities;
    for (Index variable = 0; sizes.beliefs < Shape::variable_count && variable < Shape::variable_count;
         ++variable) {
      if (cardinalities[variable] == 1) answer.values[Shape::arrays.first_states[variable]] = 1;
    }
    (exact::export_belief<SumProduct, T, (most_states > 256)>(
         {slots[program.beliefs[Beliefs].tensor].data, cardinalities[program.beliefs[Beliefs].variable]},
         answer.values.data() + Shape::arrays.first_states[program.beliefs[Beliefs].variable]),
     ...);
  }

  Numbers<Scalar> numbers_{};
  std::array<kernel::Range, Shape::factor_count> ranges_{};
  std::int64_t scale_ = 0;
  bool always_fits_ = false;
};

/// `marginal<Rain>(lawn, is<Wet>(true))`. For many queries, keep a `StaticEngine`.
template <VariableTag V, StaticModelType Model, VariableTag... Observed>
[[nodiscard]] constexpr StaticMarginal<V, typename Model::Scalar> marginal(const Model& model,
                                                                           Finding<Observed>... findings) {
  return StaticEngine<Model>{model}.infer({findings...}).template marginal<V>();
}

}  // namespace sepset
