#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string_view>

#include "sepset/factor/concepts.hpp"

// Factors over two variables that depend only on the distance d = |a - b| between their states.
namespace sepset {

/// `energy_at(d)` is -log of the potential at distance d. Approximate engines then store O(K) numbers for it.
/// A message takes O(K) if the energy is linear up to a constant tail, and O(K w) if that tail starts at w.
template <typename F>
concept DistanceFactor = Factor<F> && requires(const F& factor, Index distance) {
  { factor.energy_at(distance) } -> std::convertible_to<double>;
};

namespace detail {

constexpr Index distance_of(std::span<const State> states) noexcept {
  return states[0] < states[1] ? states[1] - states[0] : states[0] - states[1];
}

constexpr std::string_view pair_misfit(std::span<const Index> extents, bool has_valid_numbers,
                                       std::string_view otherwise) noexcept {
  return extents.size() != 2 ? "needs exactly two variables" : has_valid_numbers ? "" : otherwise;
}

}  // namespace detail

/// The potential `same` where the two states are equal, and `different` elsewhere.
template <std::floating_point T = double>
struct Potts {
  T same = 1;
  T different = 1;

  constexpr T operator()(std::span<const State> states) const noexcept {
    return states[0] == states[1] ? same : different;
  }
  [[nodiscard]] double energy_at(Index distance) const noexcept {
    return -std::log(static_cast<double>(distance == 0 ? same : different));
  }
  [[nodiscard]] constexpr std::string_view misfit(std::span<const Index> extents) const noexcept {
    return detail::pair_misfit(extents, SumProduct::is_valid(same) && SumProduct::is_valid(different),
                               "needs Potts potentials that are finite and not negative");
  }
};
template <std::floating_point T>
Potts(T, T) -> Potts<T>;

/// exp(coupling * s * t) for two binary variables, whose states stand for the spins -1 and +1.
template <std::floating_point T = double>
struct Ising {
  T coupling = 0;

  T operator()(std::span<const State> states) const noexcept { return std::exp(-energy(states)); }
  [[nodiscard]] constexpr T energy(std::span<const State> states) const noexcept {
    return energy_at(detail::distance_of(states));
  }
  [[nodiscard]] constexpr T energy_at(Index distance) const noexcept {
    return distance == 0 ? -coupling : coupling;
  }
  [[nodiscard]] std::string_view misfit(std::span<const Index> extents) const noexcept {
    return detail::pair_misfit(extents, entry_count(extents) == 4 && extents[0] == 2 && std::isfinite(coupling),
                               "needs binary variables and a finite Ising coupling");
  }
};
template <std::floating_point T>
Ising(T) -> Ising<T>;

/// The energy min(weight * d, cap).
template <std::floating_point T = double>
struct TruncatedLinear {
  T weight = 1;
  T cap = std::numeric_limits<T>::infinity();

  T operator()(std::span<const State> states) const noexcept { return std::exp(-energy(states)); }
  [[nodiscard]] constexpr T energy(std::span<const State> states) const noexcept {
    return static_cast<T>(energy_at(detail::distance_of(states)));
  }
  [[nodiscard]] constexpr double energy_at(Index distance) const noexcept {
    return std::min<double>(static_cast<double>(weight) * distance, static_cast<double>(cap));
  }
  [[nodiscard]] constexpr std::string_view misfit(std::span<const Index> extents) const noexcept {
    return detail::pair_misfit(extents, SumProduct::is_valid(weight) && cap >= 0,
                               "needs a finite weight and a cap, neither negative");
  }
};
template <std::floating_point T>
TruncatedLinear(T, T) -> TruncatedLinear<T>;

/// The energy min(weight * d^2, cap).
template <std::floating_point T = double>
struct TruncatedQuadratic {
  T weight = 1;
  T cap = std::numeric_limits<T>::infinity();

  T operator()(std::span<const State> states) const noexcept { return std::exp(-energy(states)); }
  [[nodiscard]] constexpr T energy(std::span<const State> states) const noexcept {
    return static_cast<T>(energy_at(detail::distance_of(states)));
  }
  [[nodiscard]] constexpr double energy_at(Index distance) const noexcept {
    return std::min<double>(static_cast<double>(weight) * distance * distance, static_cast<double>(cap));
  }
  [[nodiscard]] constexpr std::string_view misfit(std::span<const Index> extents) const noexcept {
    return TruncatedLinear<T>{weight, cap}.misfit(extents);
  }
};
template <std::floating_point T>
TruncatedQuadratic(T, T) -> TruncatedQuadratic<T>;

}  // namespace sepset
