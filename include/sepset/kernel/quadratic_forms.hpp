#pragma once

#include <algorithm>
#include <cstddef>

#include "sepset/kernel/rows.hpp"

// The distances and moments of Gaussians, with a case in each lane. They work on tiles that stay in registers,
// since the cases of many dimensions outgrow the first cache.
namespace sepset::kernel {

/// The rows of a tile. Full forms pad their dimensions to a multiple of it, with zeros.
inline constexpr std::size_t tile_rows = 4;

/// A row of `length` cases for each of `size` dimensions. The length is a multiple of 8.
struct CaseTable {
  const double* values;
  std::size_t size;
  std::size_t length;
  std::size_t stride;

  [[nodiscard]] const double* operator[](std::size_t row) const noexcept { return values + row * stride; }

  /// At most `count` of its cases, from `first` on.
  [[nodiscard]] CaseTable cases(std::size_t first, std::size_t count) const noexcept {
    return {values + first, size, std::min(count, length - first), stride};
  }
  /// Likewise of its dimensions.
  [[nodiscard]] CaseTable dimensions(std::size_t first, std::size_t count) const noexcept {
    return {(*this)[first], std::min(count, size - first), length, stride};
  }
};

inline namespace SEPSET_ISA {

template <std::same_as<double> T>
struct QuadraticForms {
  using P = typename CaseRows<T>::P;
  using Type = typename P::Type;

  /// out = constant - |(cases - centre) * scales|^2 / 2
  static void diagonal_logs(T* out, T constant, CaseTable cases, const T* centre, const T* scales) {
    std::size_t i = 0;
    for (; i + 8 * P::width <= cases.length; i += 8 * P::width)
      diagonal_tile<8>(out, constant, cases, centre, scales, i);
    for (; i + 4 * P::width <= cases.length; i += 4 * P::width)
      diagonal_tile<4>(out, constant, cases, centre, scales, i);
    for (; i < cases.length; i += P::width) diagonal_tile<1>(out, constant, cases, centre, scales, i);
  }

  /// out = constant - |lower deviations|^2 / 2, for a lower triangular matrix by rows.
  SEPSET_NOINLINE static void full_logs(T* out, T constant, CaseTable deviations, const T* lower) {
    std::size_t i = 0;
    for (; i + columns * P::width <= deviations.length; i += columns * P::width)
      full_tile<columns>(out, constant, deviations, lower, i);
    for (; i < deviations.length; i += P::width) full_tile<1>(out, constant, deviations, lower, i);
  }

  /// Adds the weighted sums of each dimension's deviations from `centre`, and of their squares.
  SEPSET_NOINLINE static void add_moments(T* firsts, T* seconds, CaseTable cases, const T* centre,
                                          const T* weights) {
    std::size_t d = 0;
    for (; d + 4 <= cases.size; d += 4) moments_tile<4>(firsts, seconds, cases, centre, weights, d);
    for (; d < cases.size; ++d) moments_tile<1>(firsts, seconds, cases, centre, weights, d);
  }

  /// sums[r][c] += weighted[r - first] . deviations[c] for a tile's rows r, and c <= r < size.
  SEPSET_NOINLINE static void add_products(T* sums, std::size_t size, CaseTable weighted, std::size_t first,
                                           CaseTable deviations) {
    for (std::size_t column = 0; column < first + tile_rows && column < size; column += columns) {
      Type tile[tile_rows][columns];
      SEPSET_UNROLL
      for (auto& row : tile) clear(row);
      for (std::size_t i = 0; i < deviations.length; i += P::width) {
        SEPSET_UNROLL
        for (std::size_t r = 0; r < tile_rows; ++r) {
          SEPSET_UNROLL
          for (std::size_t c = 0; c < columns; ++c)
            tile[r][c] =
                P::multiply_add(P::load(weighted[r] + i), P::load(deviations[column + c] + i), tile[r][c]);
        }
      }
      SEPSET_UNROLL
      for (std::size_t r = 0; r < tile_rows; ++r) {
        SEPSET_UNROLL
        for (std::size_t c = 0; c < columns; ++c) {
          if (first + r < size && column + c <= first + r)
            sums[(first + r) * size + column + c] += P::add_lanes(tile[r][c]);
        }
      }
    }
  }

 private:
  /// Only the widest packs come with 32 registers.
  static constexpr std::size_t columns = P::width == 8 ? 4 : 2;

  template <std::size_t Count>
  SEPSET_INLINE static void clear(Type (&packs)[Count]) {
    SEPSET_UNROLL
    for (Type& pack : packs) pack = P::zero();
  }

  template <std::size_t Count>
  SEPSET_INLINE static void store_logs(T* out, T constant, const Type (&squares)[Count]) {
    SEPSET_UNROLL
    for (std::size_t c = 0; c < Count; ++c)
      P::store(out + c * P::width, P::multiply_add(squares[c], P::broadcast(-0.5), P::broadcast(constant)));
  }

  template <std::size_t Count>
  SEPSET_INLINE static void diagonal_tile(T* out, T constant, CaseTable cases, const T* centre, const T* scales,
                                          std::size_t i) {
    Type squares[Count];
    clear(squares);
    for (std::size_t d = 0; d < cases.size; ++d) {
      SEPSET_UNROLL
      for (std::size_t c = 0; c < Count; ++c) {
        const Type deviation = P::minus(P::load(cases[d] + i + c * P::width), P::broadcast(centre[d]));
        const Type scaled = P::times(deviation, P::broadcast(scales[d]));
        squares[c] = P::multiply_add(scaled, scaled, squares[c]);
      }
    }
    store_logs(out + i, constant, squares);
  }

  template <std::size_t Count>
  SEPSET_INLINE static void full_tile(T* out, T constant, CaseTable deviations, const T* lower, std::size_t i) {
    Type squares[Count];
    clear(squares);
    for (std::size_t first = 0; first < deviations.size; first += tile_rows) {
      Type tile[tile_rows][Count];
      SEPSET_UNROLL
      for (auto& row : tile) clear(row);
      for (std::size_t d = 0; d < first + tile_rows; ++d) {
        SEPSET_UNROLL
        for (std::size_t r = 0; r < tile_rows; ++r)
          add_term<P>(tile[r],
                      {lower + (first + r) * deviations.size, 1, 0, deviations.values, deviations.stride}, d,
                      i);
      }
      SEPSET_UNROLL
      for (const auto& row : tile) {
        SEPSET_UNROLL
        for (std::size_t c = 0; c < Count; ++c) squares[c] = P::multiply_add(row[c], row[c], squares[c]);
      }
    }
    store_logs(out + i, constant, squares);
  }

  template <std::size_t Count>
  SEPSET_INLINE static void moments_tile(T* firsts, T* seconds, CaseTable cases, const T* centre,
                                         const T* weights, std::size_t first) {
    Type sums[Count];
    Type squares[Count];
    clear(sums);
    clear(squares);
    for (std::size_t i = 0; i < cases.length; i += P::width) {
      const Type weight = P::load(weights + i);
      SEPSET_UNROLL
      for (std::size_t r = 0; r < Count; ++r) {
        const Type deviation = P::minus(P::load(cases[first + r] + i), P::broadcast(centre[first + r]));
        const Type weighted = P::times(deviation, weight);
        sums[r] = P::plus(sums[r], weighted);
        squares[r] = P::multiply_add(weighted, deviation, squares[r]);
      }
    }
    SEPSET_UNROLL
    for (std::size_t r = 0; r < Count; ++r) {
      firsts[first + r] += P::add_lanes(sums[r]);
      seconds[first + r] += P::add_lanes(squares[r]);
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
