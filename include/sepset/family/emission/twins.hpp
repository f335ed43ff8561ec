#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/family/emission.hpp"

namespace sepset::sequence {

/// Whether two states, or two components of a mixture, give these observations the same densities but for
/// rounding. One block of them usually shows that none do.
template <Emission E>
[[nodiscard]] bool has_twins(const E& emission, std::span<const typename E::Data> all) {
  if constexpr (requires { requires Emission<std::remove_cvref_t<decltype(emission.components())>>; }) {
    if (has_twins(emission.components(), all)) return true;
  }
  // Each state's sum of log densities, with a random factor for each observation.
  std::vector<double> sums(emission.state_count());
  std::vector<double> sorted;
  const auto are_near = [](double a, double b) { return b - a <= 1e-11 * std::abs(a); };
  BlockBuffer<> buffer;
  RandomStream random{0};
  for (const auto& data : all) {
    for (std::size_t first = 0, size = emission.check(data); first < size; first += block_steps) {
      const EmissionBlock logs =
          buffer.log_densities(emission, data, first, std::min(block_steps, size - first));
      for (std::size_t i = 0; i < logs.count; ++i) {
        const double factor = random.uniform();
        for (std::size_t state = 0; state < sums.size(); ++state)
          sums[state] += factor * (logs[state][i] > -HUGE_VAL ? logs[state][i] : -1000);
      }
      sorted = sums;
      std::sort(sorted.begin(), sorted.end());
      if (std::adjacent_find(sorted.begin(), sorted.end(), are_near) == sorted.end()) return false;
    }
  }
  return sums.size() > 1;
}

}  // namespace sepset::sequence
