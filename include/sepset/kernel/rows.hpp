#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>
#include <numbers>
#include <vector>

#include "sepset/kernel/state_pack.hpp"

// Loops over padded rows of doubles. The padding does not depend on the instruction set.
namespace sepset::kernel {

[[nodiscard]] constexpr std::size_t padded_length(std::size_t count) noexcept {
  return (count + max_pack - 1) / max_pack * max_pack;
}

/// A pack that straddles two cache lines takes twice as long to load.
template <typename T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <typename Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) noexcept {}

  // The aligned `operator new` takes several times as long as the plain one, which tells on short sequences. So
  // this takes a line more, and notes how much it skipped in the byte before.
  T* allocate(std::size_t size) {
    auto* const bytes = static_cast<unsigned char*>(::operator new(size * sizeof(T) + line));
    const std::size_t skipped = line - reinterpret_cast<std::uintptr_t>(bytes) % line;
    bytes[skipped - 1] = static_cast<unsigned char>(skipped);
    return reinterpret_cast<T*>(bytes + skipped);
  }
  void deallocate(T* memory, std::size_t /*size*/) noexcept {
    auto* const bytes = reinterpret_cast<unsigned char*>(memory);
    ::operator delete(bytes - bytes[-1]);
  }
  friend bool operator==(LineAllocator /*a*/, LineAllocator /*b*/) noexcept { return true; }

  static constexpr std::size_t line = 64;
};

template <typename T>
using Rows = std::vector<T, LineAllocator<T>>;

/// `size` coefficients, `step` apart, and as many rows, `stride` apart.
struct Combination {
  const double* coefficients;
  std::size_t step;
  std::size_t size;
  const double* rows;
  std::size_t stride;
};

