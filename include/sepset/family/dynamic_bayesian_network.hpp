#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sepset/infer/forward_sampling.hpp"
#include "sepset/model/bayesian_network.hpp"

namespace sepset {

/// A network of tables that can be tied, such as `BayesianNetwork<>`.
template <typename M>
concept SliceNetwork = DirectedModel<M> && M::holds_tables && std::floating_point<typename M::Scalar> &&
    requires(const M& net, const Variable<>& variable) {
  { net.tie_of(variable) } -> std::same_as<Index>;
};

/// A network that repeats over time. In the later slices a variable has the table given by `set_transition`, or
/// else the very table that it has in the first. The first slice's handles name a variable in every slice.
template <SliceNetwork Network = BayesianNetwork<>>
class DynamicBayesianNetwork {
 public:
  /// The number type.
  using Scalar = typename Network::Scalar;

  /// Throws `InvalidModel` if the first slice has no variable, or lacks a table.
  explicit DynamicBayesianNetwork(Network first) : first_(std::move(first)), has_transition_(size()) {
    if (size() == 0) detail::fail<InvalidModel>({"a dynamic network needs a variable"});
    first_.for_each_factor(detail::AnyFactorVisitor{});
    later_.share_variables(first_);
    for (const Variable<>& variable : variables())
      later_.add_variable(variable.name() + "[t-1]", variable.labels());
  }

  /// Those of one slice.
  [[nodiscard]] const Registry& variables() const noexcept { return first_.variables(); }
  /// The same, for what outlives it.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept {
    return first_.shared_variables();
  }
  /// The network that it was made from.
  [[nodiscard]] const Network& first_slice() const noexcept { return first_; }

  /// The variable one slice earlier, as a parent in `set_transition`.
  template <Domain D>
  [[nodiscard]] Variable<D> previous(const Variable<D>& variable) const {
    return in_slice(later_, variable, 1);
  }

  /// `set_transition(rain | dbn.previous(rain), {{...}, ...})`, with the forms and errors of `set_cpt`. A cycle
  /// through tables that the later slices keep from the first is an `InvalidModel` when the network is used.
  template <std::size_t Rows, std::size_t Columns, std::size_t R, std::size_t C>
  void set_transition(const Family<Rows, Columns>& family, const detail::Literal<Scalar> (&rows)[R][C]) {
    edit(family.scope, [&] { later_.set_cpt(family, rows); });
  }
  /// The same from a vector of numbers, or a factor.
  template <std::size_t Rows, std::size_t Columns, typename Values>
  requires std::same_as<Values, std::vector<Scalar>> || Factor<Values>
  void set_transition(const Family<Rows, Columns>& family, Values values) {
    edit(family.scope, [&] { later_.set_cpt(family, std::move(values)); });
  }
  /// Shares the transition that `source` was given.
  template <std::size_t Rows, std::size_t Columns>
  void tie_transition(const Family<Rows, Columns>& family, const Variable<>& source) {
    edit(family.scope, [&] { later_.tie_cpt(family, source); });
  }

  /// Whether the variable was given a table for the later slices.
  [[nodiscard]] bool has_transition(const Variable<>& variable) const {
    return has_transition_[variables().index_of(variable)];
  }
  /// A copy of a variable's table in the later slices, over its parents and then itself.
  [[nodiscard]] TableFactor<Scalar> transition(const Variable<>& variable) const {
    return (has_transition(variable) ? later_ : first_).cpt(variable);
  }

  /// The ordinary network of so many slices, whose variables are called `name[t]` and whose tables are tied.
  [[nodiscard]] Network unrolled(std::size_t steps) const {
    if (saturating_product(steps, size()) > max_table_entries)
      detail::fail<InvalidArgument>({steps, " slices of ", size(), " variables are too many to unroll"});
    Network net;
    for (std::size_t t = 0; t < steps; ++t) {
      for (const Variable<>& variable : variables())
        net.add_variable(detail::text({variable.name(), "[", t, "]"}), variable.labels());
    }
    Owners owners[2];
    for (Index t = 0; t < steps; ++t) {
      for (Index variable = 0; variable < size(); ++variable) {
        const bool is_later = t > 0 && has_transition_[variable];
        copy_table(is_later ? later_ : first_, variable, net, owners[is_later ? 1 : 0], [&](Index own) {
          return own < size() ? t * size() + own : (t - 1) * size() + own - size();
        });
      }
    }
    return net;
  }

