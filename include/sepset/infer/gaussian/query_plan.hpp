#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include "sepset/core/evidence.hpp"
#include "sepset/factor/gaussian_terms.hpp"
#include "sepset/graph/disjoint_sets.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/plan/cost.hpp"
#include "sepset/plan/fronts.hpp"
#include "sepset/plan/minimum_degree.hpp"

namespace sepset::gaussian {

/// Each coordinate's observed value, or NaN.
inline void load_coordinates(const Evidence& evidence, PlainVector<double>& values) {
  const Registry& variables = evidence.variables();
  values.clear();
  values.resize(variables.coordinate_count(), NAN);
  for (Index variable = 0; variable < variables.size(); ++variable) {
    const std::span<const double> numbers = evidence.numbers(variable);
    if (!numbers.empty())
      std::copy(numbers.begin(), numbers.end(), &values[variables.first_coordinate(variable)]);
  }
}

/// All that a plan depends on besides the model's shape.
struct Request {
  VertexFlags is_free;    ///< For each coordinate.
  VertexFlags is_known;   ///< For each variable: whether the evidence says anything of it.
  VertexFlags is_hidden;  ///< For each variable: whether it has several states, and none is observed.
  PlainVector<Index> targets;
  bool is_joint = false;  ///< One covariance over all targets is wanted, not one for each.
  bool prunes = false;    ///< Terms may go if they lead to no target or evidence.

  friend bool operator==(const Request&, const Request&) = default;
};

/// A strong elimination order: real variables go first, for each configuration of the hidden discrete variables
/// around them, and leave a table over those. A part holds the connected sets that have the same such border.
///
/// Its items are numbered: the terms, then the entries, then the blocks whose covariance is wanted.
template <typename T = double>
class QueryPlan {
 public:
  struct Part {
    std::vector<Index> border;
    PlainVector<Index> items;
    plan::Fronts fronts;
    std::size_t rows;  ///< Where its fronts' rows lie among those of all parts.
    /// For each front, whether it or one below it has a block with a free coordinate.
    VertexFlags is_wanted{};
  };

  Request request;
  IndexLists blocks;
  std::vector<Part> parts;
  std::size_t row_entries = 0;
  std::size_t stack_entries = 0;
  std::size_t front_entries = 0;
  Cost cost;

  /// `ranks` orders the variables; if it is empty, coordinates go by minimum degree. Planning stops, with
  /// `cost.is_lower_bound`, once it has passed the memory limit.
  QueryPlan(const GaussianTerms& terms, const Registry& variables, Request asked, std::span<const Index> ranks,
            std::size_t memory_limit)
      : request(std::move(asked)) {
    for (const Index target : request.targets) {
      for (Index i = 0; i < variables[target].dimension(); ++i)
        blocks.push(variables.first_coordinate(target) + i);
      if (!request.is_joint && variables[target].is_real()) blocks.close();
    }
    if (request.is_joint) blocks.close();
    const IndexLists scopes = free_scopes(terms);
    PlainVector<Index> local(request.is_free.size(), no_index);
    for (auto& [border, items] : group(terms, variables, scopes)) {
      plan::Structure structure;
      PlainVector<Index> names;
      double pairs = 0;
      for (const Index item : items) {
        for (const Index coordinate : scopes[item]) {
          if (local[coordinate] == no_index) names.push_back(coordinate);
          structure.scopes.push(local[coordinate] = std::min(local[coordinate], to_index(names.size() - 1)));
        }
        structure.scopes.close();
        pairs += static_cast<double>(scopes[item].size() * scopes[item].size());
        note_clique(variables, scopes[item]);
      }
      structure.cardinalities.resize(names.size(), 1);
      // Indices in the order's search have 31 bits.
      const auto room =
          static_cast<std::size_t>(std::clamp((static_cast<double>(memory_limit) - cost.bytes) / 8, 0.0, 1e9));
      if (pairs > static_cast<double>(room) && stop(8 * pairs)) return;
      const plan::BucketTree tree{structure, order_of(structure, variables, names, ranks), room};
      if (tree.size() < names.size() && stop(8 * static_cast<double>(room) + 8)) return;
      add_part({border, std::move(items), plan::Fronts{structure, tree, names}, row_entries}, terms, variables,
               scopes);
    }
    cost.bytes += 8 * static_cast<double>(stack_entries + front_entries);
  }

  [[nodiscard]] static Index first_block(const GaussianTerms& terms) noexcept {
    return terms.size() + to_index(terms.entries.size());
  }

 private:
  [[nodiscard]] IndexLists free_scopes(const GaussianTerms& terms) const {
    IndexLists scopes;
    const auto add = [&](std::span<const Index> coordinates) {
      for (const Index coordinate : coordinates) {
        if (coordinate != no_index && request.is_free[coordinate] != 0) scopes.push(coordinate);
      }
      scopes.close();
    };
    for (Index term = 0; term < terms.size(); ++term) add(terms.coordinates(term));
    for (const auto& entry : terms.entries)
      add(std::array{entry.row, entry.column == entry.row ? no_index : entry.column});
    for (Index block = 0; block < blocks.size(); ++block) add(blocks[block]);
    // A coordinate that nothing mentions must still be found improper.
    for (Index coordinate = 0; !request.prunes && coordinate < request.is_free.size(); ++coordinate)
      add({&coordinate, 1});
    return scopes;
  }

