#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "sepset/core/evidence.hpp"

namespace sepset {

/// One variable's cells: a byte each if its states fit. The largest value of the cell type means unobserved.
/// A real variable has numbers too, in which NaN is unobserved; its cell is unobserved if any of them is.
class Column {
 public:
  /// Without rows. A real variable has one state, and a dimension.
  explicit Column(Index cardinality, Index dimension = 0) noexcept
      : is_narrow_(cardinality < 256), dimension_(dimension) {}

  /// A state, or `unobserved`.
  [[nodiscard]] State operator[](std::size_t row) const noexcept {
    return !is_narrow_ ? wide_[row] : narrow_[row] == 0xff ? unobserved : narrow_[row];
  }

  /// `state` must be one of the variable's, or `unobserved`.
  void set(std::size_t row, State state) noexcept {
    is_narrow_ ? void(narrow_[row] = static_cast<std::uint8_t>(state)) : void(wide_[row] = state);
  }

  /// Row after row.
  [[nodiscard]] std::span<const double> numbers() const noexcept { return numbers_; }
  /// One row's.
  [[nodiscard]] std::span<const double> numbers(std::size_t row) const noexcept {
    return {numbers_.data() + row * dimension_, dimension_};
  }
  /// As many as the variable has coordinates, or none for an unobserved cell.
  void set_numbers(std::size_t row, std::span<const double> value) noexcept {
    narrow_[row] = 0;
    for (std::size_t i = 0; i < dimension_; ++i) {
      if (std::isnan(numbers_[row * dimension_ + i] = value.empty() ? NAN : value[i])) narrow_[row] = 0xff;
    }
  }

  /// One coordinate of a cell.
  void set_number(std::size_t row, Index coordinate, double value) noexcept {
    numbers_[row * dimension_ + coordinate] = value;
    set_numbers(row, numbers(row));
  }

  /// From a column of the same variable.
  void copy(std::size_t row, const Column& other, std::size_t other_row) noexcept {
    dimension_ > 0 ? set_numbers(row, other.numbers(other_row)) : set(row, other[other_row]);
  }

  /// New cells are unobserved.
  void resize(std::size_t rows) {
    is_narrow_ ? narrow_.resize(rows, 0xff) : wide_.resize(rows, unobserved);
    if (dimension_ > 0) numbers_.resize(rows * dimension_, NAN);
  }

  /// Calls `visit` with a span of the cells in their own type, for loops over many.
  template <std::invocable<std::span<const State>> Visit>
  void visit(const Visit& visitor) const {
    is_narrow_ ? visitor(std::span<const std::uint8_t>{narrow_}) : visitor(std::span<const State>{wide_});
  }
  /// The same, to write them.
  template <std::invocable<std::span<State>> Visit>
  void edit(const Visit& visitor) {
    is_narrow_ ? visitor(std::span<std::uint8_t>{narrow_}) : visitor(std::span<State>{wide_});
  }

  /// Whether any cell is.
  [[nodiscard]] bool has_unobserved() const noexcept {
    return std::find(narrow_.begin(), narrow_.end(), 0xff) != narrow_.end() ||
           std::find(wide_.begin(), wide_.end(), unobserved) != wide_.end();
  }

  /// NaN equals NaN.
  [[nodiscard]] bool operator==(const Column& other) const noexcept {
    return narrow_ == other.narrow_ && wide_ == other.wide_ &&
           std::equal(numbers_.begin(), numbers_.end(), other.numbers_.begin(), other.numbers_.end(),
                      detail::is_same_number);
  }

 private:
  bool is_narrow_;
  Index dimension_;
  PlainVector<std::uint8_t> narrow_;
  PlainVector<State> wide_;
  PlainVector<double> numbers_;
};

}  // namespace sepset
