#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/core/matrix.hpp"
#include "sepset/data/real_columns.hpp"
#include "sepset/kernel/dense/cholesky.hpp"
#include "sepset/kernel/dense/givens.hpp"

namespace sepset {

/// The least squares of a real variable on others, in each configuration of some discrete ones.
struct FamilyRegression {
  std::size_t configurations;       ///< Of the discrete variables.
  std::size_t inputs;               ///< Coordinates, which those of the variable follow.
  std::size_t side;                 ///< Both together.
  std::span<const double> weights;  ///< Of each configuration's rows.
  std::span<const double> means;    ///< For each configuration, of each coordinate.
  /// For each configuration an upper triangle R, by rows, with R'R the scatter about those means. An input that
  /// earlier ones determine has a row of zeros.
  std::span<const double> triangles;
  std::span<const double> least_variances;  ///< Of each coordinate.

  /// `side` rows of `side` numbers.
  [[nodiscard]] const double* triangle(std::size_t configuration) const noexcept {
    return &triangles[configuration * side * side];
  }
  /// Of the last coordinate, given all others.
  [[nodiscard]] double residual_squares(std::size_t configuration) const noexcept {
    return triangle(configuration)[side * side - 1] * triangle(configuration)[side * side - 1];
  }
  /// What is left of its rows for a variance. Under half a row is none: fractional weights can leave a mere
  /// rounding error to divide by.
  [[nodiscard]] double degrees_of_freedom(std::size_t configuration) const noexcept {
    const double left = weights[configuration] - static_cast<double>(inputs + 1);
    return left < 0.5 ? 0 : left;
  }
  /// The unbiased variance of the last coordinate. A few equal rows would make a spike of it, so a
  /// configuration without any residual gets that of one further row with `pooled_variance()`.
  [[nodiscard]] double variance(std::size_t configuration, double pooled) const noexcept {
    const double own = residual_squares(configuration) / degrees_of_freedom(configuration);
    return own > least_variances.back()
               ? own
               : std::max(pooled / (degrees_of_freedom(configuration) + 1), least_variances.back());
  }
  /// The unbiased variance of the last coordinate, over all configurations.
  [[nodiscard]] double pooled_variance() const noexcept {
    double squares = 0;
    double degrees = 0;
    for (std::size_t i = 0; i < configurations; ++i) {
      squares += degrees_of_freedom(i) > 0 ? residual_squares(i) : 0;
      degrees += degrees_of_freedom(i);
    }
    return degrees > 0 ? squares / degrees : 0;
  }
  /// Of a scalar variable.
  [[nodiscard]] double parameters() const noexcept {
    return static_cast<double>(configurations * (inputs + 2));
  }
};

/// One thread's regressions. They come from scatter matrices, or from the rows themselves where those would
/// lose over six digits.
template <std::same_as<void> Lazy = void>
class Regressor {
 public:
  /// The columns must outlive it.
  explicit Regressor(const RealColumns<>& columns) noexcept : columns_(columns), data_(columns.data()) {}

  /// Of the scope's last real variable on its others. A row that lacks one of the scope or of `required` is
  /// left out. Valid until the next call.
  SEPSET_NOINLINE FamilyRegression regress(std::span<const Index> scope, std::span<const Index> required = {}) {
    const Registry& variables = data_.variables();
    coordinates_.clear();
    floors_.clear();
    std::size_t inputs = 0;
    std::size_t configurations = 1;
    for (const Index variable : scope) {
      configurations *= variables.cardinalities()[variable];
      if (variables[variable].is_real()) inputs = coordinates_.size();
      for (Index i = 0; i < variables[variable].dimension(); ++i) {
        coordinates_.push_back(variables.first_coordinate(variable) + i);
        floors_.push_back(columns_[coordinates_.back()].least_variance);
      }
    }
    side_ = coordinates_.size();
    zero(weights_, configurations);
    zero(means_, configurations * side_);
    zero(triangles_, configurations * side_ * side_);
    if (!take_shared_scatter(scope, required)) sum_rows(scope, required);
    is_ill_.clear();
    for (std::size_t i = 0; i < configurations; ++i)
      is_ill_.push_back(weights_[i] > 0 && kernel::cholesky(triangle(i), side_, side_, 1e-6) < side_ ? 1 : 0);
    if (std::ranges::count(is_ill_, 1) > 0) rotate_rows(scope, required, inputs);
    return {configurations, inputs, side_, weights_, means_, triangles_, floors_};
  }

 private:
  using View = Eigen::Map<RealVector<std::conditional_t<std::is_void_v<Lazy>, double, Lazy>>>;

  View deviations(std::size_t coordinate, std::size_t length) noexcept {
    return View{deviations_.data() + coordinate * length, static_cast<Eigen::Index>(length)};
  }
  static void zero(PlainVector<double>& numbers, std::size_t size) {
    numbers.clear();
    numbers.resize(size);
  }
  double* triangle(std::size_t configuration) noexcept { return &triangles_[configuration * side_ * side_]; }

  bool take_shared_scatter(std::span<const Index> scope, std::span<const Index> required) noexcept {
    const auto is_shared = [&](Index variable) {
      if (!data_.variables()[variable].is_real()) return false;
      const Index first = data_.variables().first_coordinate(variable);
      return data_.variables()[variable].dimension() == 1 && !std::isnan(columns_.scatter(first, first));
    };
    if (!std::ranges::all_of(scope, is_shared) || !std::ranges::all_of(required, is_shared)) return false;
    weights_[0] = columns_.total_weight();
    for (std::size_t i = 0; i < side_; ++i) {
      means_[i] = columns_[coordinates_[i]].mean;
      for (std::size_t j = i; j < side_; ++j)
        triangles_[i * side_ + j] = columns_.scatter(coordinates_[i], coordinates_[j]);
    }
    return true;
  }

