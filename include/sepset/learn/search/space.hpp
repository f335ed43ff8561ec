#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/data/counter.hpp"
#include "sepset/learn/search/arc_rules.hpp"

namespace sepset::learning {

/// The data and constraints as searches see them, with a counter for each thread.
template <typename Lazy = void>
class SearchSpace : public ArcRules<Lazy> {
 public:
  /// A search regresses every real column on every other, which repays their scatter matrix. Its cost is
  /// quadratic in them, so leave it out to score a few families.
  SearchSpace(const Dataset& data, const SearchOptions& options, bool finds_scatter = true)
      : ArcRules<Lazy>(data.variables(), options.constraints), options_(options), sets_(data) {
    // Shards must ask for their counts in the same order.
    const unsigned workers = data.is_sharded() ? 1 : thread_count(options.threads);
    counters_.reserve(workers);
    for (unsigned worker = 0; worker < workers; ++worker) counters_.push_back({Counter<>{sets_}});
    if (finds_scatter && data.size() > 0) sets_.reals.find_scatter(options.threads);
  }
  SearchSpace(const SearchSpace&) = delete;
  SearchSpace& operator=(const SearchSpace&) = delete;

  [[nodiscard]] const Dataset& data() const noexcept { return sets_.data(); }
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }
  [[nodiscard]] Index states(Index vertex) const noexcept {
    return data().variables().cardinalities()[this->column(vertex)];
  }

  [[nodiscard]] Counter<>& counter() noexcept { return counters_[0].counter; }

  /// Calls `visit(counter, item)` for items 0, 1, ..., on all threads if `tables_each` counts apiece repay
  /// that.
  template <typename Visit>
  void for_each(std::size_t items, std::size_t tables_each, const Visit& visit) {
    const std::size_t workers = items * tables_each * (data().size() + 2000) < 1'000'000 ? 1 : counters_.size();
    parallel_for(workers, to_index(workers), [&](std::size_t worker, std::size_t end) {
      for (; worker < end; ++worker) {
        for (std::size_t item = worker; item < items; item += workers)
          visit(counters_[worker].counter, to_index(item));
      }
    });
  }

 private:
  struct alignas(64) Worker {
    Counter<> counter;
  };

  const SearchOptions& options_;
  RowSets<> sets_;
  std::vector<Worker> counters_;
};

/// Adds a vertex to a sorted set, or takes it out.
inline std::vector<Index> toggled(std::vector<Index> set, Index vertex) {
  const auto place = std::lower_bound(set.begin(), set.end(), vertex);
  place != set.end() && *place == vertex ? set.erase(place) : set.insert(place, vertex);
  return set;
}

/// Calls `visit(subset)` on each subset of this size, in lexicographic order, until it returns true; and says
/// so.
template <typename Visit>
bool any_subset(std::span<const Index> items, std::size_t size, const Visit& visit) {
  if (size > items.size()) return false;
  PlainVector<std::size_t> picks(size);
  PlainVector<Index> subset(size);
  std::iota(picks.begin(), picks.end(), 0);
  while (true) {
    for (std::size_t i = 0; i < size; ++i) subset[i] = items[picks[i]];
    if (visit(std::span<const Index>{subset})) return true;
    std::size_t moved = size;
    while (moved > 0 && picks[moved - 1] == items.size() - size + moved - 1) --moved;
    if (moved == 0) return false;
    std::iota(picks.begin() + moved - 1, picks.end(), picks[moved - 1] + 1);
  }
}

}  // namespace sepset::learning
