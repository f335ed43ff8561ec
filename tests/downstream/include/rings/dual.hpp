#pragma once

#include <cmath>

namespace rings {

/// A number and its derivative.
struct Dual {
  double value = 0;
  double slope = 0;

  Dual() = default;
  explicit Dual(double constant, double derivative = 0) : value(constant), slope(derivative) {}

  friend Dual operator+(Dual a, Dual b) { return Dual{a.value + b.value, a.slope + b.slope}; }
  friend Dual operator*(Dual a, Dual b) {
    return Dual{a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend Dual operator/(Dual a, Dual b) {
    return Dual{a.value / b.value, (a.slope - a.value * b.slope / b.value) / b.value};
  }
  friend bool operator<(Dual a, Dual b) { return a.value < b.value; }
  friend bool operator==(Dual a, Dual b) { return a.value == b.value; }
  friend Dual log(Dual a) { return Dual{std::log(a.value), a.slope / a.value}; }
};

}  // namespace rings