inline namespace SEPSET_ISA {

/// With `Starts` the sums are replaced.
template <typename P, bool Starts = false, std::size_t Count>
SEPSET_INLINE void add_term(typename P::Type (&sums)[Count], const Combination& terms, std::size_t row,
                            std::size_t column) {
  const auto factor = P::broadcast(terms.coefficients[row * terms.step]);
  SEPSET_UNROLL
  for (std::size_t i = 0; i < Count; ++i) {
    const auto entry = P::load(terms.rows + row * terms.stride + column + i * P::width);
    sums[i] = Starts ? P::multiply(factor, entry) : P::multiply_add(factor, entry, sums[i]);
  }
}

/// `Count` packs of a combination, from this column on. Few packs get several sums each, which hides latency.
template <typename P, std::size_t Count>
SEPSET_INLINE void combine_packs(double* out, const Combination& terms, std::size_t column) {
  constexpr std::size_t ways = Count <= 2 ? 4 : Count <= 4 ? 2 : 1;
  typename P::Type sums[ways][Count];
  SEPSET_UNROLL
  for (std::size_t i = 0; i < ways * Count; ++i) sums[i / Count][i % Count] = P::zero();
  std::size_t row = 0;
  if (terms.size >= ways) {
    SEPSET_UNROLL
    for (; row < ways; ++row) add_term<P, true>(sums[row], terms, row, column);
  }
  for (; row + ways <= terms.size; row += ways) {
    SEPSET_UNROLL
    for (std::size_t way = 0; way < ways; ++way) add_term<P>(sums[way], terms, row + way, column);
  }
  for (; row < terms.size; ++row) add_term<P>(sums[0], terms, row, column);
  SEPSET_UNROLL
  for (std::size_t i = 0; i < Count; ++i) {
    if constexpr (ways == 4) sums[0][i] = P::add(sums[0][i], sums[2][i]);
    if constexpr (ways == 4) sums[1][i] = P::add(sums[1][i], sums[3][i]);
    if constexpr (ways >= 2) sums[0][i] = P::add(sums[0][i], sums[1][i]);
    P::store(out + column + i * P::width, sums[0][i]);
  }
}

template <typename P>
SEPSET_NOINLINE void combine_long(double* out, const Combination& terms, std::size_t width) {
  std::size_t column = 0;
  for (; column + 8 * P::width <= width; column += 8 * P::width) combine_packs<P, 8>(out, terms, column);
  if (column + 4 * P::width <= width) {
    combine_packs<P, 4>(out, terms, column);
    column += 4 * P::width;
  }
  if constexpr (P::width > 2) {
    const std::size_t packs = (width - column) / P::width;
    if (packs == 3) combine_packs<P, 3>(out, terms, column);
    if (packs == 2) combine_packs<P, 2>(out, terms, column);
    if (packs == 1) combine_packs<P, 1>(out, terms, column);
  }
}

/// A vector times a matrix in the semiring of the pack `P`. A `dynamic` width is a multiple of 8.
template <typename P, std::size_t Width>
SEPSET_INLINE void combine(double* out, const Combination& terms, std::size_t width) {
  if constexpr (Width <= 8 * P::width) {
    combine_packs<P, Width / P::width>(out, terms, 0);
  } else {
    combine_long<P>(out, terms, width);
  }
}

/// Loops whose lanes are cases. Lengths are multiples of `Lanes`. `T` delays instantiation until they are used.
template <std::same_as<double> T, std::size_t Lanes = max_pack>
struct CaseRows {
  using P = StatePack<SumProduct, Lanes>;
  using Type = typename P::Type;

  /// out[i] = operation(inputs[i]...)
  template <typename Operation, typename... Inputs>
  SEPSET_INLINE static void map(double* out, std::size_t length, const Operation& operation,
                                const Inputs*... inputs) {
    for (std::size_t i = 0; i < length; i += P::width) P::store(out + i, operation(P::load(inputs + i)...));
  }

  /// exp(log) to within a rounding or two, for logs from -700 to 0. Eigen's serves any number, and takes two to
  /// three times as long.
  SEPSET_INLINE static Type exp(Type log) {
    // Adding this rounds to a whole number n, and leaves the exponent's bits for 2^n at the low end.
    const Type rounder = P::broadcast(0x1.8p52 + 1023);
    const Type rounded = P::multiply_add(log, P::broadcast(std::numbers::log2e), rounder);
    const Type n = P::minus(rounded, rounder);
    // Two parts of log(2), of which the first has exact multiples.
    Type rest = P::multiply_add(n, P::broadcast(-0x1.62e42feep-1), log);
    rest = P::multiply_add(n, P::broadcast(-0x1.a39ef35793c76p-33), rest);
    // Taylor's series to the 13th power, in its even and odd terms.
    const Type square = P::times(rest, rest);
    double factorial = 479001600;
    Type even = P::broadcast(1 / factorial);
    Type odd = P::broadcast(1 / (13 * factorial));
    SEPSET_UNROLL
    for (int power = 10; power >= 0; power -= 2) {
      factorial /= (power + 2) * (power + 1);
      even = P::multiply_add(even, square, P::broadcast(1 / factorial));
      odd = P::multiply_add(odd, square, P::broadcast(1 / ((power + 1) * factorial)));
    }
    std::uint64_t bits[P::width];
    std::memcpy(bits, &rounded, sizeof bits);
    SEPSET_UNROLL
    for (std::uint64_t& lane : bits) lane <<= 52U;
    Type scale;
    std::memcpy(&scale, bits, sizeof bits);
    return P::times(P::multiply_add(odd, rest, even), scale);
  }

  static void subtract(double* out, const double* values, double centre, std::size_t length) {
    map(
        out, length, [shift = P::broadcast(centre)](Type value) { return P::minus(value, shift); }, values);
  }

  static void negate(double* values, std::size_t length) {
    map(
        values, length, [](Type value) { return Eigen::internal::pnegate(value); }, values);
  }

  static void multiply(double* out, const double* a, const double* b, std::size_t length) {
    map(
        out, length, [](Type x, Type y) { return P::times(x, y); }, a, b);
  }

  static double sum(const double* values, std::size_t length) {
    Type totals[2] = {P::zero(), P::zero()};
    std::size_t i = 0;
    for (; i + 2 * P::width <= length; i += 2 * P::width) {
      totals[0] = P::plus(totals[0], P::load(values + i));
      totals[1] = P::plus(totals[1], P::load(values + i + P::width));
    }
    if (i < length) totals[0] = P::plus(totals[0], P::load(values + i));
    return P::add_lanes(P::plus(totals[0], totals[1]));
  }

  /// out += scale values
  SEPSET_INLINE static void add_scaled(double* out, double scale, const double* values, std::size_t length) {
    const auto add = [factor = P::broadcast(scale)](Type sum, Type value) {
      return P::multiply_add(factor, value, sum);
    };
    map(out, length, add, out, values);
  }

  /// Adds `offsets[r]` to each of `count` rows of logs, turns each column into shares that sum to one, and
  /// writes the log of its sum. A column of -inf becomes zeros.
  static void softmax(double* rows, const double* offsets, std::size_t count, std::size_t stride,
                      std::size_t length, double* log_totals) {
    for (std::size_t i = 0; i < length; i += P::width) {
      const auto log_at = [&](std::size_t row) {
        return P::plus(P::load(rows + row * stride + i), P::broadcast(offsets[row]));
      };
      Type largest = P::broadcast(std::numeric_limits<double>::lowest());
      for (std::size_t row = 0; row < count; ++row) largest = P::max(largest, log_at(row));
      Type total = P::zero();
      for (std::size_t row = 0; row < count; ++row) {
        const Type log = P::minus(log_at(row), largest);
        const Type lowest = P::broadcast(-700);
        const Type weight =
            Eigen::internal::pand(Eigen::internal::pcmp_lt(lowest, log), exp(P::max(log, lowest)));
        P::store(rows + row * stride + i, weight);
        total = P::plus(total, weight);
      }
      const Type scale = Eigen::internal::pdiv(P::one(), P::max(total, P::one()));
      for (std::size_t row = 0; row < count; ++row)
        P::store(rows + row * stride + i, P::times(P::load(rows + row * stride + i), scale));
      double totals[P::width];
      P::store(totals, total);
      P::store(log_totals + i, largest);
      for (std::size_t lane = 0; lane < P::width; ++lane) log_totals[i + lane] += std::log(totals[lane]);
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
