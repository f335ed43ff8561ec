#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "sepset/graph/disjoint_sets.hpp"
#include "sepset/infer/approximate/node_orders.hpp"

namespace sepset::approximate {

/// Random spanning forests that together hold every factor. A factor's weight is the share of them that hold
/// it.
template <typename = void>
class SpanningForests {
 public:
  /// Also divides each factor's energies by its weight, which is the form that tree-reweighted messages use.
  SpanningForests(Field& field, RandomStream random) : weights_(field.links.size()) {
    PlainVector<Index> ends;  // One variable and link for each factor.
    PlainVector<Index> links;
    for (Index variable = 0; variable < field.variable_count; ++variable) {
      for (Index link = field.nodes[variable].first_link; link < field.nodes[variable + 1].first_link; ++link) {
        const Link& own = field.links[link];
        if (field.is_variable(own.other) ? own.other < variable : own.detail > 0) continue;
        ends.push_back(variable);
        links.push_back(link);
      }
    }
    PlainVector<Index> uses(links.size());
    const auto used = [&](Index count) {
      return static_cast<std::size_t>(std::count(uses.begin(), uses.end(), count));
    };
    do {
      add_forest(field, ends, links, uses, random);
    } while (forests_.size() < most_count &&
             (used(0) > 0 || (forests_.size() < least_count && used(forests_.size()) < uses.size())));
    if (used(0) > 0 && field.refusal.empty()) {
      field.refusal = detail::text({"so many factors overlap that ", most_count, " spanning forests leave ",
                                    used(0), " of them out; use WeightedMiniBuckets (wmb)"});
    }
    for (std::size_t factor = 0; factor < links.size() && field.refusal.empty(); ++factor)
      reweight(field, ends[factor], links[factor], static_cast<double>(uses[factor]) / forests_.size());
  }

  [[nodiscard]] Index size() const noexcept { return forests_.size(); }
  /// Pairs of a variable and its link to a factor, whose other variables are its children. Parents come first.
  [[nodiscard]] std::span<const Index> operator[](Index forest) const noexcept { return forests_[forest]; }
  [[nodiscard]] double weight(std::size_t link) const noexcept { return weights_[link]; }

 private:
  static constexpr Index least_count = 8;
  static constexpr Index most_count = 1024;

  /// Calls `visit(variable, its link)` for each end of a factor.
  template <typename Visit>
  static void for_each_end(const Field& field, Index variable, Index link, const Visit& visit) {
    const Link own = field.links[link];
    if (field.is_variable(own.other)) {
      visit(variable, link);
      visit(own.other, field.twin(own));
    } else {
      for (const Link& member : field.links_of(own.other)) visit(member.other, field.twin(member));
    }
  }

  /// Kruskal's algorithm, taking the least used factors first.
  void add_forest(const Field& field, std::span<const Index> ends, std::span<const Index> links,
                  std::span<Index> uses, RandomStream& random) {
    const PlainVector<Index> shuffled = random_permutation(to_index(links.size()), random);
    PlainVector<Index> keys;
    for (const Index factor : shuffled) keys.push_back(uses[factor]);
    const IndexLists by_uses = group_by_key(keys, forests_.size() + 1);
    detail::DisjointSets trees{field.variable_count};
    PlainVector<Index> seen_by(field.variable_count, no_index);
    PlainVector<std::uint8_t> is_chosen(field.links.size());
    for (Index group = 0; group < by_uses.size(); ++group) {
      for (const Index position : by_uses[group]) {
        const Index factor = shuffled[position];
        bool closes_cycle = false;
        for_each_end(field, ends[factor], links[factor], [&](Index variable, Index /*link*/) {
          closes_cycle = std::exchange(seen_by[trees.leader(variable)], factor) == factor || closes_cycle;
        });
        if (closes_cycle) continue;
        ++uses[factor];
        for_each_end(field, ends[factor], links[factor], [&](Index variable, Index link) {
          trees.join(ends[factor], variable);
          is_chosen[link] = 1;
        });
      }
    }
    list_outwards(field, is_chosen);
  }

  void list_outwards(const Field& field, std::span<std::uint8_t> is_chosen) {
    PlainVector<Index> open;
    for (Index root = 0; root < field.variable_count; ++root) {
      for (open.push_back(root); !open.empty();) {
        const Index parent = open.back();
        open.pop_back();
        for (Index link = field.nodes[parent].first_link; link < field.nodes[parent + 1].first_link; ++link) {
          if (is_chosen[link] == 0) continue;
          forests_.push(parent);
          forests_.push(link);
          for_each_end(field, parent, link, [&](Index variable, Index end) {
            is_chosen[end] = 0;
            if (variable != parent) open.push_back(variable);
          });
        }
      }
    }
    forests_.close();
  }

  void reweight(Field& field, Index variable, Index link, double weight) {
    for_each_end(field, variable, link, [&](Index /*variable*/, Index end) { weights_[end] = weight; });
    if (weight == 1) return;
    Link& own = field.links[link];
    const bool is_pair = field.is_variable(own.other);
    const Index function = is_pair ? own.detail : field.nodes[own.other].first_state;
    const auto [scaled, is_new] = scaled_[is_pair ? 1 : 0].try_emplace(
        {function, weight}, to_index(is_pair ? field.pair_functions.size() : field.wide_functions.size()));
    if (is_new)
      is_pair ? scale_pair(field, function, field.states(own.other), weight)
              : scale_wide(field, function, weight);
    if (!is_pair) return field.set_function(own.other, scaled->second);
    own.detail = scaled->second;
    field.links[field.twin(own)].detail = scaled->second + 1;
  }

  static void scale_pair(Field& field, Index function, Index columns, double weight) {
    const PairFunction pair = field.pair_functions[function];
    PlainVector<double> table;
    for (State x = 0; x < (pair.stride < 0 ? 1 : pair.states); ++x) {
      for (State y = 0; y < columns; ++y) table.push_back(field.row(function, x)[y] / weight);
    }
    pair.stride < 0 ? store_distance(field, table) : store_pair(field, table, pair.states, columns);
  }

  static void scale_wide(Field& field, Index function, double weight) {
    const WideFunction wide = field.wide_functions[function];
    PlainVector<double> table(std::span<const double>{field.energies}.subspan(wide.table, wide.entries));
    for (double& energy : table) energy /= weight;
    store_table(field, add_wide_function(field, wide.extents), table);
  }

  IndexLists forests_;
  PlainVector<double> weights_;
  std::map<std::pair<Index, double>, Index> scaled_[2];  // The copies of wide and of pair functions.
};

}  // namespace sepset::approximate
