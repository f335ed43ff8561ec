#pragma once

#include <algorithm>
#include <span>

#include "sepset/core/matrix.hpp"
#include "sepset/kernel/dense/cholesky.hpp"
#include "sepset/kernel/dense/givens.hpp"

#include <Eigen/Cholesky>

// The two ways to hold a Gaussian function of a front's coordinates x, as the upper half of a square matrix
// over z = (x, -1). Either eliminates its pivots to rows [R S d], which say R x_pivots + S x_others = d + unit
// noise.
namespace sepset::gaussian {

struct FrontView {
  double* values;
  std::size_t side;
  std::size_t pivots;

  [[nodiscard]] double* row(std::size_t position) const noexcept { return values + position * side; }
};

/// exp(-|R z|^2 / 2). No number is ever squared, so variances may differ by 1e16 and more. On the way down, a
/// covariance is held as K with K'K equal to it.
template <typename = void>
struct SquareRootForm {
  /// Past this, the inverse of a matrix with a unit diagonal is rounding error.
  static constexpr double largest_inverse = 1e26;

  static void add_row(const FrontView& front, double* row) noexcept {
    kernel::absorb_row(front.values, front.side, row);
  }

  /// A child's matrix, whose columns go to these rising positions.
  static void add_message(const FrontView& front, const double* message, std::span<const Index> positions,
                          double* scratch) noexcept {
    for (std::size_t i = 0; i < positions.size(); ++i, message += positions.size()) {
      if (message[i] == 0) continue;
      std::fill(scratch + positions[i], scratch + front.side, 0.0);
      for (std::size_t j = i; j < positions.size(); ++j) scratch[positions[j]] = message[j];
      kernel::absorb_row(front.values, front.side, scratch, positions[i]);
    }
  }

  /// Returns the first pivot that is not positive, or else their number.
  static std::size_t eliminate(const FrontView& front) noexcept {
    std::size_t pivot = 0;
    while (pivot < front.pivots && front.row(pivot)[pivot] > 0) ++pivot;
    return pivot;
  }
  /// Twice the energy that the last corner stands for.
  static double misfit(double corner) noexcept { return corner * corner; }

  /// The members' covariance, from that of the separator and the pivots' rows.
  static void extend(const FrontView& front, const double* message, const double* rows) noexcept {
    const std::size_t others = front.side - front.pivots;
    for (std::size_t source = 0; source < front.side; ++source) {
      double* const effect = front.row(source);
      std::fill_n(effect, front.side, 0.0);
      if (source < front.pivots) {
        effect[source] = 1;
        kernel::back_substitute(rows, front.side + 1, source + 1, source + 1, effect);
      } else {
        std::copy_n(message + (source - front.pivots) * others, others, effect + front.pivots);
        kernel::back_substitute(rows, front.side + 1, front.pivots, front.side, effect);
      }
    }
  }

  static void restrict_to(const FrontView& front, std::span<const Index> positions, double* message,
                          double* scratch) noexcept {
    std::fill_n(message, positions.size() * positions.size(), 0.0);
    for (std::size_t source = front.side; source-- > 0;) {
      for (std::size_t i = 0; i < positions.size(); ++i) scratch[i] = front.row(source)[positions[i]];
      kernel::absorb_row(message, positions.size(), scratch);
    }
  }

  static double covariance(const FrontView& front, std::size_t a, std::size_t b) noexcept {
    double sum = 0;
    for (std::size_t source = 0; source < front.side; ++source)
      sum += front.row(source)[a] * front.row(source)[b];
    return sum;
  }
};

/// exp(-z'Mz / 2), for fields that are given by their precision, whose parts have no square roots. On the way
/// down it holds covariances themselves.
template <typename T = double>
struct InformationForm {
  static constexpr double largest_inverse = 1e14;

