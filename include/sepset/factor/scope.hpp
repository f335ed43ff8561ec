#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/registry.hpp"

namespace sepset {

/// An ordered list of variables, written `{a, b}` or given as a vector of handles.
class Scope {
 public:
  Scope() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Scope(std::initializer_list<Variable<>> variables) : variables_(variables) {}
  template <std::derived_from<Variable<>> Handle>
  Scope(const std::vector<Handle>& variables) : variables_(variables.begin(), variables.end()) {}
  // NOLINTEND(google-explicit-constructor)

  Scope(const Registry& registry, std::span<const Index> indices) {
    for (const Index index : indices) push_back(registry[index]);
  }

  [[nodiscard]] std::size_t size() const noexcept { return variables_.size(); }
  [[nodiscard]] bool empty() const noexcept { return variables_.empty(); }
  [[nodiscard]] const Variable<>& operator[](std::size_t position) const noexcept {
    return variables_[position];
  }
  [[nodiscard]] std::vector<Variable<>>::const_iterator begin() const noexcept { return variables_.begin(); }
  [[nodiscard]] std::vector<Variable<>>::const_iterator end() const noexcept { return variables_.end(); }

  void push_back(const Variable<>& variable) { variables_.push_back(variable); }

  /// A variable's position, or `size()`.
  [[nodiscard]] std::size_t find(const Variable<>& variable) const noexcept {
    std::size_t position = 0;
    while (position < size() && !(variables_[position] == variable)) ++position;
    return position;
  }
  [[nodiscard]] bool contains(const Variable<>& variable) const noexcept { return find(variable) < size(); }

  [[nodiscard]] SEPSET_NOINLINE std::vector<Index> extents() const {
    std::vector<Index> extents(size());
    for (std::size_t axis = 0; axis < size(); ++axis) extents[axis] = variables_[axis].cardinality();
    return extents;
  }

  /// Throws `InvalidArgument` if a variable is listed twice.
  void require_distinct() const {
    // Only a variable whose index came before needs a search, so a wide scope takes linear time.
    Index highest = 0;
    for (const Variable<>& variable : variables_) highest = std::max(highest, variable.index());
    const bool is_wide = size() * size() > highest + std::size_t{64};
    PlainVector<std::uint8_t> seen(is_wide ? highest + std::size_t{1} : 0);
    for (std::size_t axis = 0; axis < size(); ++axis) {
      if (is_wide && std::exchange(seen[variables_[axis].index()], std::uint8_t{1}) == 0) continue;
      if (find(variables_[axis]) != axis) {
        detail::fail<InvalidArgument>(
            {"variable '", variables_[axis].name(), "' is listed twice in one scope"});
      }
    }
  }

  /// Throws `InvalidArgument` for a repeated variable or one from another model.
  [[nodiscard]] SEPSET_NOINLINE std::vector<Index> indices_in(const Registry& registry) const {
    require_distinct();
    std::vector<Index> indices(size());
    bool has_twins = false;
    for (std::size_t axis = 0; axis < size(); ++axis) {
      indices[axis] = registry.index_of(variables_[axis]);
      has_twins = has_twins || !(registry[indices[axis]] == variables_[axis]);
    }
    // Handles of two models may stand for one variable of an engine.
    if (has_twins) Scope{registry, indices}.require_distinct();
    return indices;
  }

  /// The entry of a table over this scope that hard observations of all its variables select, in any order.
  [[nodiscard]] std::size_t entry_of(std::span<const Observation> observations) const {
    std::vector<State> states(size(), unobserved);
    for (const Observation& observation : observations) {
      const std::size_t axis = find(observation.variable);
      if (axis == size() || states[axis] != unobserved) {
        detail::fail<InvalidArgument>(
            {"variable '", observation.variable.name(), "' is named twice or does not index this table"});
      }
      states[axis] = observation.state;
    }
    for (std::size_t axis = 0; axis < size(); ++axis) {
      if (states[axis] == unobserved)
        detail::fail<InvalidArgument>({"no state is given for '", variables_[axis].name(), "'"});
    }
    return entry_position(states, extents());
  }

  friend bool operator==(const Scope& a, const Scope& b) { return a.variables_ == b.variables_; }

  friend std::ostream& operator<<(std::ostream& out, const Scope& scope) {
    for (std::size_t axis = 0; axis < scope.size(); ++axis)
      out << (axis == 0 ? "" : ", ") << scope[axis].name();
    return out;
  }

 private:
  std::vector<Variable<>> variables_;
};

}  // namespace sepset
