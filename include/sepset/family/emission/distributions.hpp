#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "sepset/core/matrix.hpp"
#include "sepset/factor/conditional_rows.hpp"
#include "sepset/family/emission.hpp"

namespace sepset::sequence {

/// A matrix whose rows are distributions.
template <std::floating_point T = double>
class Distributions {
 public:
  /// Rounded rows are rescaled. Throws `InvalidModel`, which calls the matrix `name`.
  Distributions(const RealMatrix<T>& matrix, std::string_view name)
      : Distributions(matrix.data(), matrix.rows(), matrix.cols(), name) {}
  /// One row.
  Distributions(const RealVector<T>& vector, std::string_view name)
      : Distributions(vector.data(), 1, vector.size(), name) {}

  [[nodiscard]] static Distributions uniform(Index rows, Index columns, std::string_view name) {
    const std::vector<T> values(std::size_t{rows} * columns, 1 / static_cast<T>(std::max<Index>(columns, 1)));
    return {values.data(), rows, columns, name};
  }

  [[nodiscard]] Index rows() const noexcept { return to_index(values_.size() / columns_); }
  [[nodiscard]] Index columns() const noexcept { return to_index(columns_); }
  [[nodiscard]] std::size_t size() const noexcept { return values_.size(); }
  [[nodiscard]] std::size_t parameter_count() const noexcept { return size() - rows(); }
  /// By rows.
  [[nodiscard]] const std::vector<T>& values() const noexcept { return values_; }
  [[nodiscard]] T operator()(Index row, Index column) const noexcept {
    return values_[row * columns_ + column];
  }

  [[nodiscard]] RealMatrix<T> matrix() const {
    RealMatrix<T> copy(Eigen::Index{rows()}, Eigen::Index{columns()});
    for (std::size_t i = 0; i < size(); ++i) copy.data()[i % columns_ * rows() + i / columns_] = values_[i];
    return copy;
  }
  [[nodiscard]] RealVector<T> vector() const {
    RealVector<T> copy(static_cast<Eigen::Index>(size()));
    std::copy(values_.begin(), values_.end(), copy.data());
    return copy;
  }
  [[nodiscard]] std::vector<T> logs() const {
    std::vector<T> all = values_;
    for (T& value : all) value = std::log(value);
    return all;
  }

  /// A column of positive probability.
  [[nodiscard]] State draw(Index row, RandomStream& random) const noexcept {
    const T* const sums = &running_sums_[row * columns_];
    const T threshold = random.uniform() * sums[columns_ - 1];
    return static_cast<State>(std::upper_bound(sums, sums + columns_ - 1, threshold) - sums);
  }

  /// From counts by rows, each with `prior` added unless its entry is zero. An empty row stays as it is.
  void estimate(const T* counts, T prior = 0) {
    std::vector<T> row(columns_);
    for (std::size_t first = 0; first < size(); first += columns_) {
      for (std::size_t i = 0; i < columns_; ++i)
        row[i] = values_[first + i] > 0 ? counts[first + i] + prior : 0;
      const T total = std::accumulate(row.begin(), row.end(), T{0});
      for (std::size_t i = 0; i < columns_ && total > negligible_count; ++i)
        values_[first + i] = row[i] / total;
    }
    settle("an estimate");
  }

  /// Zeros stay. The other entries are within a factor `1 + spread` of each other.
  void randomise(RandomStream& random, T spread) {
    std::vector<T> counts(size());
    for (T& count : counts) count = 1 + spread * random.uniform();
    estimate(counts.data());
  }

 private:
  Distributions(const T* by_columns, Eigen::Index rows, Eigen::Index columns, std::string_view name)
      : columns_(static_cast<std::size_t>(columns)), values_(static_cast<std::size_t>(rows * columns)) {
    if (values_.empty()) detail::fail<InvalidModel>({name, " must not be empty"});
    for (std::size_t i = 0; i < size(); ++i)
      values_[i] = by_columns[i % columns_ * this->rows() + i / columns_];
    settle(name);
  }

  void settle(std::string_view name) {
    running_sums_.resize(size());
    for (Index row = 0; row < rows(); ++row) {
      const std::span<T> own{&values_[row * columns_], columns_};
      T culprit = 0;
      const detail::RowVerdict verdict = detail::rescale_row(own, Entries::potentials, culprit);
      if (verdict == detail::RowVerdict::wrong_sum)
        detail::fail<InvalidModel>({"row ", row, " of ", name, " sums to ", culprit, ", not to 1"});
      if (verdict == detail::RowVerdict::invalid_entry)
        detail::fail<InvalidModel>(
            {"row ", row, " of ", name, " holds ", culprit, ", which is no probability"});
      std::partial_sum(own.begin(), own.end(), &running_sums_[row * columns_]);
    }
  }

  std::size_t columns_;
  std::vector<T> values_;
  std::vector<T> running_sums_;
};

}  // namespace sepset::sequence
