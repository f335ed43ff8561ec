#pragma once

#include <cmath>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/error.hpp"
#include "sepset/core/matrix.hpp"

namespace sepset {

/// A parameter that may be written as a number, a list, a list of rows or an Eigen expression. A plain list
/// fills any shape of its size, by rows.
class Coefficients {
 public:
  using View = Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

  Coefficients() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Coefficients(double number) : values_(1, number) {}
  Coefficients(std::initializer_list<double> list) : values_(list) {}
  Coefficients(std::vector<double> list) noexcept : values_(std::move(list)) {}
  Coefficients(std::initializer_list<std::vector<double>> rows) : rows_(rows.size()) {
    for (const std::vector<double>& row : rows) {
      if (row.size() != rows.begin()->size())
        detail::fail<InvalidModel>({"the rows of a matrix differ in length"});
      for (const double value : row) values_.push_back(value);
    }
  }
  template <detail::EigenDense Matrix>
  Coefficients(const Matrix& matrix) : rows_(matrix.cols() == 1 ? 1 : static_cast<std::size_t>(matrix.rows())) {
    const auto& plain = matrix.eval();
    for (Eigen::Index row = 0; row < plain.rows(); ++row) {
      for (Eigen::Index column = 0; column < plain.cols(); ++column) values_.push_back(plain(row, column));
    }
  }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::size_t size() const noexcept { return values_.size(); }
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }
  /// By rows.
  [[nodiscard]] std::span<const double> values() const noexcept { return values_; }
  [[nodiscard]] double operator[](std::size_t position) const { return values_.at(position); }
  /// Valid while this is.
  template <typename = void>
  [[nodiscard]] View matrix() const& noexcept {
    return {values_.data(), static_cast<Eigen::Index>(rows_), static_cast<Eigen::Index>(size() / rows_)};
  }

  friend bool operator==(const Coefficients& a, const Coefficients& b) { return a.values_ == b.values_; }

  /// Gives it this shape; if it is empty, as zeros. Throws `InvalidModel` about `what` of `owner` if it has
  /// another, or a number is not finite.
  void shape(std::size_t rows, std::size_t columns, std::string_view what, std::string_view owner) {
    if (values_.empty()) values_.resize(rows * columns);
    if (size() != rows * columns || (rows_ > 1 && rows_ != rows))
      detail::fail<InvalidModel>({"the ", what, " of ", owner, " must be ", rows, " by ", columns, ", not ",
                                  rows_, " by ", size() / rows_});
    for (const double value : values_) {
      if (!std::isfinite(value)) detail::fail<InvalidModel>({value, " is in the ", what, " of ", owner});
    }
    rows_ = rows;
  }

 private:
  std::vector<double> values_;
  std::size_t rows_ = 1;
};

}  // namespace sepset