  static void add_row(const FrontView& front, const double* row) noexcept {
    for (std::size_t i = 0; i < front.side; ++i) {
      for (std::size_t j = i; row[i] != 0 && j < front.side; ++j) front.row(i)[j] += row[i] * row[j];
    }
  }

  static void add_message(const FrontView& front, const double* message, std::span<const Index> positions,
                          double* /*scratch*/) noexcept {
    for (std::size_t i = 0; i < positions.size(); ++i, message += positions.size()) {
      double* const row = front.row(positions[i]);
      for (std::size_t j = i; j < positions.size(); ++j) row[positions[j]] += message[j];
    }
  }

  static std::size_t eliminate(const FrontView& front) {
    if (front.side < 24 || front.pivots < 3) return kernel::cholesky(front.values, front.side, front.pivots, 0);
    // To Eigen, which stores by columns, the upper half is the lower.
    const std::size_t others = front.side - front.pivots;
    Block corner = block(front.values, front.pivots, front.pivots, front.side);
    const Eigen::Index failed = Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(corner);
    if (failed >= 0) return static_cast<std::size_t>(failed);
    Block below = block(front.values + front.pivots, others, front.pivots, front.side);
    corner.transpose().template triangularView<Eigen::Upper>().template solveInPlace<Eigen::OnTheRight>(below);
    block(front.row(front.pivots) + front.pivots, others, others, front.side)
        .template selfadjointView<Eigen::Lower>()
        .rankUpdate(below, -1);
    return front.pivots;
  }
  static double misfit(double corner) noexcept { return corner; }

  static void extend(const FrontView& front, const double* message, const double* rows) {
    const std::size_t pivots = front.pivots;
    const std::size_t others = front.side - pivots;
    // What each pivot's noise, and each member of the separator, does to the pivots.
    PlainVector<double> effects(pivots * front.side);
    for (std::size_t pivot = 0; pivot < pivots; ++pivot) {
      effects[pivot * (pivots + 1)] = 1;
      for (std::size_t i = pivots; i < front.side; ++i)
        effects[i * pivots + pivot] = -rows[pivot * (front.side + 1) + i];
    }
    block(const_cast<double*>(rows), pivots, pivots, front.side + 1)
        .transpose()
        .template triangularView<Eigen::Upper>()
        .solveInPlace(block(effects.data(), pivots, front.side, pivots));
    for (std::size_t i = 0; i < others; ++i)
      std::copy_n(message + i * others, others, front.row(pivots + i) + pivots);
    const Block own = block(effects.data(), pivots, pivots, pivots);
    const Block passed = block(effects.data() + pivots * pivots, pivots, others, pivots);
    Block corner = block(front.values, pivots, pivots, front.side);
    Block cross = block(front.row(pivots), pivots, others, front.side);
    // Eigen gives these kinds of product no threads, whose number could change their rounding.
    corner.setZero();
    corner.template selfadjointView<Eigen::Upper>().rankUpdate(own, 1);
    if (others == 0) return;
    cross.noalias() =
        passed *
        block(front.row(pivots) + pivots, others, others, front.side).template selfadjointView<Eigen::Upper>();
    corner.template triangularView<Eigen::Upper>() += cross * passed.transpose();
  }

  static void restrict_to(const FrontView& front, std::span<const Index> positions, double* message,
                          double* /*scratch*/) noexcept {
    for (const Index a : positions) {
      for (const Index b : positions) *message++ = covariance(front, a, b);
    }
  }

  static double covariance(const FrontView& front, std::size_t a, std::size_t b) noexcept {
    return front.row(std::max(a, b))[std::min(a, b)];
  }

 private:
  using Block = Eigen::Map<RealMatrix<T>, 0, Eigen::OuterStride<>>;

  static Block block(double* first, std::size_t rows, std::size_t columns, std::size_t stride) noexcept {
    return {first, static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(columns),
            Eigen::OuterStride<>{static_cast<Eigen::Index>(stride)}};
  }
};

}  // namespace sepset::gaussian
