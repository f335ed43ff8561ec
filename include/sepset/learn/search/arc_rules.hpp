#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sepset/graph/equivalence.hpp"
#include "sepset/learn/search/name_order.hpp"
#include "sepset/learn/search_options.hpp"

namespace sepset::learning {

/// Which arcs between the vertices a graph must and may have, in memory linear in the constraints. None leads
/// from a real variable to a discrete one.
template <typename Lazy = void>
class ArcRules : public NameOrder<Lazy> {
 public:
  using NameOrder<Lazy>::size;

  /// Throws `InvalidArgument` for an unknown name, or constraints that no DAG meets.
  explicit ArcRules(const Registry& variables, const Constraints& constraints = {})
      : NameOrder<Lazy>(variables),
        max_parents_(constraints.max_parents),
        tiers_(size(), no_index),
        required_(size()),
        forbidden_(size()) {
    const auto named = [&](const std::string& name) { return this->vertex(variables.at(name).index()); };
    for (const Index column : this->columns()) is_real_.push_back(variables[column].is_real() ? 1 : 0);
    for (const auto& [parent, child] : constraints.forbidden) forbidden_[named(child)].push_back(named(parent));
    for (std::vector<Index>& parents : forbidden_) parents = sorted_set(std::move(parents));
    for (Index tier = 0; tier < constraints.tiers.size(); ++tier) {
      for (const std::string& name : constraints.tiers[tier]) {
        if (std::exchange(tiers_[named(name)], tier) != no_index)
          detail::fail<InvalidArgument>({"variable '", name, "' is in two tiers"});
      }
    }
    Dag dag{size()};
    for (const auto& [parent, child] : constraints.required) {
      if (const char* const fault = add_required(dag, named(parent), named(child)))
        detail::fail<InvalidArgument>({"the required arc from '", parent, "' to '", child, "' ", fault});
    }
    for (Index child = 0; child < size(); ++child)
      required_[child] = sorted_set({dag.parents(child).begin(), dag.parents(child).end()});
  }

  [[nodiscard]] bool is_real(Index vertex) const noexcept { return is_real_[vertex] != 0; }
  [[nodiscard]] Index max_parents() const noexcept { return max_parents_; }
  [[nodiscard]] const ParentSets& required() const noexcept { return required_; }
  [[nodiscard]] bool requires_arc(Index parent, Index child) const noexcept {
    return std::ranges::binary_search(required_[child], parent);
  }
  [[nodiscard]] bool allows(Index parent, Index child) const noexcept {
    return parent != child && is_real_[parent] <= is_real_[child] &&
           (tiers_[parent] == no_index || tiers_[parent] <= tiers_[child]) &&
           !std::ranges::binary_search(forbidden_[child], parent) && !requires_arc(child, parent) &&
           (neighbours_.empty() || (std::ranges::binary_search(neighbours_[child], parent) &&
                                    std::ranges::binary_search(neighbours_[parent], child)));
  }

  /// From now on an arc is allowed only if each of its ends lists the other.
  void restrict_to(ParentSets neighbours) noexcept { neighbours_ = std::move(neighbours); }

  /// A class over the data's indices, on the vertices. It directs the edges that may point one way only, and
  /// those that follow.
  [[nodiscard]] Pdag directed(const Pdag& graph) const {
    Pdag mapped{size()};
    bool has_changed = false;
    for (Index vertex = 0; vertex < size(); ++vertex) {
      for (const Index parent : this->vertices(graph.parents(this->column(vertex))))
        mapped.set_arc(parent, vertex);
      for (const Index other : this->vertices(graph.neighbours(this->column(vertex)))) {
        if (other > vertex) break;
        if (allows(other, vertex) == allows(vertex, other)) {
          mapped.set_edge(other, vertex);
        } else {
          allows(other, vertex) ? mapped.set_arc(other, vertex) : mapped.set_arc(vertex, other);
          has_changed = true;
        }
      }
    }
    if (has_changed) apply_meek_rules(mapped);
    return mapped;
  }

 private:
  /// Returns what is wrong with the arc, or null.
  const char* add_required(Dag& dag, Index parent, Index child) const {
    if (is_real(parent) && !is_real(child)) return "leads from a real variable to a discrete one";
    if (!allows(parent, child)) return "is forbidden";
    if (!dag.add_arc(parent, child)) return "closes a cycle";
    return dag.parents(child).size() > max_parents_ ? "passes the limit on parents" : nullptr;
  }

  Index max_parents_;
  VertexFlags is_real_;
  std::vector<Index> tiers_;  // `no_index` for a free vertex, which so may follow any other.
  ParentSets required_;
  ParentSets forbidden_;
  ParentSets neighbours_;
};

}  // namespace sepset::learning
