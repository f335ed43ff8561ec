#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/factor/algebra.hpp"
#include "sepset/graph/cliques.hpp"
#include "sepset/graph/separators.hpp"

// How a graph relates to a small distribution, given as one table that need not be normalised. Vertex i stands
// for the variable whose `index()` is i, and the table must hold them all. Probabilities that differ by less
// than the `tolerance`, relatively, count as equal.
namespace sepset {

/// Probabilities this close, relatively, count as equal.
inline constexpr double independence_tolerance = 1e-9;
/// Checking every separation takes time 3^n in the vertices.
inline constexpr Index max_mapped_vertices = 12;

/// Whether `a` and `b` are independent given `given`. Throws `InvalidArgument` unless the three are disjoint.
template <std::floating_point T>
[[nodiscard]] bool is_independent(const TableFactor<T>& joint, const Scope& a, const Scope& b,
                                  const Scope& given = {},
                                  double tolerance = std::max(independence_tolerance,
                                                              100.0 * std::numeric_limits<T>::epsilon())) {
  Scope all = given;
  for (const Scope* part : {&a, &b}) {
    for (const Variable<>& variable : *part) all.push_back(variable);
  }
  all.require_distinct();
  const Table<T> table = normalize(marginalize(joint, all)).table().as(Entries::potentials);
  const std::size_t rows = entry_count(a.extents());
  const std::size_t columns = entry_count(b.extents());
  for (std::size_t first = 0; first < table.size(); first += rows * columns) {
    const std::span<const T> slice = table.values().subspan(first, rows * columns);
    std::vector<double> of_a(rows);
    std::vector<double> of_b(columns);
    double total = 0;
    for (std::size_t i = 0; i < slice.size(); ++i) {
      for (double* sum : {&of_a[i / columns], &of_b[i % columns], &total})
        *sum += static_cast<double>(slice[i]);
    }
    for (std::size_t i = 0; total > 0 && i < slice.size(); ++i) {
      const double product = of_a[i / columns] / total * of_b[i % columns];
      if (std::abs(static_cast<double>(slice[i]) - product) > tolerance * product) return false;
    }
  }
  return true;
}

namespace detail {

/// A distribution whose variables are found by vertex.
template <std::floating_point T>
class MappedJoint {
 public:
  MappedJoint(const TableFactor<T>& joint, Index vertices, bool lists_subsets)
      : joint_(joint), axes_(vertices, dynamic) {
    for (std::size_t axis = 0; axis < joint.scope().size(); ++axis) {
      if (joint.scope()[axis].index() < vertices) axes_[joint.scope()[axis].index()] = axis;
    }
    if (joint.scope().size() != vertices || std::count(axes_.begin(), axes_.end(), dynamic) > 0)
      fail<InvalidArgument>(
          {"the table must be over exactly the variables of the graph's ", vertices, " vertices"});
    if (lists_subsets && vertices > max_mapped_vertices)
      fail<InvalidArgument>({"checking every separation is limited to ", max_mapped_vertices,
                             " vertices, and the graph has ", vertices});
  }

  [[nodiscard]] std::size_t axis(Index vertex) const noexcept { return axes_[vertex]; }

  [[nodiscard]] bool holds(Vertices a, Vertices b, Vertices given) const {
    return b.empty() || is_independent(joint_, scope(a), scope(b), scope(given));
  }

 private:
  [[nodiscard]] Scope scope(Vertices vertices) const {
    Scope variables;
    for (const Index vertex : vertices) variables.push_back(joint_.scope()[axes_[vertex]]);
    return variables;
  }

