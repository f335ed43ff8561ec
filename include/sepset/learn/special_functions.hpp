#pragma once

#include <cmath>
#include <numbers>

// Boost.Math has these, at a second of compile time for every user; and `std::lgamma` writes a global.
namespace sepset::learning {

/// For x > 0, by Stirling's series.
[[nodiscard]] inline double log_gamma(double x) noexcept {
  double product = 1;
  for (; x < 12; x += 1) product *= x;
  const double y = 1 / (x * x);
  const double series = (1.0 / 12 - y * (1.0 / 360 - y * (1.0 / 1260 - y * (1.0 / 1680 - y / 1188)))) / x;
  return (x - 0.5) * std::log(x) - x + 0.5 * std::log(2 * std::numbers::pi) + series -
         (product == 1 ? 0 : std::log(product));
}

/// The derivative of `log_gamma`, for x > 0, by its asymptotic series.
[[nodiscard]] inline double digamma(double x) noexcept {
  // The sum of 1 / x over the shift is kept as a fraction, to divide once.
  double numerator = 0;
  double denominator = 1;
  for (; x < 10; x += 1) {
    numerator = numerator * x + denominator;
    denominator *= x;
  }
  const double inverse = 1 / x;
  const double y = inverse * inverse;
  const double series = y * (1.0 / 12 - y * (1.0 / 120 - y * (1.0 / 252 - y * (1.0 / 240 - y * (1.0 / 132)))));
  return std::log(x) - 0.5 * inverse - series - numerator / denominator;
}

/// P(a chi-squared variable exceeds `statistic`): the regularised upper incomplete gamma function.
[[nodiscard]] inline double chi_squared_tail(double statistic, double degrees) noexcept {
  if (statistic <= 0 || degrees <= 0) return 1;
  const double a = degrees / 2;
  const double x = statistic / 2;
  const double scale = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x < a + 1) {
    double sum = 0;
    for (double term = 1 / a, n = 1; term > 1e-16 * sum; term *= x / (a + n), n += 1) sum += term;
    return 1 - scale * sum;
  }
  // Its continued fraction, by Lentz's method.
  double c = 1e300;
  double d = 1 / (x + 1 - a);
  double fraction = d;
  for (double n = 1; n == 1 || std::abs(c * d - 1) > 1e-14; n += 1) {
    d = 1 / (x + 2 * n + 1 - a - n * (n - a) * d);
    c = x + 2 * n + 1 - a - n * (n - a) / c;
    fraction *= c * d;
  }
  return scale * fraction;
}

/// x log x, from a table for small whole numbers.
[[nodiscard]] inline double x_log_x(double x) noexcept {
  constexpr int size = 1 << 14;
  static const struct Known {
    double values[size]{};
    Known() noexcept {
      for (int i = 1; i < size; ++i) values[i] = i * std::log(i);
    }
  } known;
  return x < size && static_cast<int>(x) == x ? known.values[static_cast<int>(x)] : x * std::log(x);
}

}  // namespace sepset::learning
