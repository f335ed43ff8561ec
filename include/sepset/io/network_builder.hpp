#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/number_text.hpp"
#include "sepset/io/definitions.hpp"
#include "sepset/model/bayesian_network.hpp"
#include "sepset/model/factor_graph.hpp"

namespace sepset {

/// The types that readers return for a scalar.
template <std::floating_point T>
using TableNetwork = std::conditional_t<std::same_as<T, double>, BayesianNetwork<>, BayesianNetwork<Table<T>>>;
/// The same for files without arcs.
template <std::floating_point T>
using TableGraph = std::conditional_t<std::same_as<T, double>, FactorGraph<>, FactorGraph<Table<T>>>;

namespace io {

/// Defaults, noisy-MAX nodes and sparse tables let a short file describe huge tables. So a file's tables may
/// have one entry for each of its bytes, and this many more.
inline constexpr std::size_t max_implied_entries = std::size_t{1} << 25U;

class EntryBudget {
 public:
  explicit EntryBudget(const Scanner& in) noexcept
      : in_(in), limit_(std::min(max_implied_entries + in.remaining(), max_table_entries)) {}

  void spend(std::size_t entries, std::size_t at, std::string_view owner) {
    if (entries > limit_ - spent_)
      in_.fail_at(at, {"with the table of ", owner, " the model has more than the limit of ", limit_,
                       " entries for a file of this size"});
    spent_ += entries;
  }

 private:
  const Scanner& in_;
  std::size_t limit_;
  std::size_t spent_ = 0;
};

/// Makes a network of what any format's reader finds. An error is a `FileError` at the place that it was given.
template <typename Network>
class NetworkBuilder {
 public:
  using T = typename Network::Scalar;

  /// A variable whose distribution is being read.
  struct Conditional {
    std::vector<Index> family;  ///< The child is last.
    std::size_t rows;
    std::size_t columns;
    std::size_t at;
  };

  Network net;

  explicit NetworkBuilder(const Scanner& in) noexcept : in_(in), budget_(in) {}

  /// A state without a label gets its number. A real variable has none.
  void declare(const Token& name, std::vector<std::string> labels, bool is_real = false) {
    for (std::size_t state = 0; state < labels.size(); ++state) {
      if (labels[state].empty()) labels[state] = std::to_string(state);
      in_.require_utf8(labels[state], name.offset);
    }
    in_.require_utf8(name.text, name.offset);
    in_.at(name.offset, [&] {
      if constexpr (GaussianModel<Network>) {
        if (is_real) return static_cast<void>(net.template add_variable<double>(std::string{name.text}));
      }
      if (is_real)
        detail::fail<InvalidModel>(
            {"node '", name.text, "' is continuous; read this file with read_hybrid_network"});
      net.add_variable(std::string{name.text}, std::move(labels));
    });
    declared_at_.push_back(name.offset);
    is_defined_.push_back(0);
  }

  [[noreturn]] void refuse_node(const Token& name, std::string_view kind) const {
    const bool is_decision = kind == "decision" || kind == "utility" || kind == "mau";
    in_.fail_at(name.offset, {"node '", name.text, "' is of the kind '", kind, "', ",
                              is_decision ? "so this is an influence diagram, not a Bayesian network"
                                          : "which is not supported"});
  }

  [[nodiscard]] Index find(const Token& name) const {
    const Index index = net.variables().find(name.text);
    if (index == no_index)
      in_.fail_at(name.offset, {"variable '", name.text, "' is not declared", net.variables().hint(name.text)});
    return index;
  }
  [[nodiscard]] const Variable<>& child_of(const Conditional& own) const noexcept {
    return net.variables()[own.family.back()];
  }

  Conditional open(Index child, std::vector<Index> parents, std::size_t at) {
    const std::string& name = net.variables()[child].name();
    if (is_defined_[child]++ != 0) in_.fail_at(at, {"variable '", name, "' has a second distribution"});
    Conditional own{std::move(parents), 1, net.variables().cardinalities()[child], at};
    for (const Index parent : own.family)
      own.rows = saturating_product(own.rows, net.variables().cardinalities()[parent]);
    own.family.push_back(child);
    spend(saturating_product(own.rows, own.columns), own);
    return own;
  }

  void spend(std::size_t entries, const Conditional& own) {
    budget_.spend(entries, own.at, detail::text({"'", child_of(own).name(), "'"}));
  }

