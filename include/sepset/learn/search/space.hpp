#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/core/progress.hpp"
#include "sepset/data/counter.hpp"
#include "sepset/graph/equivalence.hpp"
#include "sepset/graph/traversal.hpp"

namespace sepset {

/// What is known of the graph, by the variables' names.
struct Constraints {
  using Arcs = std::vector<std::pair<std::string, std::string>>;

  Arcs required{};  ///< Parent, then child.
  Arcs forbidden{};
  /// No arc leads to an earlier tier. A variable in none is free.
  std::vector<std::vector<std::string>> tiers{};
  Index max_parents = no_index;
};

struct SearchOptions {
  Constraints constraints{};
  std::uint64_t seed = 0;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the best score so far or, for a search by tests, the number of edges.
  ProgressCallback progress{};
};

namespace learning {

/// Each vertex's parents, in increasing order.
using ParentSets = std::vector<std::vector<Index>>;

/// The data and constraints as searches see them. Vertices are the variables in the order of their names, so
/// that the order of columns decides no tie.
template <typename = void>
class SearchSpace {
 public:
  /// Throws `InvalidArgument` for an unknown name, or constraints that no DAG meets.
  SearchSpace(const Dataset& data, const SearchOptions& options)
      : options_(options),
        sets_(data),
        columns_(data.variables().size()),
        vertices_(columns_.size()),
        required_(columns_.size()) {
    const Registry& variables = data.variables();
    std::iota(columns_.begin(), columns_.end(), 0);
    std::ranges::sort(columns_, {}, [&](Index column) { return std::string_view{variables[column].name()}; });
    for (Index vertex = 0; vertex < size(); ++vertex) vertices_[columns_[vertex]] = vertex;
    // Shards must ask for their counts in the same order.
    const unsigned workers = data.is_sharded() ? 1 : thread_count(options.threads);
    counters_.reserve(workers);
    for (unsigned worker = 0; worker < workers; ++worker) counters_.push_back({Counter<>{sets_}});
    read_constraints(options.constraints);
    if (data.size() > 0) sets_.reals.find_scatter(options.threads);
  }
  SearchSpace(const SearchSpace&) = delete;
  SearchSpace& operator=(const SearchSpace&) = delete;

  [[nodiscard]] const Dataset& data() const noexcept { return sets_.data(); }
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }
  [[nodiscard]] Index size() const noexcept { return to_index(columns_.size()); }
  [[nodiscard]] Index column(Index vertex) const noexcept { return columns_[vertex]; }
  [[nodiscard]] Index vertex(Index column) const noexcept { return vertices_[column]; }
  [[nodiscard]] Index states(Index vertex) const noexcept {
    return data().variables().cardinalities()[columns_[vertex]];
  }

  [[nodiscard]] bool is_real(Index vertex) const noexcept {
    return data().variables().has_reals() && data().variables()[columns_[vertex]].is_real();
  }

  [[nodiscard]] Index max_parents() const noexcept { return options_.constraints.max_parents; }
  [[nodiscard]] const ParentSets& required() const noexcept { return required_; }
  [[nodiscard]] bool requires_arc(Index parent, Index child) const noexcept {
    return std::ranges::binary_search(required_[child], parent);
  }
  [[nodiscard]] bool allows(Index parent, Index child) const noexcept {
    return is_allowed_[std::size_t{child} * size() + parent] != 0;
  }
  void forbid(Index parent, Index child) noexcept { is_allowed_[std::size_t{child} * size() + parent] = 0; }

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

  /// By the data's indices.
  [[nodiscard]] Dag to_dag(const ParentSets& parents) const {
    Dag dag{size()};
    for (Index child = 0; child < size(); ++child) {
      std::vector<Index> own = parents[child];
      for (Index& parent : own) parent = columns_[parent];
      static_cast<void>(dag.set_parents(columns_[child], own));
    }
    return dag;
  }
  [[nodiscard]] Pdag to_columns(const Pdag& graph) const {
    Pdag mapped{size()};
    for (Index vertex = 0; vertex < size(); ++vertex) {
      for (const Index parent : graph.parents(vertex)) mapped.set_arc(columns_[parent], columns_[vertex]);
      for (const Index other : graph.neighbours(vertex)) mapped.set_edge(columns_[other], columns_[vertex]);
    }
    return mapped;
  }

  /// Directs the edges of a class, by the data's indices, that may point one way only, and those that follow.
  void orient_constrained_edges(Pdag& graph) const {
    bool has_changed = false;
    for (Index child = 0; child < size(); ++child) {
      for (std::size_t slot = graph.neighbours(child).size(); slot-- > 0;) {
        const Index parent = graph.neighbours(child)[slot];
        if (allows(vertices_[child], vertices_[parent])) continue;
        graph.set_arc(parent, child);
        has_changed = true;
      }
    }
    if (has_changed) apply_meek_rules(graph);
  }

 private:
  struct alignas(64) Worker {
    Counter<> counter;
  };

  void read_constraints(const Constraints& constraints) {
    const auto named = [&](const std::string& name) { return vertices_[data().variables().at(name).index()]; };
    is_allowed_.resize(std::size_t{size()} * size(), 1);
    for (Index vertex = 0; vertex < size(); ++vertex) forbid(vertex, vertex);
    for (Index parent = 0; parent < size(); ++parent) {
      for (Index child = 0; is_real(parent) && child < size(); ++child) {
        if (!is_real(child)) forbid(parent, child);
      }
    }
    for (const auto& [parent, child] : constraints.forbidden) forbid(named(parent), named(child));
    std::vector<Index> earlier;
    for (const std::vector<std::string>& tier : constraints.tiers) {
      const std::size_t count = earlier.size();
      for (const std::string& name : tier) {
        if (std::ranges::count(earlier, named(name)) > 0)
          detail::fail<InvalidArgument>({"variable '", name, "' is in two tiers"});
        earlier.push_back(named(name));
        for (std::size_t i = 0; i < count; ++i) forbid(earlier.back(), earlier[i]);
      }
    }
    Dag dag{size()};
    for (const auto& [parent, child] : constraints.required) {
      const char* const fault =
          is_real(named(parent)) && !is_real(named(child))   ? "leads from a real variable to a discrete one"
          : !allows(named(parent), named(child))             ? "is forbidden"
          : !dag.add_arc(named(parent), named(child))        ? "closes a cycle"
          : dag.parents(named(child)).size() > max_parents() ? "passes the limit on parents"
                                                             : nullptr;
      if (fault != nullptr)
        detail::fail<InvalidArgument>({"the required arc from '", parent, "' to '", child, "' ", fault});
    }
    for (Index child = 0; child < size(); ++child) {
      required_[child] = flagged(flags_of(dag.parents(child), size()));
      for (const Index parent : required_[child]) forbid(child, parent);
    }
  }

  const SearchOptions& options_;
  RowSets<> sets_;
  std::vector<Index> columns_;
  std::vector<Index> vertices_;
  ParentSets required_;
  PlainVector<std::uint8_t> is_allowed_;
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

}  // namespace learning
}  // namespace sepset
