#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <limits>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

// Numbers as text, in any locale. A `long double` goes through streams, because libc++ has no `from_chars` for
// one, and its `to_chars` rounds it to `double`.
namespace sepset::detail {

/// As `std::from_chars`.
template <typename Number>
std::from_chars_result read_number(const char* first, const char* last, Number& number) {
  if constexpr (std::same_as<Number, long double>) {
    double rough = 0;
    const std::from_chars_result read = std::from_chars(first, last, rough);
    if (read.ec == std::errc::invalid_argument) return read;
    Number value = rough;
    if (read.ec != std::errc{} || (std::isfinite(rough) && rough != 0)) {
      std::istringstream digits{std::string{first, read.ptr}};
      digits.imbue(std::locale::classic());
      if (!(digits >> value) || value == 0) return {read.ptr, std::errc::result_out_of_range};
    }
    number = value;
    return {read.ptr, std::errc{}};
  } else {
    return std::from_chars(first, last, number);
  }
}

/// The number that a whole text spells, in the C locale.
inline std::optional<double> number_in(std::string_view text) noexcept {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() && std::isfinite(number)
             ? std::optional{number}
             : std::nullopt;
}

/// Text that reads back as the same number: the shortest, but for a `long double`.
template <std::floating_point T>
std::string shortest_text(T number) {
  if constexpr (std::same_as<T, long double>) {
    std::ostringstream digits;
    digits.imbue(std::locale::classic());
    digits.precision(std::numeric_limits<T>::max_digits10);
    digits << number;
    return digits.str();
  } else {
    std::array<char, 48> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
  }
}

}  // namespace sepset::detail
