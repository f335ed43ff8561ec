#pragma once

#include <concepts>
#include <string_view>

#include "sepset/core/domain.hpp"

namespace sepset {

/// The base of a variable that is a type: `struct Rain : Tag<bool> {};`. Its name at run time is the type's,
/// or its member `static constexpr std::string_view name`.
template <StaticDomain D>
struct Tag {
  using Domain = D;
};

/// A type that names a variable of a static model, by deriving from `Tag`.
template <typename V>
concept VariableTag = std::derived_from<V, Tag<typename V::Domain>>;

/// The number of states of a static variable.
template <VariableTag V>
inline constexpr std::size_t cardinality_of = domain_size<typename V::Domain>;

/// The name of a static variable at run time.
template <VariableTag V>
[[nodiscard]] constexpr std::string_view name_of() noexcept {
  if constexpr (requires { std::string_view{V::name}; }) {
    return V::name;
  } else {
    std::string_view name = __PRETTY_FUNCTION__;
    name.remove_prefix(name.find("V = ") + 4);
    name = name.substr(0, name.find_first_of(";]"));
    return name.substr(name.substr(0, name.find('<')).find_last_of(':') + 1);
  }
}

namespace detail {

/// A value's state, or the cardinality for one outside the domain.
template <VariableTag V, typename Value>
constexpr State state_of(Value value) noexcept {
  static_assert(ValueOf<Value, typename V::Domain>, "sepset: the value does not have the variable's type");
  const auto position = static_cast<unsigned long long>(value);
  return static_cast<State>(position < cardinality_of<V> ? position : cardinality_of<V>);
}

}  // namespace detail

/// Hard evidence on a static variable.
template <VariableTag V>
struct Finding {
  State state;
};

/// `is<Wet>(true)`. A value outside the domain is impossible evidence.
template <VariableTag V, std::copyable Value>
[[nodiscard]] constexpr Finding<V> is(Value value) noexcept {
  return {detail::state_of<V>(value)};
}

}  // namespace sepset
