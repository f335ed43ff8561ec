#pragma once

#include <algorithm>
#include <cmath>

#include "sepset/data/dataset.hpp"
#include "sepset/kernel/dense/product.hpp"

namespace sepset::learning {

template <std::same_as<double> T>
struct SampleMoments {
  RealVector<T> mean;
  RealMatrix<T> covariance;  ///< Divided by the total weight.
};

/// Of a column for each case. The mean is taken off first, and a constant's variance is exactly zero.
template <std::same_as<double> T, std::invocable<Eigen::Index> Weight>
[[nodiscard]] SampleMoments<T> moments_of(RealMatrix<T> cases, const Weight& weight) {
  using Loops = kernel::DenseLoops<T>;
  const Eigen::Index size = cases.rows();
  T total = 0;
  RealVector<T> mean = RealVector<T>::Zero(size);
  for (Eigen::Index k = 0; k < cases.cols(); ++k) {
    if (weight(k) == 0) continue;
    total += weight(k);
    const T share = weight(k) / total;
    for (Eigen::Index i = 0; i < size; ++i) mean(i) += share * (cases(i, k) - mean(i));
  }
  if (!(total > 0)) detail::fail<InvalidArgument>({"a covariance cannot be learned from no rows"});
  for (Eigen::Index k = 0; k < cases.cols(); ++k) {
    const T scale = std::sqrt(weight(k) / total);
    for (Eigen::Index i = 0; i < size; ++i) cases(i, k) = (cases(i, k) - mean(i)) * scale;
  }
  // The lower triangle, in tiles whose operands stay in the cache.
  constexpr Eigen::Index tile = 64;
  RealMatrix<T> covariance = RealMatrix<T>::Zero(size, size);
  RealVector<T> part(size * tile);
  for (Eigen::Index k = 0; k < cases.cols(); k += tile) {
    for (Eigen::Index j = 0; j < size; j += tile) {
      const Eigen::Index rows = size - j;
      const Eigen::Index columns = std::min(tile, rows);
      dense::multiply<Eigen::Dynamic, T>({{part.data(), 1, rows},
                                          {&cases(j, k), 1, size},
                                          {&cases(j, k), size, 1},
                                          rows,
                                          std::min(tile, cases.cols() - k),
                                          columns});
      for (Eigen::Index c = 0; c < columns; ++c)
        Loops::add_scaled(&covariance(j, j + c), &part(c * rows), 1, rows);
    }
  }
  for (Eigen::Index j = 0; j < size; ++j) {
    for (Eigen::Index i = 0; i < j; ++i) covariance(i, j) = covariance(j, i);
  }
  return {std::move(mean), std::move(covariance)};
}

/// Throws `InvalidArgument` for a discrete column, a missing cell or a shard.
template <std::same_as<double> T>
[[nodiscard]] SampleMoments<T> moments_of(const Dataset& data) {
  if (data.is_sharded())
    detail::fail<InvalidArgument>({"a sharded data set's covariance is not computed here"});
  RealMatrix<T> cases(data.variables().coordinate_count(), static_cast<Eigen::Index>(data.size()));
  for (const Variable<>& variable : data.variables()) {
    if (!variable.is_real())
      detail::fail<InvalidArgument>({"column '", variable.name(), "' is discrete, not real"});
    const double* number = data.numbers(variable).data();
    for (Eigen::Index row = 0; row < cases.cols(); ++row) {
      for (Index i = 0; i < variable.dimension(); ++i, ++number) {
        if (std::isnan(*number))
          detail::fail<InvalidArgument>(
              {"column '", variable.name(), "' has a missing cell at row index ", row});
        cases(data.variables().first_coordinate(variable.index()) + i, row) = *number;
      }
    }
  }
  return moments_of<T>(std::move(cases),
                       [&](Eigen::Index row) { return data.weight(static_cast<std::size_t>(row)); });
}

}  // namespace sepset::learning
