#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

// Numbers as text, in any locale. libc++ has no `from_chars` for `long double`, and its `to_chars` rounds one
// to `double`, so there the C library does that work.
namespace sepset::detail {

#if defined(_LIBCPP_VERSION)
template <typename T>
concept LacksCharconv = std::same_as<T, long double>;
#else
template <typename T>
concept LacksCharconv = false;
#endif

/// As `std::from_chars`. `strtold` is given the digits without their point, which is all that a locale changes.
inline std::from_chars_result read_long_double(const char* first, const char* last, long double& number) {
  double rough = 0;
  const std::from_chars_result read = std::from_chars(first, last, rough);
  if (read.ec == std::errc::invalid_argument) return read;
  if (read.ec == std::errc{} && !std::isfinite(rough)) return number = rough, read;

  const std::string_view text{first, static_cast<std::size_t>(read.ptr - first)};
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  long long exponent = 0;
  if (mark < text.size()) {
    constexpr long long limit = std::numeric_limits<long long>::max() / 2;
    exponent = std::clamp(std::strtoll(std::string{text.substr(mark + 1)}.c_str(), nullptr, 10), -limit, limit);
  }
  std::string digits{text.substr(0, mark)};
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<long long>(digits.size() - point);
  }
  const bool is_zero = digits.find_first_not_of("-0") == std::string::npos;
  const long double value = std::strtold(((digits += 'e') += std::to_string(exponent)).c_str(), nullptr);
  if (std::isinf(value) || (value == 0 && !is_zero)) return {read.ptr, std::errc::result_out_of_range};
  number = value;
  return {read.ptr, std::errc{}};
}

/// The first rounding of a number, by its count of digits, that reads back as that number.
inline std::string long_double_text(long double number) {
  for (int precision = 1; true; ++precision) {
    std::array<char, 64> printed{};
    std::snprintf(printed.data(), printed.size(), "%.*Lg", precision, number);
    if (precision < std::numeric_limits<long double>::max_digits10 &&
        std::strtold(printed.data(), nullptr) != number)
      continue;
    std::string text{printed.data()};
    constexpr std::string_view plain = "0123456789+-einfa";
    if (const std::size_t point = text.find_first_not_of(plain); point != std::string::npos)
      text.replace(point, text.find_first_of(plain, point) - point, 1, '.');
    return text;
  }
}

/// `std::from_chars`, for every arithmetic type.
template <typename Number>
std::from_chars_result read_number(const char* first, const char* last, Number& number) {
  if constexpr (LacksCharconv<Number>) {
    return read_long_double(first, last, number);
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

/// Appends the shortest text that reads back as the same number.
template <std::floating_point T>
void append_shortest(std::string& text, T number) {
  if constexpr (LacksCharconv<T>) {
    text += long_double_text(number);
  } else {
    std::array<char, 48> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
}

template <std::floating_point T>
std::string shortest_text(T number) {
  std::string text;
  append_shortest(text, number);
  return text;
}

}  // namespace sepset::detail
