#pragma once

#if __has_include(<catch2/catch_template_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#else
// Catch2 2.13 uses these without including them, which libc++ does not forgive.
#include <exception>
#include <new>

#include <catch2/catch.hpp>
#endif

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>

namespace testing {

/// Equal within a relative tolerance. So zeros and infinities must match exactly.
struct Near {
  double expected;
  double tolerance = 1e-12;
  double floor = 0;  ///< Below this magnitude the tolerance is absolute.

  friend bool operator==(double actual, const Near& near) {
    return actual == near.expected ||
           (std::isfinite(near.expected) &&
            std::abs(actual - near.expected) <= near.tolerance * std::max(std::abs(near.expected), near.floor));
  }
  friend std::ostream& operator<<(std::ostream& out, const Near& near) {
    out.precision(17);
    return out << near.expected << " within " << near.tolerance;
  }
};

inline Near near_log(double expected, double tolerance = 1e-12) { return {expected, tolerance, 1}; }

/// Equal to a text that contains this one.
struct Containing {
  std::string part;

  friend bool operator==(const std::string& text, const Containing& wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& wanted) {
    return out << "... " << wanted.part << " ...";
  }
};

template <typename Kind, typename Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

template <typename T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

}  // namespace testing

#define CHECK_REFUSED(expression, Kind, part) \
  CHECK(testing::message_of<Kind>([&] { static_cast<void>(expression); }) == testing::Containing{part})