  [[nodiscard]] VertexFlags needed_terms(const GaussianTerms& terms) const {
    if (!request.prunes) return VertexFlags(terms.size(), 1);
    PlainVector<Index> term_of(request.is_known.size(), no_index);
    for (Index term = 0; term < terms.size(); ++term) term_of[terms.variables(term).back()] = term;
    VertexFlags variables = request.is_known;
    for (const Index target : request.targets) variables[target] = 1;
    flag_reachable(variables, [&](Index variable) {
      return term_of[variable] == no_index ? std::span<const Index>{} : terms.variables(term_of[variable]);
    });
    VertexFlags needed(terms.size());
    for (Index term = 0; term < terms.size(); ++term) needed[term] = variables[terms.variables(term).back()];
    return needed;
  }

  /// The items of each border.
  [[nodiscard]] std::map<std::vector<Index>, PlainVector<Index>> group(const GaussianTerms& terms,
                                                                       const Registry& variables,
                                                                       const IndexLists& scopes) const {
    const VertexFlags needed = needed_terms(terms);
    const auto is_needed = [&](Index item) { return item >= terms.size() || needed[item] != 0; };
    // Coordinates and then terms, which are on their own if they have no free one.
    const Index first_term = variables.coordinate_count();
    detail::DisjointSets groups{first_term + std::size_t{terms.size()}};
    const auto group_of = [&](Index item) {
      return !scopes[item].empty() ? groups.leader(scopes[item][0])
             : item < terms.size() ? first_term + item
                                   : no_index;
    };
    std::map<Index, std::vector<Index>> borders;
    const bool has_borders = std::ranges::count(request.is_hidden, 1) > 0;
    for (Index item = 0; has_borders && item < scopes.size(); ++item) {
      for (const Index coordinate : scopes[item]) {
        if (is_needed(item)) groups.join(scopes[item][0], coordinate);
      }
    }
    for (Index term = 0; term < terms.size(); ++term) {
      for (const Index selector : terms.selectors(term)) {
        if (is_needed(term) && request.is_hidden[selector] != 0) borders[group_of(term)].push_back(selector);
      }
    }
    for (auto& [leader, border] : borders) {
      std::sort(border.begin(), border.end());
      border.erase(std::unique(border.begin(), border.end()), border.end());
    }
    std::map<std::vector<Index>, PlainVector<Index>> items;
    PlainVector<Index>& unbordered = items[{}];
    for (Index item = 0; item < scopes.size(); ++item) {
      const auto border = has_borders ? borders.find(group_of(item)) : borders.end();
      if (is_needed(item)) (border == borders.end() ? unbordered : items[border->second]).push_back(item);
    }
    return items;
  }

  static plan::Order order_of(const plan::Structure& structure, const Registry& variables,
                              std::span<const Index> names, std::span<const Index> ranks) {
    if (ranks.empty()) return plan::minimum_degree_order<T>(structure);
    plan::Order order(names.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index own) {
      return std::pair{ranks[variables.variable_at(names[own])], own};
    });
    return order;
  }

  bool stop(double bytes) noexcept {
    cost.bytes += bytes;
    return cost.is_lower_bound = true;
  }

  void note_clique(const Registry& variables, std::span<const Index> coordinates) {
    if (static_cast<double>(coordinates.size() * coordinates.size()) <= cost.largest_clique_entries) return;
    PlainVector<Index> members;
    for (const Index coordinate : coordinates) members.push_back(variables.variable_at(coordinate));
    std::sort(members.begin(), members.end());
    cost.largest_clique.clear();
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (i == 0 || members[i] != members[i - 1]) cost.largest_clique.push_back(variables[members[i]]);
    }
    cost.width = to_index(coordinates.size() - 1);
    cost.largest_clique_entries = static_cast<double>(coordinates.size() * coordinates.size());
  }

  void add_part(Part part, const GaussianTerms& terms, const Registry& variables, const IndexLists& scopes) {
    const plan::Fronts& fronts = part.fronts;
    part.is_wanted.resize(fronts.size());
    for (Index front = 0; front < fronts.size(); ++front) {
      for (Index scope = fronts.scopes().first(front); scope != no_index; scope = fronts.scopes().next(scope)) {
        if (part.items[scope] - first_block(terms) < blocks.size() && !scopes[part.items[scope]].empty())
          part.is_wanted[front] = 1;
      }
      if (part.is_wanted[front] != 0 && fronts[front].parent != no_index)
        part.is_wanted[fronts[front].parent] = 1;
    }
    const std::span<const Index> widest = fronts.members(fronts.widest);
    note_clique(variables, widest);
    row_entries += fronts.row_entries;
    stack_entries = std::max(stack_entries, fronts.stack_entries);
    front_entries = std::max(front_entries, (widest.size() + 1) * (widest.size() + 1));
    double configurations = 1;
    for (const Index variable : part.border) configurations *= variables.cardinalities()[variable];
    if (configurations > cost.passes) {
      cost.passes = configurations;
      cost.conditioned.clear();
      for (const Index variable : part.border) cost.conditioned.push_back(variables[variable]);
    }
    // A front costs about a hundred operations to set up.
    cost.operations += configurations * (fronts.operations + 100.0 * fronts.size());
    cost.total_clique_entries += static_cast<double>(fronts.row_entries);
    cost.bytes += 8 * (static_cast<double>(fronts.row_entries) + 4 * configurations);
    parts.push_back(std::move(part));
  }
};

}  // namespace sepset::gaussian
