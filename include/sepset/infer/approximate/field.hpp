#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sepset/factor/chain.hpp"
#include "sepset/factor/messages.hpp"
#include "sepset/plan/cost.hpp"

// The approximate engines' own copy of a model: energies in `double`, on a graph laid out for local updates.
namespace sepset::approximate {

inline constexpr double forbidden = std::numeric_limits<double>::infinity();
/// Weights down to this share of their function's largest can be multiplied without a check on each product.
inline constexpr double least_weight = 1e-75;

/// A function over two variables, seen from one of them: a row for each of its states, along the other's.
/// Functions `f` and `f ^ 1` are the two views of one; the even one is from the first variable of its scope.
struct PairFunction {
  enum class Form : std::uint8_t {
    rows,    ///< Each entry is read.
    potts,   ///< Attractive, with one value off the diagonal.
    banded,  ///< Constant from the distance `band` on.
    linear,  ///< Banded, with energies that are linear within the band.
  };

  std::size_t first = 0;
  /// From row to row. It is -1 for a function of the distance, whose rows overlap.
  std::ptrdiff_t stride = 0;
  Index states = 0;  ///< The number of rows.
  Index width = 0;   ///< The padded length of a row.
  Index band = 0;
  Form form = Form::rows;
  bool has_zeros = false;
  bool is_mild = true;  ///< No weight lies between zero and `least_weight`.
};

/// The members of a user's factor that engines call.
struct ErasedFactor {
  std::shared_ptr<const void> factor;
  double (*energy)(const void*, std::span<const State>) = nullptr;
  void (*sums)(const void*, const Messages<SumProduct>&) = nullptr;
  void (*soft_sums)(const void*, const Messages<SoftMinSum>&) = nullptr;
  void (*minima)(const void*, const Messages<MinSum>&) = nullptr;
};

/// A function over more variables, in at least one of three forms.
struct WideFunction {
  PlainVector<Index> extents;
  PlainVector<Index> offsets;   ///< Where each position's padded message begins, and where the last ends.
  std::size_t table = dynamic;  ///< Where its entries begin, if it has a table.
  std::size_t entries = 0;
  bool is_binary = false;
  bool has_zeros = true;
  bool is_mild = true;
  bool is_long = false;  ///< A chain that takes longer to evaluate than a few of its steps do.
  std::shared_ptr<const Chain> chain;
  PlainVector<double> move_energies;
  ErasedFactor erased;

  [[nodiscard]] bool has_table() const noexcept { return table != dynamic; }
  [[nodiscard]] bool has_messages() const noexcept { return has_table() || chain || erased.sums != nullptr; }
};

/// One end of an edge.
struct Link {
  Index other;  ///< A node.
  /// Between variables, the pair function seen from here. From a variable to a factor, the variable's position
  /// in its scope. From a factor, the stride of the variable in its table.
  Index detail;
  Index outbox;  ///< Where a message to `other` goes.
};

/// The nodes are the variables and then the wide factors; a factor over two variables is an edge, and those
/// over one are summed. Each node has an inbox, with a padded message for each of its links in turn.
/// Every function's least energy is zero, and `constant` holds what was taken off.
struct Field {
  struct Node {
    Index first_link;
    Index inbox;
    Index first_state;  ///< In arrays of padded states. For a factor, its function instead.
    Index states;       ///< For a factor, where its table begins, or `no_index`.
  };

  Index variable_count = 0;  ///< Auxiliary ones too.
  bool is_binary = true;     ///< Then every width is two; else each is a multiple of four.
  bool is_directed = false;
  bool has_zeros = false;  ///< In a function over several variables.
  bool has_long_chains = false;
  bool is_mild = true;
  double constant = 0;
  double highest_energy = 0;  ///< At least the highest finite one of a table or chain over several variables.
  std::size_t scratch_size = 0;  ///< Enough for any one function's messages.
  Index largest_width = 2;
  Index largest_inbox = 0;

