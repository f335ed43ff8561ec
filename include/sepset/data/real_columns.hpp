#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/core/parallel.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/kernel/pack.hpp"

namespace sepset {

/// What every regression on a data set shares: each real coordinate's mean and scale and, on request, the
/// scatter matrix of all. It refers to the data set.
template <std::same_as<void> = void>
class RealColumns {
 public:
  /// A view of one coordinate's numbers, and their summary.
  struct Coordinate {
    const double* values;
    std::size_t stride;
    double mean = 0;
    /// A smaller variance is rounding, so no estimate goes below this.
    double least_variance = 0;
    bool has_gaps = false;

    [[nodiscard]] double operator[](std::size_t row) const noexcept { return values[row * stride]; }
  };

  /// Throws `InvalidArgument` for real columns in shards.
  explicit RealColumns(const Dataset& data) : data_(data) {
    if (data.variables().has_reals() && data.is_sharded())
      detail::fail<InvalidArgument>({"a data set with real columns cannot be learned from in shards"});
    for (const Variable<>& variable : data.variables()) {
      for (Index i = 0; i < variable.dimension(); ++i)
        coordinates_.push_back(
            summarised({data.size() == 0 ? nullptr : data.column(variable.index()).numbers().data() + i,
                        variable.dimension()}));
    }
  }

  /// What it refers to.
  [[nodiscard]] const Dataset& data() const noexcept { return data_; }
  /// By the registry's numbering of coordinates.
  [[nodiscard]] const Coordinate& operator[](Index coordinate) const noexcept {
    return coordinates_[coordinate];
  }
  /// Known after `find_scatter`.
  [[nodiscard]] double total_weight() const noexcept { return total_weight_; }

  /// The weighted sum of the products of deviations; NaN if either has a gap, or it has not been found.
  [[nodiscard]] double scatter(Index a, Index b) const noexcept {
    return scatter_.empty() ? NAN : scatter_[std::max(a, b) * coordinates_.size() + std::min(a, b)];
  }

  /// In time quadratic in the coordinates. A regression without discrete variables then reads no rows.
  void find_scatter(unsigned threads) {
    const std::size_t count = coordinates_.size();
    scatter_.resize(count * count);
    total_weight_ = count > 0 ? data_.total_weight() : 0;
    // Rows of zeros round the coordinates up to the four that go together.
    PlainVector<double> block((count + 3) / 4 * 4 * block_rows);
    for (std::size_t first = 0; count > 0 && first < data_.size(); first += block_rows) {
      for (std::size_t a = 0; a < count; ++a) {
        for (std::size_t i = 0, row = first; i < block_rows; ++i, ++row) {
          double& deviation = block[a * block_rows + i] =
              row < data_.size() ? coordinates_[a][row] - coordinates_[a].mean : 0;
          if (data_.is_weighted() && row < data_.size()) deviation *= std::sqrt(data_.weight(row));
        }
      }
      parallel_for(count, count < 100 ? 1 : threads, [&](std::size_t item, std::size_t end) {
        // Short and long rows of the triangle alternate.
        for (; item < end; ++item) add_products(block.data(), item % 2 == 0 ? item / 2 : count - 1 - item / 2);
      });
    }
  }

 private:
  static constexpr std::size_t block_rows = 128;

  [[nodiscard]] Coordinate summarised(Coordinate column) const noexcept {
    // From the first value, so that a constant column has exactly no spread.
    double origin = NAN;
    double weight = 0;
    double sum = 0;
    double squares = 0;
    for (std::size_t row = 0; row < data_.size(); ++row) {
      column.has_gaps = column.has_gaps || std::isnan(column[row]);
      if (std::isnan(column[row]) || data_.weight(row) == 0) continue;
      if (std::isnan(origin)) origin = column[row];
      weight += data_.weight(row);
      sum += data_.weight(row) * (column[row] - origin);
      squares += data_.weight(row) * (column[row] - origin) * (column[row] - origin);
    }
    column.mean = weight > 0 ? origin + sum / weight : 0;
    const double variance = weight > 0 ? (squares - sum * sum / weight) / weight : 0;
    const double square = column.mean * column.mean;
    column.least_variance =
        variance > 0 ? std::max(1e-20 * variance, 1e-28 * square) : 1e-12 * (square > 0 ? square : 1);
    return column;
  }

  void add_products(const double* block, std::size_t a) noexcept {
    using P = kernel::Pack<SumProduct, double>;
    for (std::size_t b = 0; b <= a; b += 4) {
      typename P::Type sums[4]{P::broadcast(0), P::broadcast(0), P::broadcast(0), P::broadcast(0)};
      for (std::size_t i = 0; i < block_rows; i += P::width) {
        SEPSET_UNROLL
        for (std::size_t j = 0; j < 4; ++j)
          sums[j] = P::multiply_add(P::load(block + a * block_rows + i),
                                    P::load(block + (b + j) * block_rows + i), sums[j]);
      }
      for (std::size_t j = 0; j < 4 && b + j <= a; ++j)
        scatter_[a * coordinates_.size() + b + j] += P::add_lanes(sums[j]);
    }
  }

  const Dataset& data_;
  PlainVector<Coordinate> coordinates_;
  PlainVector<double> scatter_;
  double total_weight_ = 0;
};

}  // namespace sepset
