#pragma once

#include <cmath>
#include <cstdint>

#include "sepset/core/index.hpp"

namespace sepset {

/// SplitMix64. Unlike the standard distributions, its draws are the same with every standard library.
class RandomStream {
 public:
  using result_type = std::uint64_t;

  constexpr explicit RandomStream(std::uint64_t seed) noexcept : state_(seed) {}

  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return ~result_type{0}; }

  constexpr result_type operator()() noexcept {
    std::uint64_t bits = state_ += increment;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  /// An unrelated stream for each key, so that work can be divided without changing any draw.
  [[nodiscard]] constexpr RandomStream substream(std::uint64_t key) const noexcept {
    return RandomStream{RandomStream{RandomStream{*this}()}.skipping(key)()};
  }
  /// This stream after so many draws, in constant time.
  [[nodiscard]] constexpr RandomStream skipping(std::uint64_t draws) const noexcept {
    return RandomStream{state_ + draws * increment};
  }

  /// Uniform on [0, 1).
  constexpr double uniform() noexcept { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }
  /// Uniform on {0, ..., bound - 1}, with a bias below bound / 2^32.
  constexpr Index below(Index bound) noexcept {
    return static_cast<Index>((((*this)() >> 32U) * bound) >> 32U);
  }

  /// A standard normal, by Marsaglia's polar method.
  double normal() noexcept {
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square > 0 && square < 1) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;

  std::uint64_t state_;
};

/// 0, 1, ..., count - 1 in random order.
[[nodiscard]] constexpr PlainVector<Index> random_permutation(Index count, RandomStream& random) {
  PlainVector<Index> order(count);
  for (Index i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[random.below(i + 1)]);
  }
  return order;
}

}  // namespace sepset
