#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "sepset/learn/independence_tests.hpp"
#include "sepset/learn/search/space.hpp"

// Structures that are trees. Each pair of variables is measured on the rows that have both.
namespace sepset {

namespace learning {

/// Prim's algorithm from the first name, on mutual information given the class, which is `no_index` for none.
template <typename = void>
Dag information_tree(const Dataset& data, Index class_column, unsigned threads) {
  const SearchOptions options{.threads = threads};
  SearchSpace<> space{data, options};
  const Index given = class_column == no_index ? no_index : space.vertex(class_column);
  ParentSets parents(space.size());
  std::vector<Index> outside;
  for (Index vertex = space.size(); vertex-- > 0;) {
    if (vertex != given) outside.push_back(vertex);
  }
  std::vector<double> strongest(space.size(), -1);
  while (!outside.empty()) {
    const auto next = std::ranges::max_element(outside, {}, [&](Index vertex) {
      // Discrete variables join first, so that none gets a real parent.
      return std::tuple{!space.is_real(vertex), strongest[vertex], ~vertex};
    });
    const Index joined = *next;
    outside.erase(next);
    if (given != no_index) parents[joined].push_back(given);
    space.for_each(outside.size(), 1, [&](Counter<>& counter, Index item) {
      const Index vertex = outside[item];
      const std::array scope{space.column(joined), space.column(vertex), class_column};
      const double statistic = GSquared{}(counter, std::span{scope}.first(given == no_index ? 2 : 3)).statistic;
      if (statistic <= strongest[vertex]) return;
      strongest[vertex] = statistic;
      parents[vertex] = {joined};
    });
  }
  return space.to_columns(parents);
}

}  // namespace learning

/// The tree of highest likelihood, directed away from the variable whose name is first.
struct ChowLiu {
  unsigned threads = 0;  ///< Zero means all. The result does not depend on it.

  /// Vertex i is the data's variable i.
  template <std::same_as<Dataset> Data>
  [[nodiscard]] Dag learn(const Data& data) const {
    return learning::information_tree<std::void_t<Data>>(data, no_index, threads);
  }
};

/// The class is the only parent of every other variable.
struct NaiveBayes {
  std::string class_name;  ///< The class's column.

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    const Index root = data.variables().at(class_name).index();
    Dag dag{data.variables().size()};
    for (Index feature = 0; feature < dag.size(); ++feature) static_cast<void>(dag.add_arc(root, feature));
    return dag;
  }
};

/// Tree-augmented naive Bayes: the other variables also form the tree of highest likelihood given the class.
struct Tan {
  std::string class_name;  ///< The class's column.
  unsigned threads = 0;    ///< Zero means all. The result does not depend on it.

  /// Vertex i is the data's variable i.
  template <std::same_as<Dataset> Data>
  [[nodiscard]] Dag learn(const Data& data) const {
    return learning::information_tree<std::void_t<Data>>(data, data.variables().at(class_name).index(),
                                                         threads);
  }
};

}  // namespace sepset
