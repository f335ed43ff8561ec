#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "sepset/core/registry.hpp"
#include "sepset/graph/traversal.hpp"

namespace sepset::learning {

/// Each vertex's parents, in increasing order.
using ParentSets = std::vector<std::vector<Index>>;

/// In increasing order, each once.
inline std::vector<Index> sorted_set(std::vector<Index> vertices) {
  std::sort(vertices.begin(), vertices.end());
  vertices.erase(std::unique(vertices.begin(), vertices.end()), vertices.end());
  return vertices;
}

/// Numbers a data set's columns as vertices, in the order of their names, so that the order of columns decides
/// no tie.
template <typename = void>
class NameOrder {
 public:
  explicit NameOrder(const Registry& variables) : columns_(variables.size()), vertices_(variables.size()) {
    std::iota(columns_.begin(), columns_.end(), 0);
    std::ranges::sort(columns_, {}, [&](Index column) { return std::string_view{variables[column].name()}; });
    for (Index vertex = 0; vertex < size(); ++vertex) vertices_[columns_[vertex]] = vertex;
  }

  [[nodiscard]] Index size() const noexcept { return to_index(columns_.size()); }
  [[nodiscard]] std::span<const Index> columns() const noexcept { return columns_; }
  [[nodiscard]] Index column(Index vertex) const noexcept { return columns_[vertex]; }
  [[nodiscard]] Index vertex(Index column) const noexcept { return vertices_[column]; }

  /// In increasing order.
  [[nodiscard]] std::vector<Index> vertices(std::span<const Index> columns) const {
    std::vector<Index> all;
    for (const Index column : columns) all.push_back(vertices_[column]);
    return sorted_set(std::move(all));
  }

  /// Each gives a graph on the vertices the data's indices.
  [[nodiscard]] Dag to_columns(const ParentSets& parents) const {
    Dag dag{size()};
    for (Index child = 0; child < size(); ++child) set_parents(dag, child, parents[child]);
    return dag;
  }
  [[nodiscard]] Dag to_columns(const Dag& graph) const {
    Dag dag{size()};
    // With parents first, no arc needs a search for a cycle.
    for (const Index child : topological_order(graph))
      set_parents(dag, child, sorted_set({graph.parents(child).begin(), graph.parents(child).end()}));
    return dag;
  }
  [[nodiscard]] Pdag to_columns(const Pdag& graph) const {
    Pdag mapped{size()};
    for (Index vertex = 0; vertex < size(); ++vertex) {
      for (const Index parent : graph.parents(vertex)) mapped.set_arc(columns_[parent], columns_[vertex]);
      for (const Index other : graph.neighbours(vertex)) {
        if (other < vertex) mapped.set_edge(columns_[other], columns_[vertex]);
      }
    }
    return mapped;
  }

 private:
  void set_parents(Dag& dag, Index child, std::vector<Index> parents) const {
    for (Index& parent : parents) parent = columns_[parent];
    static_cast<void>(dag.set_parents(columns_[child], parents));
  }

  std::vector<Index> columns_;
  std::vector<Index> vertices_;
};

}  // namespace sepset::learning