  const TableFactor<T>& joint_;
  std::vector<std::size_t> axes_;
};

inline std::vector<Index> subset(unsigned bits) {
  std::vector<Index> members;
  for (Index vertex = 0; bits >> vertex != 0; ++vertex) {
    if ((bits >> vertex & 1U) != 0) members.push_back(vertex);
  }
  return members;
}

/// Takes from `values` their projection on a unit vector.
inline void project_out(std::span<const double> unit, std::span<double> values) noexcept {
  double product = 0;
  for (std::size_t i = 0; i < unit.size(); ++i) product += unit[i] * values[i];
  for (std::size_t i = 0; i < unit.size(); ++i) values[i] -= product * unit[i];
}

}  // namespace detail

/// Whether every separation in the graph is an independence of the distribution.
template <MixedGraph G, std::floating_point T>
[[nodiscard]] bool is_i_map(const G& graph, const TableFactor<T>& joint) {
  const detail::MappedJoint<T> mapped{joint, graph.size(), !std::same_as<G, Dag>};
  if constexpr (std::same_as<G, Dag>) {
    // In a DAG the local statements imply the rest, zeros or not.
    return std::ranges::all_of(local_independencies(graph), [&](const LocalIndependence& local) {
      return mapped.holds({local.vertex}, local.others, local.given);
    });
  } else {
    const unsigned all = (1U << graph.size()) - 1;
    for (unsigned given = 0; given <= all; ++given) {
      for (unsigned part = all & ~given; part != 0; part = (part - 1) & ~given) {
        const std::vector<Index> a = detail::subset(part);
        const std::vector<Index> z = detail::subset(given);
        const std::vector<Index> b = separated_from(graph, a, z);
        // A statement whose side can grow follows from the larger one.
        if (!b.empty() && a[0] < b[0] && separated_from(graph, b, z) == a && !mapped.holds(a, b, z))
          return false;
      }
    }
    return true;
  }
}

/// Whether the separations are exactly the independencies.
template <MixedGraph G, std::floating_point T>
[[nodiscard]] bool is_perfect_map(const G& graph, const TableFactor<T>& joint) {
  const detail::MappedJoint<T> mapped{joint, graph.size(), true};
  for (unsigned given = 0; given < 1U << graph.size(); ++given) {
    const std::vector<Index> z = detail::subset(given);
    for (const Index a : detail::subset(((1U << graph.size()) - 1) & ~given)) {
      for (const Index b : detail::subset(((1U << a) - 1) & ~given)) {
        if (!separated(graph, {a}, {b}, z) && mapped.holds({a}, {b}, z)) return false;
      }
    }
  }
  return is_i_map(graph, joint);
}

/// Whether the distribution is the product of each variable's conditional on its parents.
template <std::floating_point T>
[[nodiscard]] bool factorises(const Dag& dag, const TableFactor<T>& joint) {
  return is_i_map(dag, joint);
}

/// Whether it is a product of potentials on the cliques. Without zeros that is being an I-map (Hammersley and
/// Clifford). With them it is more: the zeros must be those of cliques, and the other entries' logs a sum over
/// them.
template <std::floating_point T>
[[nodiscard]] bool factorises(const UndirectedGraph& graph, const TableFactor<T>& joint) {
  const detail::MappedJoint<T> mapped{joint, graph.size(), true};
  const Table<T> energies = joint.table().as(Entries::energies);
  const auto is_possible = [&](std::size_t entry) { return energies.values()[entry] < MinSum::zero<T>(); };
  if (std::ranges::count(energies.values(), MinSum::zero<T>()) == 0) return is_i_map(graph, joint);
  if (energies.size() > 4096)
    detail::fail<InvalidArgument>(
        {"with zeros, factorisation is checked for at most 4096 entries, and the table has ", energies.size()});
  std::vector<double> rest(energies.size());
  for (std::size_t entry = 0; entry < rest.size(); ++entry)
    rest[entry] = is_possible(entry) ? static_cast<double>(energies.values()[entry]) : 0;
  std::vector<bool> is_excluded(rest.size());
  std::vector<std::vector<double>> basis;
  for (const std::vector<Index>& clique : maximal_cliques(graph)) {
    std::vector<std::vector<std::size_t>> groups;  // The entries that agree on the clique.
    std::vector<State> states(graph.size());
    for (std::size_t entry = 0; entry < rest.size(); ++entry, next_entry(states, energies.extents())) {
      std::size_t group = 0;
      for (const Index vertex : clique)
        group = group * energies.extents()[mapped.axis(vertex)] + states[mapped.axis(vertex)];
      groups.resize(std::max(groups.size(), group + 1));
      groups[group].push_back(entry);
    }
    if (groups.size() == rest.size()) return true;
    for (const std::vector<std::size_t>& group : groups) {
      const bool is_zero = std::none_of(group.begin(), group.end(), is_possible);
      std::vector<double> indicator(rest.size());
      for (const std::size_t entry : group) {
        indicator[entry] = is_possible(entry) ? 1 : 0;
        is_excluded[entry] = is_excluded[entry] || is_zero;
      }
      for (const std::vector<double>& unit : basis) detail::project_out(unit, indicator);
      double length = 0;
      for (const double value : indicator) length += value * value;
      if (length < 1e-12) continue;
      for (double& value : indicator) value /= std::sqrt(length);
      detail::project_out(basis.emplace_back(std::move(indicator)), rest);
    }
  }
  const double tolerance = std::max(independence_tolerance, 1000.0 * std::numeric_limits<T>::epsilon());
  for (std::size_t entry = 0; entry < rest.size(); ++entry) {
    if (is_possible(entry) ? std::abs(rest[entry]) > tolerance : !is_excluded[entry]) return false;
  }
  return true;
}

}  // namespace sepset
