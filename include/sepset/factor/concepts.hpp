#pragma once

#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include "sepset/core/index.hpp"
#include "sepset/core/semiring.hpp"

namespace sepset {

namespace detail {

template <typename F>
concept GivesPotentials = std::invocable<const F&, std::span<const State>>;
template <typename F>
concept GivesEntries = GivesPotentials<F> || requires(const F& factor, std::span<const State> states) {
  factor.energy(states);
};

template <typename F>
struct EntryOf {
  using Type = decltype(std::declval<const F&>().energy(std::span<const State>{}));
};
template <GivesPotentials F>
struct EntryOf<F> {
  using Type = std::invoke_result_t<const F&, std::span<const State>>;
};

}  // namespace detail

/// The type of a factor's potentials.
template <detail::GivesEntries F>
using FactorScalar = std::remove_cvref_t<typename detail::EntryOf<F>::Type>;

/// A function from the states of a scope, in the scope's order, to a potential. That is enough for every
/// discrete engine. It holds no variables, so many factors can share it. Optional members:
///  - `extents()`: its shape, which models check against the scope;
///  - `misfit(extents)`: empty, or why it cannot be a factor over variables of these extents;
///  - `energy(states)`: -log of the potential, which engines prefer because it cannot underflow. A factor
///    that has it needs no call operator;
///  - those of `DistanceFactor`, `ChainFactor` or `MessageFactor`, which spare engines its table.
template <typename F>
concept Factor = std::copy_constructible<F> && detail::GivesEntries<F> && ScalarType<FactorScalar<F>>;

/// A factor that knows its extents.
template <typename F>
concept ShapedFactor = Factor<F> && requires(const F& factor) {
  { factor.extents() } -> std::convertible_to<std::span<const Index>>;
};

/// A factor that gives its energies.
template <typename F>
concept EnergyFactor = Factor<F> && requires(const F& factor, std::span<const State> states) {
  { factor.energy(states) } -> std::convertible_to<FactorScalar<F>>;
};

/// A factor that stores every entry, last axis fastest.
template <typename F>
concept DenseFactor = ShapedFactor<F> && requires(const F& factor) {
  { factor.values() } -> std::convertible_to<std::span<const FactorScalar<F>>>;
  { factor.entries() } -> std::same_as<Entries>;
};

/// Whether a factor is defined by its potentials or by its energies.
template <Factor F>
[[nodiscard]] constexpr Entries native_entries([[maybe_unused]] const F& factor) {
  if constexpr (DenseFactor<F>) {
    return factor.entries();
  } else {
    return EnergyFactor<F> ? Entries::energies : Entries::potentials;
  }
}

/// A factor's entry in its native form.
template <Factor F>
[[nodiscard]] constexpr FactorScalar<F> native_entry(const F& factor, std::span<const State> states) {
  if constexpr (!detail::GivesPotentials<F>) {
    return factor.energy(states);
  } else if constexpr (EnergyFactor<F>) {
    return native_entries(factor) == Entries::energies ? FactorScalar<F>(factor.energy(states))
                                                       : factor(states);
  } else {
    return factor(states);
  }
}

/// Turns a potential into an energy or back.
template <ScalarType T>
[[nodiscard]] constexpr T convert_entry(const T& entry, Entries from, Entries to) {
  if (from == to) return entry;
  if constexpr (detail::Transcendental<T>) {
    using std::exp;
    using std::log;
    return to == Entries::energies ? T(-log(entry)) : T(exp(-entry));
  } else {
    detail::fail<InvalidModel>({"energies need a scalar type with exp and log"});
  }
}

/// A factor's potential, in whichever form it is defined.
template <Factor F>
[[nodiscard]] constexpr FactorScalar<F> potential_of(const F& factor, std::span<const State> states) {
  if constexpr (detail::GivesPotentials<F>) {
    return factor(states);
  } else {
    return convert_entry(factor.energy(states), Entries::energies, Entries::potentials);
  }
}

}  // namespace sepset
