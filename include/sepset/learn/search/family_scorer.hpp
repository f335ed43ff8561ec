#pragma once

#include <array>
#include <cmath>
#include <span>
#include <unordered_map>

#include "sepset/core/random.hpp"
#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/independence_tests.hpp"
#include "sepset/learn/scores.hpp"
#include "sepset/learn/search/space.hpp"

namespace sepset::learning {

/// A family's key is the exclusive or of those of its arcs and of (child, child).
inline std::uint64_t arc_key(Index parent, Index child) noexcept {
  return RandomStream{std::uint64_t{parent} << 32U | child}();
}

inline std::uint64_t family_key(Index child, std::span<const Index> parents) noexcept {
  std::uint64_t key = arc_key(child, child);
  for (const Index parent : parents) key ^= arc_key(parent, child);
  return key;
}

template <ScorePolicy Score>
class FamilyScorer {
 public:
  FamilyScorer(SearchSpace<>& searched, const Score& score)
      : space(searched), score_(score), rows_(searched.data().total_weight()) {
    require_all_cells(space.data(), "a score", "wrap the search in StructuralEm, as learn_network does");
    if (space.data().is_weighted() && rows_ < 2)
      detail::fail<InvalidArgument>(
          {"the weights sum to ", rows_,
           ", which a score takes for the number of cases; scale them to that number"});
    for (const Variable<>& variable : space.data().variables()) {
      require_scalar(variable);
      if (variable.is_real() ? !RealScore<Score> : !DiscreteScore<Score>)
        detail::fail<InvalidArgument>({"column '", variable.name(), "' is ",
                                       variable.is_real() ? "real" : "discrete",
                                       ", which this score does not take; BIC takes both kinds"});
      if (variable.is_real() && rows_ < 2)
        detail::fail<InvalidArgument>({"a real column needs two rows to be scored"});
    }
    for (Index child = 0; child < space.size(); ++child) {
      if (!space.required()[child].empty() && std::isinf(cached(child, space.required()[child])))
        detail::fail<InvalidArgument>(
            {"the required parents of '", space.data().variables()[space.column(child)].name(),
             "' make a table of over ", max_counted_cells, " cells, or leave a regression too few rows"});
    }
  }

  SearchSpace<>& space;

  /// Differences below this are rounding, and count as ties.
  [[nodiscard]] double margin() const noexcept { return 1e-9 + 1e-12 * rows_; }

  /// With `extra` as a further parent, if there is one. A table too large to count scores -inf.
  double score(Counter<>& counter, Index child, std::span<const Index> parents, Index extra = no_index) const {
    if (space.is_real(child)) return score_regression(counter, child, parents, extra);
    std::array<Index, 64> scope;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::size_t size = 0;
    std::size_t cells = 1;
    const auto add = [&](Index vertex) {
      cells = saturating_product(cells, space.states(vertex));
      if (cells <= max_counted_cells &&
          (size == 0 || space.states(vertex) > 1 || (space.is_real(vertex) && size < 32)))
        scope[size++] = space.column(vertex);
    };
    add(child);
    for (const Index parent : parents) add(parent);
    if (extra != no_index) add(extra);
    if (cells > max_counted_cells) return -HUGE_VAL;
    if constexpr (DiscreteScore<Score>)
      return score_(FamilyCounts{counter.count({scope.data(), size}), space.states(child),
                                 cells / space.states(child), rows_});
    return -HUGE_VAL;
  }

  /// The same, remembered, and for one thread.
  double cached(Index child, std::span<const Index> parents, Index extra = no_index) {
    const auto [place, is_new] =
        cache_.try_emplace(family_key(child, parents) ^ (extra == no_index ? 0 : arc_key(extra, child)));
    return is_new ? place->second = score(space.counter(), child, parents, extra) : place->second;
  }

  /// No family with this many configurations, or more, scores higher.
  [[nodiscard]] double ceiling([[maybe_unused]] Index child, [[maybe_unused]] double configurations) const {
    // A density has no upper limit.
    if constexpr (requires { score_.penalty(1.0, 1.0); }) {
      if (!space.is_real(child)) return -score_.penalty((space.states(child) - 1) * configurations, rows_);
    }
    return HUGE_VAL;
  }

  double total(const ParentSets& parents) {
    double sum = 0;
    for (Index child = 0; child < space.size(); ++child) sum += cached(child, parents[child]);
    return sum;
  }

 private:
  double score_regression([[maybe_unused]] Counter<>& counter, Index child, std::span<const Index> parents,
                          Index extra) const {
    thread_local std::vector<Index> scope;
    scope.assign(parents.begin(), parents.end());
    if (extra != no_index) scope.push_back(extra);
    scope.push_back(child);
    std::size_t cells = scope.size() * scope.size();
    for (Index& vertex : scope) {
      cells = saturating_product(cells, space.states(vertex));
      vertex = space.column(vertex);
    }
    if constexpr (RealScore<Score>) {
      if (cells <= max_counted_cells) return score_.of_regression(counter.regressor().regress(scope), rows_);
    }
    return -HUGE_VAL;
  }

  const Score& score_;
  double rows_;
  std::unordered_map<std::uint64_t, double> cache_;
};

}  // namespace sepset::learning
