#pragma once

#include "sepset/core/eigen.hpp"
#include "sepset/core/scalar.hpp"

namespace sepset {

/// The matrices that the library stores and returns. They convert to and from Eigen's usual ones, but their
/// alignment and allocator do not depend on `-march`, so they can pass between translation units.
template <ScalarType T = double, int Rows = Eigen::Dynamic, int Columns = Eigen::Dynamic>
using RealMatrix =
    Eigen::Matrix<T, Rows, Columns,
                  Eigen::DontAlign | (Rows == 1 && Columns != 1 ? Eigen::RowMajor : Eigen::ColMajor)>;

/// A column of real numbers.
template <ScalarType T = double, int Size = Eigen::Dynamic>
using RealVector = RealMatrix<T, Size, 1>;

namespace detail {

template <typename M>
concept EigenDense =
    std::same_as<typename M::StorageKind, Eigen::Dense> && std::same_as<typename M::Scalar, double>;
template <typename M>
concept EigenSparse = !std::same_as<typename M::StorageKind, Eigen::Dense> && requires(const M& matrix) {
  { matrix.valuePtr() } -> std::same_as<const double*>;
};

}  // namespace detail

/// log(2 pi)
inline constexpr double log_two_pi = 1.8378770664093454836;

}  // namespace sepset
