#pragma once

#include <string>
#include <vector>

#include "sepset/core/matrix.hpp"
#include "sepset/data/dataset.hpp"

namespace sepset {

/// The named columns, or all, with a row for each case and NaN where a cell is missing. Labels count as the
/// numbers that they spell. Throws `InvalidArgument` for any other label, and for weights, which a matrix would
/// lose.
template <std::floating_point T = double>
[[nodiscard]] RealMatrix<T> to_matrix(const Dataset& data, std::vector<std::string> names = {}) {
  if (data.is_weighted()) detail::fail<InvalidArgument>({"a matrix cannot hold the rows' weights"});
  for (Index variable = names.empty() ? 0 : no_index; variable < data.variables().size(); ++variable)
    names.push_back(data.variables()[variable].name());
  Registry reals;
  std::vector<Index> columns;
  for (const std::string& name : names) {
    columns.push_back(data.variables().at(name).index());
    reals.add_real(name, std::max<Index>(data.variables()[columns.back()].dimension(), 1));
  }
  const Dataset numbers =
      data.select_columns(columns).matched_to(Dataset{detail::make_shared<const Registry>(reals), {}, 0});
  RealMatrix<T> matrix(static_cast<Eigen::Index>(data.size()), reals.coordinate_count());
  for (const Variable<>& variable : reals) {
    const double* value = numbers.column(variable.index()).numbers().data();
    for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
      for (Index i = 0; i < variable.dimension(); ++i)
        matrix(row, reals.first_coordinate(variable.index()) + i) = static_cast<T>(*value++);
    }
  }
  return matrix;
}

}  // namespace sepset