  void require_count(const Conditional& own, std::size_t count, std::size_t needed, std::size_t at,
                     std::string_view what = "probabilities") const {
    if (count != needed)
      in_.fail_at(at, {"'", child_of(own).name(), "' needs ", needed, " ", what, " here, not ", count});
  }

  /// Checks a row, and rescales it if it is rounded.
  void check_row(const Conditional& own, std::span<T> values, std::size_t row, std::size_t at) const {
    in_.at(at, [&] { detail::normalize_row(values, Entries::potentials, net.variables(), own.family, row); });
  }

  /// The last parent's state is the fastest of the parents', and the child's the fastest or slowest of all.
  void set_table(const Conditional& own, std::vector<T> values, bool is_child_slowest = false) {
    require_count(own, values.size(), own.rows * own.columns, own.at);
    if (is_child_slowest) {
      const std::vector<T> by_state = values;
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = by_state[i % own.columns * own.rows + i / own.columns];
    }
    define(own, [this, table = std::move(values)](const AnyFamily& family) mutable {
      net.set_cpt(family, std::move(table));
    });
  }

  /// `set` gives the network this distribution, once all are known.
  template <std::invocable<const AnyFamily&> Set>
  void define(const Conditional& own, Set set) {
    definitions_.add(own.family, own.at, std::move(set));
  }

  /// Each parent, and the leak, proposes a state, and the child takes the highest or else the lowest. `effects`
  /// has a row for each state of each parent in turn, and then the leak's. This takes a few operations for each
  /// entry, where tabulating a `NoisyMax` takes logarithms for every parent and state, and rounds the result.
  void set_noisy_max(const Conditional& own, std::vector<T> effects, bool takes_lowest) {
    const std::size_t columns = own.columns;
    for (std::size_t first = 0; first < effects.size(); first += columns) {
      T culprit = 0;
      if (detail::rescale_row(std::span{effects}.subspan(first, columns), Entries::potentials, culprit) >
          detail::RowVerdict::rescaled)
        in_.fail_at(own.at, {"a row of the noisy-MAX '", child_of(own).name(),
                             "' is no distribution: it holds or sums to ", detail::describe(culprit)});
    }
    std::vector<T> table(effects.end() - static_cast<std::ptrdiff_t>(columns), effects.end());
    const T* effect = effects.data();
    for (std::size_t axis = 0; axis + 1 < own.family.size(); ++axis) {
      const std::size_t states = net.variables().cardinalities()[own.family[axis]];
      // Such a parent costs a pass without widening the table.
      if (states == 1) spend(table.size(), own);
      std::vector<T> wider(table.size() * states);
      for (std::size_t row = 0; row * columns < wider.size(); ++row) {
        T earlier_below = 0;
        T own_up_to = 0;
        for (std::size_t level = 0; level < columns; ++level) {
          const std::size_t state = takes_lowest ? columns - 1 - level : level;
          const T earlier = table[row / states * columns + state];
          const T proposed = effect[row % states * columns + state];
          own_up_to += proposed;
          wider[row * columns + state] = earlier * own_up_to + earlier_below * proposed;
          earlier_below += earlier;
        }
      }
      table = std::move(wider);
      effect += states * columns;
    }
    set_table(own, std::move(table));
  }

  /// Where each parent's rows begin among such effects, and last the leak's.
  [[nodiscard]] std::vector<std::size_t> effect_rows(const Conditional& own) const {
    std::vector<std::size_t> firsts{0};
    for (std::size_t axis = 0; axis + 1 < own.family.size(); ++axis)
      firsts.push_back(firsts.back() + net.variables().cardinalities()[own.family[axis]]);
    return firsts;
  }

  /// For a format without an end mark. Its writers declare all variables first, so any other cut leaves one
  /// without a distribution.
  void require_variables(std::size_t end) const {
    if (net.variables().size() == 0)
      in_.fail_at(end, {"the file ends before its first variable; is it cut short?"});
  }

  Network finish() && {
    definitions_.set_all(net.variables(), in_);
    for (const Variable<>& variable : net.variables()) {
      if (is_defined_[variable.index()] == 0)
        in_.fail_at(declared_at_[variable.index()], {"variable '", variable.name(), "' has no distribution"});
    }
    return std::move(net);
  }

 private:
  const Scanner& in_;
  EntryBudget budget_;
  Definitions<std::void_t<Network>> definitions_;
  std::vector<std::size_t> declared_at_;
  VertexFlags is_defined_;
};

}  // namespace io
}  // namespace sepset