  /// Lists the rows that count, by configuration, unless the latest list serves.
  void sort_rows(std::span<const Index> scope, std::span<const Index> required) {
    const Registry& variables = data_.variables();
    PlainVector<Index> keys;  // Those of the scope, a mark, and the required ones.
    const auto add_keys = [&](std::span<const Index> indices) {
      for (const Index variable : indices) {
        if (variables[variable].dimension() != 1 || columns_[variables.first_coordinate(variable)].has_gaps)
          keys.push_back(variable);
      }
      keys.push_back(no_index);
    };
    add_keys(scope);
    add_keys(required);
    if (keys == keys_) return;
    keys_ = std::move(keys);
    groups_.clear();
    groups_.resize(data_.size());
    const auto missing = to_index(weights_.size());
    bool splits = true;
    for (const Index variable : keys_) {
      splits = splits && variable != no_index;
      if (variable == no_index) continue;
      data_.column(variable).visit(
          [=, groups = groups_.data(), states = variables.cardinalities()[variable]](auto cells) {
            for (std::size_t row = 0; row < cells.size(); ++row)
              groups[row] = groups[row] == missing || cells[row] >= states ? missing
                            : splits                                       ? groups[row] * states + cells[row]
                                                                           : groups[row];
          });
    }
    ends_.clear();
    ends_.resize(missing + std::size_t{2});
    for (std::size_t row = 0; row < groups_.size(); ++row)
      ++ends_[(groups_[row] = data_.weight(row) > 0 ? groups_[row] : missing) + 1];
    for (std::size_t group = 1; group < ends_.size(); ++group) ends_[group] += ends_[group - 1];
    rows_.resize(data_.size());
    for (std::size_t row = 0; row < groups_.size(); ++row) rows_[ends_[groups_[row]]++] = row;
  }

  /// Finds a configuration's weight and means, and returns the length of its weighted deviations, which lie in
  /// `deviations_` coordinate after coordinate.
  std::size_t centre(std::size_t group) {
    const std::size_t first = group == 0 ? 0 : ends_[group - 1];
    const std::span<const std::size_t> rows{rows_.data() + first, ends_[group] - first};
    deviations_.resize(rows.size() * side_);
    row_weights_.clear();
    row_weights_.resize(rows.size(), 1);
    for (std::size_t k = 0; data_.is_weighted() && k < rows.size(); ++k)
      row_weights_[k] = data_.weight(rows[k]);
    const View weights{row_weights_.data(), std::ssize(rows)};
    weights_[group] = weights.sum();
    for (std::size_t i = 0; i < side_ && !rows.empty(); ++i) {
      const auto column = columns_[coordinates_[i]];
      const double origin = column[rows[0]];
      View own = deviations(i, rows.size());
      for (std::size_t k = 0; k < rows.size(); ++k) own.data()[k] = column[rows[k]] - origin;
      const double shift = own.dot(weights) / weights_[group];
      means_[group * side_ + i] = origin + shift;
      own.array() -= shift;
      for (std::size_t k = 0; data_.is_weighted() && k < rows.size(); ++k)
        own.data()[k] *= std::sqrt(row_weights_[k]);
    }
    return rows.size();
  }

  void sum_rows(std::span<const Index> scope, std::span<const Index> required) {
    sort_rows(scope, required);
    for (std::size_t group = 0; group < weights_.size(); ++group) {
      const std::size_t length = centre(group);
      for (std::size_t i = 0; i < side_; ++i) {
        for (std::size_t j = i; j < side_; ++j)
          triangle(group)[i * side_ + j] = deviations(i, length).dot(deviations(j, length));
      }
    }
  }

  void rotate_rows(std::span<const Index> scope, std::span<const Index> required, std::size_t inputs) {
    sort_rows(scope, required);
    PlainVector<double> row(side_);
    for (std::size_t group = 0; group < weights_.size(); ++group) {
      if (is_ill_[group] == 0) continue;
      double* const own = triangle(group);
      std::fill_n(own, side_ * side_, 0.0);
      for (std::size_t length = centre(group), k = 0; k < length; ++k) {
        for (std::size_t i = 0; i < side_; ++i) row[i] = deviations_[i * length + k];
        kernel::absorb_row(own, side_, row.data());
      }
      // A pivot that is only rounding has caught a part of the later columns, which goes back to them.
      for (std::size_t pivot = 0; pivot < inputs; ++pivot) {
        if (own[pivot * (side_ + 1)] > std::sqrt(weights_[group] * floors_[pivot])) continue;
        for (std::size_t i = pivot; i < side_; ++i) row[i] = std::exchange(own[pivot * side_ + i], 0);
        kernel::absorb_row(own, side_, row.data(), pivot + 1);
      }
    }
  }

  const RealColumns<>& columns_;
  const Dataset& data_;
  PlainVector<Index> coordinates_;
  std::size_t side_ = 0;
  PlainVector<double> floors_;
  PlainVector<double> weights_;
  PlainVector<double> means_;
  PlainVector<double> triangles_;
  PlainVector<std::uint8_t> is_ill_;
  PlainVector<Index> keys_;
  PlainVector<Index> groups_;
  PlainVector<std::size_t> ends_;
  PlainVector<std::size_t> rows_;
  PlainVector<double> row_weights_;
  PlainVector<double> deviations_;
};

}  // namespace sepset
