#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sepset {

/// Any enum.
template <typename E>
concept EnumType = std::is_enum_v<E>;

namespace detail {

/// The enumerator's name as the compiler prints it, or nothing if the value has none.
template <auto Value>
constexpr std::string_view enumerator_name() {
  std::string_view signature = __PRETTY_FUNCTION__;
  signature.remove_prefix(signature.find("Value = ") + 8);
  signature = signature.substr(0, signature.find_first_of(";]"));
  const std::string_view name = signature.substr(signature.find_last_of(":) ") + 1);
  return name.empty() || name[0] == '-' || (name[0] >= '0' && name[0] <= '9') ? std::string_view{} : name;
}

inline constexpr std::size_t probed_enumerators = 65;

template <EnumType E, std::size_t... Values>
constexpr std::array<std::string_view, sizeof...(Values)> probe_names(
    std::index_sequence<Values...> /*values*/) {
  return {enumerator_name<static_cast<E>(Values)>()...};
}

template <EnumType E>
constexpr auto enumerator_names() {
  static_assert(!std::is_convertible_v<E, int>,
                "sepset: use an enum class, or specialise sepset::enum_labels for this plain enum");
  constexpr auto probed = probe_names<E>(std::make_index_sequence<probed_enumerators>{});
  constexpr std::size_t count = [&] {
    std::size_t named = 0;
    for (const std::string_view name : probed) named += name.empty() ? 0U : 1U;
    return named;
  }();
  static_assert(count < probed_enumerators,
                "sepset: specialise sepset::enum_labels for more than 64 enumerators");
  constexpr auto names = [&] {
    std::array<std::string_view, count> leading{};
    for (std::size_t value = 0; value < count; ++value) leading[value] = probed[value];
    return leading;
  }();
  static_assert(
      count > 0 && enumerator_name<static_cast<E>(static_cast<std::underlying_type_t<E>>(-1))>().empty() &&
          [&] {
            for (const std::string_view name : names) {
              if (name.empty()) return false;
            }
            return true;
          }(),
      "sepset: a variable's enumerators must be 0, 1, 2, ... without gaps");
  return names;
}

}  // namespace detail

/// The state labels of an enum whose values are 0, 1, 2, ...: by default its enumerators' names.
/// Specialise it with a `std::array<std::string_view, N>` to choose others.
template <EnumType E>
inline constexpr auto enum_labels = detail::enumerator_names<E>();

}  // namespace sepset
