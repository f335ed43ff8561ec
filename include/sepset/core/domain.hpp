#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "sepset/core/enum_names.hpp"
#include "sepset/core/index.hpp"

namespace sepset {

/// The domain of a variable whose states are known only at run time. Its values are labels or positions.
struct Labels {};

/// The domain {0, ..., N - 1}.
template <std::size_t N>
requires(N > 0) struct Count {
};

/// The most states that a variable may have.
inline constexpr Index max_cardinality = Index{1} << 24U;

namespace detail {

template <typename T>
concept Position = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <typename T>
concept Number = Position<T> || std::floating_point<T>;

template <typename D>
struct DomainTraits {};

template <>
struct DomainTraits<Labels> {
  static constexpr std::size_t size = dynamic;
  template <typename Value>
  static constexpr bool accepts = Position<Value> || std::convertible_to<const Value&, std::string_view>;
  using Value = State;
};

template <std::size_t N>
struct DomainTraits<Count<N>> {
  static constexpr std::size_t size = N;
  template <typename Value>
  static constexpr bool accepts = Position<Value>;
  using Value = State;
};

template <>
struct DomainTraits<bool> {
  static constexpr std::array<std::string_view, 2> labels{"false", "true"};
  static constexpr std::size_t size = 2;
  template <typename Value>
  static constexpr bool accepts = std::same_as<Value, bool>;
  using Value = bool;
};

template <EnumType E>
struct DomainTraits<E> {
  static constexpr auto labels = enum_labels<E>;
  static constexpr std::size_t size = labels.size();
  template <typename Value>
  static constexpr bool accepts = std::same_as<Value, E>;
  using Value = E;
};

}  // namespace detail

/// What a variable ranges over: `bool`, an enum, `Count<N>` or `Labels`.
template <typename D>
concept Domain = requires {
  typename detail::DomainTraits<D>::Value;
};

/// A domain whose size is part of its type.
template <typename D>
concept StaticDomain = Domain<D> && !std::same_as<D, Labels>;

/// A domain whose type also names its states: `bool` or an enum.
template <typename D>
concept NamedDomain = std::same_as<D, bool> || EnumType<D>;

/// A type that stands for one state of domain `D`. There are no conversions: "no" is not a `bool`.
template <typename Value, typename D>
concept ValueOf = Domain<D> && detail::DomainTraits<D>::template accepts<Value>;

/// The number of states, or `dynamic`.
template <Domain D>
inline constexpr std::size_t domain_size = detail::DomainTraits<D>::size;

/// The type in which a state of `D` is handed back: `bool`, the enum, or a position.
template <Domain D>
using DomainValue = typename detail::DomainTraits<D>::Value;

}  // namespace sepset
