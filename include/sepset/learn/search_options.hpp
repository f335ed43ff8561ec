#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/graph/pdag.hpp"

namespace sepset {

/// What is known of the graph, by the variables' names.
struct Constraints {
  /// Each is a parent, then its child.
  using Arcs = std::vector<std::pair<std::string, std::string>>;

  Arcs required{};   ///< Arcs that the graph must have.
  Arcs forbidden{};  ///< Arcs that it must not have.
  /// No arc leads to an earlier tier. A variable in none is free.
  std::vector<std::vector<std::string>> tiers{};
  Index max_parents = no_index;  ///< Of each variable.
};

/// The options of every search for a DAG or a class.
struct SearchOptions {
  Constraints constraints{};  ///< A search that cannot keep to one refuses it.
  /// For `PcStable` and `Mmhc`: a pair is independent if a test's p-value is above this.
  double significance = 0.05;
  /// For `PcStable` and `Mmhc`: the most variables that a test is given.
  Index max_given = no_index;
  /// For `TabuSearch` and `Mmhc`: how many recent graphs are avoided, and how many moves may be fruitless.
  std::size_t tenure = 100;
  /// For `OrderSearch`: the random kicks for each variable in a round.
  std::size_t effort = 10;
  std::uint64_t seed = 0;  ///< The same seed gives the same result.
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the best score so far or, for a search by tests, the number of edges.
  ProgressCallback progress{};
};

/// A search that returns a DAG, or a class of them.
template <typename S>
concept StructureSearch = requires(const S& search, const Dataset& data) {
  requires std::same_as<decltype(search.learn(data)), Dag> || std::same_as<decltype(search.learn(data)), Pdag>;
};

namespace learning {

/// A search with `options()` shares its constraints and callback with the learners that wrap it.
template <StructureSearch Search>
[[nodiscard]] SearchOptions options_of([[maybe_unused]] const Search& search) {
  if constexpr (requires { SearchOptions{search.options()}; }) return search.options();
  return {};
}

}  // namespace learning

}  // namespace sepset