  /// A variable's copy in an unrolled network. Throws `InvalidArgument` if that has no such slice.
  template <Domain D>
  [[nodiscard]] Variable<D> in_slice(const Network& net, const Variable<D>& variable, std::size_t step) const {
    if (step >= net.variables().size() / size())
      detail::fail<InvalidArgument>(
          {"the network has ", net.variables().size() / size(), " slices, so none at index ", step});
    const Variable<>& copy = net.variables()[to_index(step) * size() + variables().index_of(variable)];
    if constexpr (StaticDomain<D>) {
      return net.variables().template typed<D>(copy);
    } else {
      return copy;
    }
  }

  /// The reverse of `unrolled(2)`, over the variables of `slice`. Throws `InvalidModel` if `two` is no such
  /// network.
  template <SliceNetwork Other, HasVariables Slice>
  [[nodiscard]] static DynamicBayesianNetwork from_two_slices(const Other& two, const Slice& slice) {
    Network first;
    first.share_variables(slice);
    const Index n = first.variables().size();
    if (two.variables().size() != 2 * n)
      detail::fail<InvalidModel>({"two slices of ", n, " variables cannot have ", two.variables().size()});
    Owners owners;
    for (Index variable = 0; variable < n; ++variable) {
      if (two.variables()[n + variable].labels() != first.variables()[variable].labels())
        detail::fail<InvalidModel>(
            {"the slices differ in the states of '", first.variables()[variable].name(), "'"});
      copy_table(two, variable, first, owners, [&](Index own) {
        if (own >= n)
          detail::fail<InvalidModel>(
              {"'", two.variables()[own].name(), "' has a child in the slice before it"});
        return own;
      });
    }
    DynamicBayesianNetwork network{std::move(first)};
    owners.clear();
    for (Index variable = 0; variable < n; ++variable) {
      const Index tie = two.tie_of(two.variables()[variable]);
      if (tie != no_index && tie == two.tie_of(two.variables()[n + variable]) &&
          std::ranges::equal(two.graph().parents(variable), two.graph().parents(n + variable),
                             [&](Index a, Index b) { return a + n == b; }))
        continue;
      copy_table(two, n + variable, network.later_, owners, [&](Index own) { return (own + n) % (2 * n); });
      network.has_transition_[variable] = true;
    }
    return network;
  }

 private:
  /// For each function of a network, the first variable that got its copy.
  using Owners = std::map<Index, Index>;

  [[nodiscard]] Index size() const noexcept { return variables().size(); }

  template <typename Set>
  void edit(const Scope& family, const Set& set) {
    const Variable<>& child = family[family.size() - 1];
    if (later_.variables().index_of(child) >= size())
      detail::fail<InvalidModel>({"'", child.name(), "' is in the previous slice, so it can only be a parent"});
    set();
    has_transition_[child.index()] = true;
  }

  template <typename From, typename Rename>
  static void copy_table(const From& from, Index variable, Network& to, Owners& owners, const Rename& rename) {
    from.for_each_factor_of(variable, [&](std::span<const Index> scope, const auto& function, Index id) {
      if (scope.back() != variable) return;
      Scope renamed;
      for (const Index own : scope) renamed.push_back(to.variables()[rename(own)]);
      const Family<dynamic, dynamic> family{renamed};
      const auto [owner, is_new] = owners.try_emplace(id, rename(variable));
      is_new ? to.set_cpt(family, function) : to.tie_cpt(family, to.variables()[owner->second]);
    });
  }

  Network first_;
  Network later_;  // A slice, and then the one before it. Only variables with a transition have a table.
  std::vector<bool> has_transition_;
};

/// `count` sequences, each a data set with a row for each step.
template <SliceNetwork Network>
[[nodiscard]] std::vector<Dataset> sample(const DynamicBayesianNetwork<Network>& network, std::size_t count,
                                          std::size_t steps, const SampleOptions& options = {}) {
  const Dataset whole = sample(network.unrolled(steps), count, options);
  const Index n = network.variables().size();
  std::vector<Dataset> sequences(count, Dataset{network, steps});
  for (Index copy = 0; copy < steps * n; ++copy) {
    for (std::size_t i = 0; i < count; ++i)
      sequences[i].edit_column(copy % n).set(copy / n, whole.column(copy)[i]);
  }
  return sequences;
}

}  // namespace sepset
