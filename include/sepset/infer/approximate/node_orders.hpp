#pragma once

#include <algorithm>
#include <utility>

#include "sepset/infer/approximate/problem.hpp"

// Orders in which to visit a field's nodes.
namespace sepset::approximate {

/// The variables in the model's order, with each wide factor just before the last of its own.
[[nodiscard]] inline PlainVector<Index> sweep_order(const Field& field) {
  PlainVector<Index> order;
  order.reserve(field.node_count());
  PlainVector<Index> seen(field.node_count() - field.variable_count);
  for (Index variable = 0; variable < field.variable_count; ++variable) {
    for (const Link& link : seen.empty() ? std::span<const Link>{} : field.links_of(variable)) {
      if (!field.is_variable(link.other) &&
          ++seen[link.other - field.variable_count] == field.links_of(link.other).size())
        order.push_back(link.other);
    }
    order.push_back(variable);
  }
  return order;
}

/// The nodes that are not fixed, breadth first. If `needs_forest` and they hold a cycle, it returns false
/// early.
inline bool order_outwards(const Problem& problem, bool needs_forest, PlainVector<Index>& order) {
  const Field& field = problem.field;
  PlainVector<std::uint8_t> is_listed(field.node_count());
  order.clear();
  for (Index root = 0; root < field.node_count(); ++root) {
    if (is_listed[root] != 0 || !problem.is_free(root)) continue;
    is_listed[root] = 1;
    order.push_back(root);
    for (std::size_t next = order.size() - 1; next < order.size(); ++next) {
      int ways_back = order[next] == root ? 1 : 0;
      for (const Link& link : field.links_of(order[next])) {
        if (!problem.is_free(link.other)) continue;
        if (std::exchange(is_listed[link.other], std::uint8_t{1}) == 0) {
          order.push_back(link.other);
        } else if (++ways_back > 1 && needs_forest) {
          return false;
        }
      }
    }
  }
  return true;
}

/// The variables, each after the others of the factors whose scopes it ends: parents first, for a Bayesian
/// network and for a file that holds one as plain factors. It returns false if there is no such order.
inline bool order_by_scopes(const Field& field, PlainVector<Index>& order) {
  const auto leads_on = [&](Index node, const Link& link) {
    if (!field.is_variable(node)) return &link == &field.links_of(node).back();
    return field.is_variable(link.other) ? link.detail % 2 == 0
                                         : link.detail + 1 < field.links_of(link.other).size();
  };
  PlainVector<Index> waiting(field.node_count());
  PlainVector<Index> ready;
  for (Index node = 0; node < field.node_count(); ++node) {
    for (const Link& link : field.links_of(node)) waiting[node] += leads_on(node, link) ? 0U : 1U;
    if (waiting[node] == 0) ready.push_back(node);
  }
  order.clear();
  for (std::size_t next = 0; next < ready.size(); ++next) {
    const Index node = ready[next];
    if (field.is_variable(node)) order.push_back(node);
    for (const Link& link : field.links_of(node)) {
      if (leads_on(node, link) && --waiting[link.other] == 0) ready.push_back(link.other);
    }
  }
  return order.size() == field.variable_count;
}

/// Items grouped by their keys, each below `key_count` or `no_index` for none.
[[nodiscard]] inline IndexLists group_by_key(std::span<const Index> keys, Index key_count) {
  PlainVector<Index> starts(key_count + std::size_t{1});
  for (const Index key : keys) starts[key + 1] += key == no_index ? 0 : 1;
  for (Index key = 0; key < key_count; ++key) starts[key + 1] += starts[key];
  PlainVector<Index> items(starts.back());
  for (Index item = 0; item < keys.size(); ++item) {
    if (keys[item] != no_index) items[starts[keys[item]]++] = item;
  }
  IndexLists groups;
  for (Index key = 0, begin = 0; key < key_count; begin = starts[key++])
    groups.append({items.data() + begin, items.data() + starts[key]});
  return groups;
}

/// Reorders variables that are updated in turn so that no result changes, but consecutive ones share no factor
/// where that can be. A processor then overlaps their updates. It looks only so far ahead as a cache holds.
inline void interleave(const Field& field, std::span<Index> variables) {
  constexpr std::size_t window = 4096;
  PlainVector<Index> free_from(field.node_count());  // The first round after a node's last use.
  PlainVector<Index> rounds;
  for (Index first_round = 0; !variables.empty(); variables = variables.subspan(rounds.size())) {
    const PlainVector<Index> part{variables.first(std::min(window, variables.size()))};
    Index round_count = 0;
    rounds.clear();
    for (const Index variable : part) {
      Index round = first_round;
      for (const Link& link : field.links_of(variable)) round = std::max(round, free_from[link.other]);
      for (const Link& link : field.links_of(variable)) {
        if (!field.is_variable(link.other)) free_from[link.other] = round + 1;
      }
      free_from[variable] = round + 1;
      rounds.push_back(round - first_round);
      round_count = std::max(round_count, rounds.back() + 1);
    }
    const IndexLists groups = group_by_key(rounds, round_count);
    Index* next = variables.data();
    for (Index round = 0; round < round_count; ++round) {
      for (const Index position : groups[round]) *next++ = part[position];
    }
    first_round += round_count;
  }
}

/// Greedy colour classes of items 0, 1, ... `for_each_neighbour(item, visit)` names those that must differ.
template <typename Neighbours>
[[nodiscard]] IndexLists colour_classes(Index count, const Neighbours& for_each_neighbour) {
  PlainVector<Index> colours(count, no_index);
  PlainVector<Index> taken_by;
  for (Index item = 0; item < count; ++item) {
    for_each_neighbour(item, [&](Index other) {
      if (colours[other] != no_index) taken_by[colours[other]] = item;
    });
    Index& colour = colours[item] = 0;
    while (colour < taken_by.size() && taken_by[colour] == item) ++colour;
    if (colour == taken_by.size()) taken_by.push_back(no_index);
  }
  return group_by_key(colours, to_index(taken_by.size()));
}

}  // namespace sepset::approximate
