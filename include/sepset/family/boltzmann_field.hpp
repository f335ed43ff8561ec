#pragma once

#include <vector>

#include "sepset/family/boltzmann_machine.hpp"
#include "sepset/learn/log_linear.hpp"
#include "sepset/model/markov_random_field.hpp"

// A Boltzmann machine as a Markov random field, which every engine and the log-linear learners take.
namespace sepset {

namespace boltzmann {

/// Calls `visit(row, column, unit)` for each pair's weight; it joins `unit` to `column`.
template <BinaryMachine Machine, typename Visit>
void for_each_pair(const Machine& machine, const Visit& visit) {
  const auto first = static_cast<Index>(machine.size() - machine.weights().rows());
  for (Index column = 0; column < machine.weights().cols(); ++column) {
    for (Index unit = std::max(first, column + 1); unit < machine.size(); ++unit)
      visit(unit - first, column, unit);
  }
}

template <BinaryMachine Machine>
auto field_of(const Machine& machine, bool keeps_zeros) {
  std::conditional_t<BinaryMachine<Machine>, MarkovRandomField<>, Machine> field;
  const auto visible = static_cast<Index>(machine.visible_count());
  for (Index unit = 0; unit < machine.size(); ++unit) {
    const Variable<> variable =
        field.add_variable(unit < visible ? detail::text({"v", unit}) : detail::text({"h", unit - visible}), 2);
    field.add_factor({variable}, std::vector<double>{0, -machine.biases()(unit)}, Entries::energies);
  }
  for_each_pair(machine, [&](Index row, Index column, Index unit) {
    if (const double weight = machine.weights()(row, column); weight != 0 || keeps_zeros)
      field.add_factor({field.variables()[column], field.variables()[unit]},
                       std::vector<double>{0, 0, 0, -weight}, Entries::energies);
  });
  return field;
}

template <typename Field, typename Matrix>
Dataset cases_of(const Field& field, const Matrix& rows, Eigen::Index visible) {
  const Matrix columns = columns_of(rows, visible, true);
  Dataset cases{field, static_cast<std::size_t>(rows.rows())};
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index unit = 0; unit < visible; ++unit)
      cases.edit_column(unit).set(row, columns(unit, row) > 0 ? 1 : 0);
  }
  return cases;
}

}  // namespace boltzmann

/// Its variables are `v0`, `v1`, ... and then `h0`, `h1`, ..., with the states 0 and 1. Zero weights get no
/// factor.
template <BinaryMachine Machine>
[[nodiscard]] auto to_markov_random_field(const Machine& machine) {
  return boltzmann::field_of(machine, false);
}

/// The sum of log P(row), exactly, by the junction tree. Its cost is exponential in the units or, for a
/// restricted machine, in the smaller layer. Throws `OverBudget`, or `InvalidArgument` unless the rows are
/// binary.
template <BinaryMachine Machine>
[[nodiscard]] double log_likelihood(const Machine& machine, const typename Machine::Matrix& rows) {
  const auto field = to_markov_random_field(machine);
  const Dataset cases = boltzmann::cases_of(field, rows, machine.visible_count());
  const JunctionTree engine{field};
  auto workspace = engine.make_workspace();
  const double log_partition = engine.log_partition({}, workspace);
  double sum = 0;
  for (std::size_t row = 0; row < cases.size(); ++row)
    sum += engine.log_partition(cases[row], workspace) - log_partition;
  return sum;
}

/// The machine fitted to binary rows as a log-linear model. With hidden units the method must be
/// `ExactLikelihood`. The penalties are on the entries of the field's tables.
template <BinaryMachine Machine, LogLinearMethod Method>
[[nodiscard]] Machine fit(Machine machine, const typename Machine::Matrix& rows, const Method& method,
                          const LogLinearOptions& options = {}) {
  using T = typename Machine::Scalar;
  const auto start = boltzmann::field_of(machine, true);
  const auto field = fit(start, boltzmann::cases_of(start, rows, machine.visible_count()), method, options);
  T* const biases = machine.unchecked_biases();
  std::fill_n(biases, machine.size(), 0);
  const Eigen::Index height = machine.weights().rows();
  field.for_each_factor([&](std::span<const Index> scope, const Table<>& table, Index /*id*/) {
    const Table<> energies = table.as(Entries::energies);
    const std::span<const double> e = energies.values();
    biases[scope.back()] += static_cast<T>(e[0] - e[1]);
    if (scope.size() == 1) return;
    biases[scope[0]] += static_cast<T>(e[0] - e[2]);
    const auto weight = static_cast<T>(e[1] + e[2] - e[0] - e[3]);
    machine.unchecked_weights()[scope[1] - (machine.size() - height) + scope[0] * height] = weight;
    if (height == machine.size()) machine.unchecked_weights()[scope[0] + scope[1] * height] = weight;
  });
  dense::require_finite<InvalidArgument>(machine.biases(), "for these rows, the vector of biases");
  return machine;
}

}  // namespace sepset
