#pragma once

#include <span>

#include "sepset/infer/exact/executor.hpp"
#include "sepset/infer/gradient.hpp"

namespace sepset::exact {

/// Follows the forward pass: runs the downward one, and reads d log Z / d table out of each table's adjoint.
template <typename Scalar, bool Directed>
struct WriteGradient {
  const plan::Structure& structure;
  std::span<const State> observed;
  Gradient<Scalar, Directed>& gradient;

  template <typename T>
  bool operator()(const Executor<SumProduct, T>& executor, const Program& program) const {
    if (!executor.run(std::span<const Step>{program.steps}.subspan(program.forward_steps))) return false;
    PlainVector<std::size_t> offsets;
    for (const Belief& belief : program.beliefs) {
      const Index factor = program.tables[belief.variable];
      const Slot<T>& table = executor.slots[belief.variable];
      const Slot<T>& adjoint = executor.slots[belief.tensor];
      const std::size_t start = slice(structure.scopes[factor], offsets);
      if constexpr (std::floating_point<T>) {
        using Plain = LogScalar<T>;
        if (table.range.scale == 0 &&
            kernel::fits<Plain>(kernel::product_range(table.range, adjoint.range, 64))) {
          write<Plain>(factor, start, offsets, table, adjoint.data);
          continue;
        }
      }
      write<detail::WideOf<T>>(factor, start, offsets, table, adjoint.data);
    }
    return true;
  }

 private:
  /// `Number` must hold every product of the table and its adjoint.
  template <typename Number, typename T>
  void write(Index factor, std::size_t start, std::span<const std::size_t> offsets, const Slot<T>& table,
             const T* adjoint) const {
    const auto narrowed = [](const Number& number, [[maybe_unused]] std::int64_t scale) {
      if constexpr (detail::is_wide<Number>) {
        return static_cast<LogScalar<Scalar>>(number.narrowed(-static_cast<double>(scale)));
      } else {
        return static_cast<LogScalar<Scalar>>(number);
      }
    };
    // The sum of table times adjoint is the total, in the scales that both have here.
    Number total{};
    for (std::size_t i = 0; i < offsets.size(); ++i)
      total = total + Number(table.data[offsets[i]]) * Number(adjoint[i]);
    const auto [by_potential, by_log] = gradient.entries(factor);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      by_potential[start + offsets[i]] = narrowed(Number(adjoint[i]) / total, table.range.scale);
      by_log[start + offsets[i]] = narrowed(Number(adjoint[i]) * Number(table.data[offsets[i]]) / total, 0);
    }
  }

  /// Returns where the entries that agree with the evidence begin, and lists their offsets from there.
  std::size_t slice(std::span<const Index> scope, PlainVector<std::size_t>& offsets) const {
    offsets.clear();
    offsets.push_back(0);
    std::size_t start = 0;
    std::size_t stride = 1;
    for (std::size_t axis = scope.size(); axis-- > 0; stride *= structure.cardinalities[scope[axis]]) {
      if (scope[axis] < observed.size() && observed[scope[axis]] != unobserved) {
        start += stride * observed[scope[axis]];
        continue;
      }
      const std::size_t known = offsets.size();
      for (std::size_t i = 0; i < known * (structure.cardinalities[scope[axis]] - 1); ++i)
        offsets.push_back(offsets[i] + stride);
    }
    return start;
  }
};

}  // namespace sepset::exact