  PlainVector<Node> nodes;  ///< With one more, at which all ranges end.
  PlainVector<Link> links;
  PlainVector<double> unary;  ///< Padding is `forbidden`.
  PlainVector<PairFunction> pair_functions;
  std::vector<WideFunction> wide_functions;
  PlainVector<double> energies;
  PlainVector<double> weights;  ///< exp(-energies).

  std::string refusal;  ///< Set if the tables did not fit in memory; queries then throw it.
  double refused_bytes = 0;

  [[nodiscard]] Index node_count() const noexcept { return to_index(nodes.size() - 1); }
  [[nodiscard]] bool is_variable(Index node) const noexcept { return node < variable_count; }
  [[nodiscard]] Index states(Index variable) const noexcept { return nodes[variable].states; }
  [[nodiscard]] Index padded(Index states) const noexcept { return is_binary ? 2 : (states + 3) / 4 * 4; }
  [[nodiscard]] Index width(Index variable) const noexcept { return padded(states(variable)); }
  [[nodiscard]] Index first_state(Index variable) const noexcept { return nodes[variable].first_state; }

  [[nodiscard]] Index message_size() const noexcept { return nodes[node_count()].inbox; }

  [[nodiscard]] std::span<const Link> links_of(Index node) const noexcept {
    return {links.data() + nodes[node].first_link, links.data() + nodes[node + 1].first_link};
  }
  [[nodiscard]] const WideFunction& function_of(Index factor) const noexcept {
    return wide_functions[nodes[factor].first_state];
  }
  [[nodiscard]] bool has_table(Index factor) const noexcept { return nodes[factor].states != no_index; }
  void set_function(Index factor, Index function) noexcept {
    nodes[factor].first_state = function;
    nodes[factor].states = to_index(wide_functions[function].table);
  }
  /// The other end of a link that leads to a variable.
  [[nodiscard]] Index twin(const Link& link) const noexcept {
    return nodes[link.other].first_link + (link.outbox - nodes[link.other].inbox) / width(link.other);
  }
  /// Whether a variable's link has a function with zeros.
  [[nodiscard]] bool is_hard(const Link& link) const noexcept {
    return is_variable(link.other) ? pair_functions[link.detail].has_zeros : function_of(link.other).has_zeros;
  }

  template <typename S>
  [[nodiscard]] const double* numbers() const noexcept {
    return EnergySemiring<S> ? energies.data() : weights.data();
  }
  template <typename S = MinSum>
  [[nodiscard]] const double* row(Index function, State state) const noexcept {
    const PairFunction& pair = pair_functions[function];
    return numbers<S>() + pair.first + pair.stride * state;
  }

  /// Where the states of all variables lie in a wide factor's table.
  [[nodiscard]] std::size_t entry(Index factor, const State* all) const noexcept {
    std::size_t position = nodes[factor].states;
    for (const Link& link : links_of(factor)) position += std::size_t{link.detail} * all[link.other];
    return position;
  }

  [[nodiscard]] double wide_energy(Index factor, const State* all, PlainVector<State>& scratch) const {
    if (has_table(factor)) return energies[entry(factor, all)];
    const WideFunction& function = function_of(factor);
    scratch.clear();
    for (const Link& link : links_of(factor)) scratch.push_back(all[link.other]);
    return function.erased.energy(function.erased.factor.get(), scratch);
  }

  /// Calls `visit(variable)` for each that shares a factor with this one, once for each such factor.
  template <typename Visit>
  void for_each_neighbour(Index variable, const Visit& visit) const {
    for (const Link& link : links_of(variable)) {
      if (is_variable(link.other)) {
        visit(link.other);
        continue;
      }
      for (const Link& member : links_of(link.other)) {
        if (member.other != variable) visit(member.other);
      }
    }
  }

  void require_loaded() const {
    if (!refusal.empty()) throw OverBudget(refusal, refused_bytes);
  }
};

/// Calls `run.template operator()<Width>()` with the width that the field's kernels are compiled for.
template <typename Run>
decltype(auto) with_width(const Field& field, const Run& run) {
  return field.is_binary ? run.template operator()<2>() : run.template operator()<dynamic>();
}

}  // namespace sepset::approximate
