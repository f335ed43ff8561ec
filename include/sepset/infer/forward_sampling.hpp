#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/core/random.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/factor/lambda.hpp"
#include "sepset/factor/table.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/infer/query.hpp"
#include "sepset/model/concepts.hpp"

namespace sepset {

/// Draws cases from a Bayesian network, a column at a time over blocks of rows. It owns a copy of the numbers.
class ForwardSampler {
 public:
  template <DirectedModel Model>
  requires std::floating_point<typename Model::Scalar>
  explicit ForwardSampler(const Model& net)
      : variables_(net.shared_variables()), thresholds_(variables_->size()) {
    net.for_each_factor([&]<Factor F>(std::span<const Index> family, const F& function, Index /*function_id*/) {
      parents_.append(family.first(family.size() - 1));

      std::vector<Index> extents = Scope{*variables_, family}.extents();
      if constexpr (!DenseFactor<F>) {
        if (entry_count(extents) > largest_table) {
          wide_.resize(variables_->size());
          wide_[family.back()].emplace(
              [function](std::span<const State> states) { return potential_of(function, states); });
          return;
        }
      }
      const Table<double> table = to_table<double>(function, std::move(extents)).as(Entries::potentials);
      thresholds_[family.back()] = thresholds_of(table);
    });
    order_ = detail::order_along(parents_.size(), [&](Index variable) { return parents_[variable]; });
    std::reverse(order_.begin(), order_.end());
  }

  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }

  /// `count` independent cases, with every variable observed.
  [[nodiscard]] Dataset sample(std::size_t count, const SampleOptions& options = {}) const {
    Dataset cases{*this, count};
    parallel_for((count + block - 1) / block, options.threads, [&](std::size_t first, std::size_t last) {
      for (std::size_t begin = first * block; begin < last * block; begin += block) {
        const std::size_t rows = std::min(block, count - begin);
        for (const Index variable : order_) {
          const RandomStream stream =
              RandomStream{options.seed}.substream(variable).skipping(options.first_row + begin);
          !wide_.empty() && wide_[variable] ? draw_wide(variable, cases, begin, rows, stream)
                                            : draw(variable, cases, begin, rows, stream);
        }
      }
    });
    return cases;
  }

 private:
  static constexpr std::size_t block = 512;
  static constexpr std::size_t run = 64;
  static constexpr std::size_t largest_table = 1U << 16U;

  /// For each row, its cumulative sums but the last, out of 2^63. A state of probability zero gets no width.
  static PlainVector<std::uint64_t> thresholds_of(const Table<double>& table) {
    const std::size_t states = table.extents().back();
    PlainVector<std::uint64_t> thresholds;
    thresholds.reserve(table.size() - table.size() / states);
    for (std::size_t first = 0; first < table.size(); first += states) {
      const std::span<const double> row = table.values().subspan(first, states);
      double total = 0;
      for (const double probability : row) total += probability;
      double sum = 0;
      for (const double probability : row.first(states - 1)) {
        sum += probability;
        thresholds.push_back(static_cast<std::uint64_t>(sum / total * 0x1p63));
      }
    }
    return thresholds;
  }

  /// Evaluates the row that each case needs.
  void draw_wide(Index variable, Dataset& cases, std::size_t begin, std::size_t count,
                 RandomStream stream) const {
    PlainVector<State> states;
    for (std::size_t row = begin; row < begin + count; ++row) {
      states.clear();
      for (const Index parent : parents_[variable]) states.push_back(cases.column(parent)[row]);
      states.push_back(0);
      double rest = stream.uniform();
      for (State& state = states.back(); rest >= 0 && state < variables_->cardinalities()[variable]; ++state) {
        const double probability = (*wide_[variable])(states);
        if (probability > 0) cases.edit_column(variable).set(row, state);
        rest -= probability;
      }
    }
  }

  void draw(Index variable, Dataset& cases, std::size_t begin, std::size_t count, RandomStream stream) const {
    std::array<std::size_t, block> rows;
    std::fill_n(rows.begin(), count, 0);
    for (const Index parent : parents_[variable]) {
      const std::size_t states = variables_->cardinalities()[parent];
      cases.column(parent).visit([&](auto cells) {
        for (std::size_t i = 0; i < count; ++i) rows[i] = rows[i] * states + cells[begin + i];
      });
    }
    const std::uint64_t* const thresholds = thresholds_[variable].data();
    const std::size_t cuts = variables_->cardinalities()[variable] - 1;
    cases.edit_column(variable).edit([&](auto cells) {
      const auto out = cells.subspan(begin, count);
      switch (cuts) {
        case 1: return choose<1>(thresholds, cuts, rows.data(), stream, out);
        case 2: return choose<2>(thresholds, cuts, rows.data(), stream, out);
        case 3: return choose<3>(thresholds, cuts, rows.data(), stream, out);
        default: return choose<dynamic>(thresholds, cuts, rows.data(), stream, out);
      }
    });
  }

  /// A state is the number of thresholds at or below the draw.
  template <std::size_t Cuts, typename Cell>
  SEPSET_NOINLINE static void choose(const std::uint64_t* thresholds, std::size_t cuts, const std::size_t* rows,
                                     RandomStream stream, std::span<Cell> out) {
    if constexpr (Cuts != dynamic) cuts = Cuts;
    std::array<std::uint64_t, block> draws;  // In loops of a fixed length, which vectorise.
    for (std::size_t first = 0; first < out.size(); first += run) {
      for (std::size_t i = 0; i < run; ++i) draws[first + i] = stream() >> 1U;
    }
    for (std::size_t i = 0; i < out.size(); ++i) {
      const std::uint64_t draw = draws[i];
      const std::uint64_t* const row = thresholds + rows[i] * cuts;
      std::size_t state = 0;
      if (cuts > 16) {
        state = static_cast<std::size_t>(std::upper_bound(row, row + cuts, draw) - row);
      } else {
        for (std::size_t cut = 0; cut < cuts; ++cut) state += row[cut] <= draw ? 1U : 0U;
      }
      out[i] = static_cast<Cell>(state);
    }
  }

  std::shared_ptr<const Registry> variables_;
  IndexLists parents_;
  std::vector<PlainVector<std::uint64_t>> thresholds_;
  std::vector<std::optional<Lambda<>>> wide_;  // Conditionals too wide for thresholds; empty if there are none.
  std::vector<Index> order_;
};

/// `count` independent cases from a Bayesian network, with every variable observed.
template <DirectedModel Model>
[[nodiscard]] Dataset sample(const Model& net, std::size_t count, const SampleOptions& options = {}) {
  return ForwardSampler{net}.sample(count, options);
}

}  // namespace sepset
