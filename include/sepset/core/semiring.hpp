#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <string_view>

#include "sepset/core/scalar.hpp"

namespace sepset {

/// How numbers stand for a factor: as potentials phi, or as energies E = -log phi.
enum class Entries : unsigned char { potentials, energies };

/// A commutative semiring over `T`. `is_valid` decides which entries an engine accepts. Optional members:
///  - `entries`: `Entries::energies` to be handed -log phi instead of phi;
///  - `weights = true`: entries are non-negative, `multiply` is *, and add(ca, cb) = c add(a, b). Engines
///    then guard against underflow and scale marginals so that they add to one;
///  - `Maximising`: the semiring that `mpe` runs, whose `add` returns one of its arguments;
///  - `name`, for error messages.
template <typename S, typename T>
concept Semiring = requires(const T a, const T b) {
  { S::template zero<T>() } -> std::same_as<T>;
  { S::template one<T>() } -> std::same_as<T>;
  { S::add(a, b) } -> std::convertible_to<T>;
  { S::multiply(a, b) } -> std::convertible_to<T>;
  { S::is_valid(a) } -> std::convertible_to<bool>;
};

/// Its entries are weights, which may be rescaled and normalised.
template <typename S>
concept WeightSemiring = S::weights;

/// Its entries are energies.
template <typename S>
concept EnergySemiring = (S::entries == Entries::energies);

/// It names a semiring whose sum selects, so that `mpe` exists.
template <typename S>
concept HasMaximising = requires {
  typename S::Maximising;
};

namespace detail {

struct ProductOfWeights {
  static constexpr bool weights = true;

  template <ScalarType T>
  static constexpr T zero() {
    return T(0);
  }
  template <ScalarType T>
  static constexpr T one() {
    return T(1);
  }
  template <ScalarType T>
  static constexpr T multiply(const T& a, const T& b) {
    return a * b;
  }
  /// Finite and not negative.
  template <ScalarType T>
  static constexpr bool is_valid(const T& entry) {
    if constexpr (std::floating_point<T>) {
      return entry >= 0 && entry <= std::numeric_limits<T>::max();
    } else {
      return T(0) < entry || entry == T(0);
    }
  }
};

struct SumOfEnergies {
  static constexpr Entries entries = Entries::energies;

  template <std::floating_point T>
  static constexpr T zero() {
    return std::numeric_limits<T>::infinity();
  }
  template <std::floating_point T>
  static constexpr T one() {
    return 0;
  }
  template <std::floating_point T>
  static constexpr T multiply(T a, T b) {
    return a + b;
  }
  /// Any finite number, or +inf for a forbidden entry.
  template <std::floating_point T>
  static constexpr bool is_valid(T entry) {
    return entry >= std::numeric_limits<T>::lowest();
  }
};

}  // namespace detail

/// (max, *) over weights: max-marginals and the most probable explanation.
struct MaxProduct : detail::ProductOfWeights {
  static constexpr std::string_view name = "max-product";
  using Maximising = MaxProduct;

  template <ScalarType T>
  static constexpr T add(const T& a, const T& b) {
    return a < b ? b : a;
  }
};

/// (+, *) over weights: marginals and the partition function.
struct SumProduct : detail::ProductOfWeights {
  static constexpr std::string_view name = "sum-product";
  using Maximising = MaxProduct;

  template <ScalarType T>
  static constexpr T add(const T& a, const T& b) {
    return a + b;
  }
};

/// (min, +) over energies: min-marginals and the assignment of least energy.
struct MinSum : detail::SumOfEnergies {
  static constexpr std::string_view name = "min-sum";
  using Maximising = MinSum;

  template <std::floating_point T>
  static constexpr T add(T a, T b) {
    return b < a ? b : a;
  }
};

/// Sum-product written over energies: add(a, b) = -log(exp(-a) + exp(-b)).
struct SoftMinSum : detail::SumOfEnergies {
  static constexpr std::string_view name = "soft-min-sum";
  using Maximising = MinSum;

  template <std::floating_point T>
  static T add(T a, T b) {
    const T low = MinSum::add(a, b);
    return low == zero<T>() ? low : low - std::log1p(std::exp(-std::abs(a - b)));
  }
};

}  // namespace sepset
