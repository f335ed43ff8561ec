#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "sepset/factor/chain.hpp"

// Factors over any number of binary variables that depend only on how many are in state 1.
namespace sepset {

namespace detail {

constexpr std::string_view binary_misfit(std::span<const Index> extents) noexcept {
  for (const Index extent : extents) {
    if (extent != 2) return "needs variables with two states each";
  }
  return extents.empty() ? "needs at least one variable" : "";
}

constexpr std::size_t count_ones(std::span<const State> states) noexcept {
  std::size_t count = 0;
  for (const State state : states) count += state;
  return count;
}

/// The chain whose tally follows `next(tally, state)` and ends with the potential `finish(tally)`.
template <typename Next, typename Finish>
Chain counting_chain(std::span<const Index> extents, std::size_t tallies, const Next& next,
                     const Finish& finish) {
  PlainVector<Chain::Move> moves;
  for (Index position = 0; position < extents.size(); ++position) {
    for (Index from = 0; from < tallies && from <= position; ++from) {
      for (const State state : {0U, 1U}) {
        const Index to = next(from, state);
        moves.push_back({position, from, state, to, position + 1 < extents.size() ? 1 : finish(to)});
      }
    }
  }
  return {extents, moves};
}

}  // namespace detail

/// The potential `even` or `odd`, by the count. The default is a parity check, and as a conditional it makes
/// the child the exclusive or of its parents. Messages take O(n).
template <std::floating_point T = double>
struct Parity {
  T even = 1;
  T odd = 0;

  constexpr T operator()(std::span<const State> states) const noexcept {
    return detail::count_ones(states) % 2 == 0 ? even : odd;
  }
  [[nodiscard]] Chain chain(std::span<const Index> extents) const {
    return detail::counting_chain(
        extents, 2, [](Index tally, State state) { return tally ^ state; },
        [&](Index tally) { return static_cast<double>(tally == 0 ? even : odd); });
  }
  [[nodiscard]] constexpr std::string_view misfit(std::span<const Index> extents) const noexcept {
    return SumProduct::is_valid(even) && SumProduct::is_valid(odd)
               ? detail::binary_misfit(extents)
               : "needs parity potentials that are finite and not negative";
  }
};
template <std::floating_point T>
Parity(T, T) -> Parity<T>;

/// The potential `by_count[count]`; the last entry also stands for all higher counts.
/// Messages take O(n c) for a list of c entries.
template <std::floating_point T = double>
struct Cardinality {
  std::vector<T> by_count;

  /// Constraints on the count, whose limits are included.
  [[nodiscard]] static Cardinality between(std::size_t least, std::size_t most) {
    Cardinality factor{std::vector<T>(most + 2)};
    for (std::size_t count = least; count <= most; ++count) factor.by_count[count] = 1;
    return factor;
  }
  [[nodiscard]] static Cardinality exactly(std::size_t count) { return between(count, count); }
  [[nodiscard]] static Cardinality at_most(std::size_t count) { return between(0, count); }
  [[nodiscard]] static Cardinality at_least(std::size_t count) {
    Cardinality factor = exactly(count);
    factor.by_count.pop_back();
    return factor;
  }

  T operator()(std::span<const State> states) const noexcept {
    return by_count[std::min(detail::count_ones(states), by_count.size() - 1)];
  }
  [[nodiscard]] Chain chain(std::span<const Index> extents) const {
    Index last = to_index(by_count.size() - 1);
    while (last > 0 && by_count[last - 1] == by_count[last]) --last;
    return detail::counting_chain(
        extents, last + std::size_t{1}, [&](Index tally, State state) { return std::min(tally + state, last); },
        [&](Index tally) { return static_cast<double>(by_count[tally]); });
  }
  [[nodiscard]] std::string_view misfit(std::span<const Index> extents) const noexcept {
    return !by_count.empty() && std::all_of(by_count.begin(), by_count.end(), SumProduct::is_valid<T>)
               ? detail::binary_misfit(extents)
               : "needs potentials by count that are finite and not negative";
  }
};

}  // namespace sepset
