#pragma once

#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "sepset/factor/gaussian_factor.hpp"
#include "sepset/factor/gaussian_terms.hpp"
#include "sepset/model/bayesian_network.hpp"

namespace sepset {

/// A Bayesian network in which each real variable is a linear function of its real parents plus Gaussian noise.
/// A hybrid one also has discrete variables: those choose among a real child's functions, and have only
/// discrete parents themselves. An edit that breaks a rule throws `InvalidModel` and changes nothing.
template <bool Hybrid>
class LinearGaussianNetwork : BayesianNetwork<> {
  // The base holds the variables, the graph and the tables. To it a real variable has one state.
  using Base = BayesianNetwork<>;

 public:
  /// The number type.
  using Scalar = double;
  /// See `GaussianModel`.
  static constexpr bool is_directed = true;
  /// See `GaussianModel`.
  static constexpr bool is_hybrid = Hybrid;

  /// `add_variable<double>("x")`, `<Eigen::Vector3d>("v")` or `<Eigen::VectorXd>("w", 10)`.
  template <RealValue V>
  RealVariable<real_dimension<V>> add_variable(std::string name, Eigen::Index dimension = real_dimension<V>) {
    return this->template add_real<V>(std::move(name), dimension);
  }
  /// A discrete variable, such as `add_variable<bool>("leak")`.
  template <StaticDomain D>
  Variable<D> add_variable(std::string name) requires Hybrid {
    return Base::add_variable<D>(std::move(name));
  }
  /// A discrete variable with these labels.
  Variable<> add_variable(std::string name, std::vector<std::string> labels) requires Hybrid {
    return Base::add_variable(std::move(name), std::move(labels));
  }
  /// A discrete variable with so many states.
  Variable<> add_variable(std::string name, std::size_t cardinality) requires Hybrid {
    return Base::add_variable(std::move(name), cardinality);
  }
  /// One with the states, or the dimension, of another.
  Variable<> add_variable_like(std::string name, const Variable<>& other) {
    if (!Hybrid) other.require_dimension(other.dimension());
    return Base::add_variable_like(std::move(name), other);
  }
  /// Takes another's variables, so that handles serve both.
  template <HasVariables Other>
  void share_variables(const Other& other) {
    if constexpr (!Hybrid) detail::require_all_real(*other.shared_variables());
    Base::share_variables(other);
  }

  using Base::children;
  using Base::graph;
  using Base::markov_blanket;
  using Base::parents;
  using Base::shared_variables;
  using Base::variable;
  using Base::variables;

  /// `set_cpd(y | (a, b), {.intercept = 1, .weights = {0.5, -2}, .variance = 0.3})`: sets the parents too.
  template <std::size_t Rows, std::size_t Columns>
  void set_cpd(const Family<Rows, Columns>& family, LinearGaussian function) {
    set_functions(family.scope, {std::move(function)});
  }
  /// The same without parents.
  void set_cpd(const Variable<>& variable, LinearGaussian function) {
    set_functions({variable}, {std::move(function)});
  }

  /// One for each configuration of the discrete parents, the last of them fastest.
  template <std::size_t Rows, std::size_t Columns>
  void set_cpds(const Family<Rows, Columns>& family, std::vector<LinearGaussian> functions) {
    set_functions(family.scope, std::move(functions));
  }

  /// A discrete variable's table, written as for a `BayesianNetwork`.
  template <Domain D, std::size_t N>
  void set_cpt(const Variable<D>& variable, const double (&row)[N]) requires Hybrid {
    require_discrete({variable});
    Base::set_cpt(variable, row);
  }
  /// The same with parents: a row for each of their configurations.
  template <std::size_t Rows, std::size_t Columns, std::size_t R, std::size_t C>
  void set_cpt(const Family<Rows, Columns>& family, const double (&rows)[R][C]) requires Hybrid {
    require_discrete(family.scope);
    Base::set_cpt(family, rows);
  }
  /// The same from a vector of all rows.
  template <std::size_t Rows, std::size_t Columns, std::same_as<std::vector<double>> Values>
  void set_cpt(const Family<Rows, Columns>& family, Values values) requires Hybrid {
    require_discrete(family.scope);
    Base::set_cpt(family, std::move(values));
  }

  /// A copy of a discrete variable's table.
  [[nodiscard]] TableFactor<double> cpt(const Variable<>& variable) const {
    require_discrete({variable});
    return Base::cpt(variable);
  }

  /// A real variable's functions, each part in its full shape.
  [[nodiscard]] const std::vector<LinearGaussian>& cpds(const Variable<>& variable) const {
    const Index index = variables().index_of(RealVariable<>{variable});
    if (index >= functions_.size() || functions_[index].empty())
      detail::fail<InvalidModel>({"variable '", variable.name(), "' has no distribution"});
    return functions_[index];
  }
  /// The one that states of its discrete parents choose.
  [[nodiscard]] const LinearGaussian& cpd(const Variable<>& variable,
                                          std::initializer_list<Observation> given = {}) const {
    return cpds(variable)[discrete_parents(variable).entry_of(given)];
  }
  /// In the order given.
  [[nodiscard]] Scope discrete_parents(const Variable<>& variable) const {
    Scope discrete;
    for (const Variable<>& parent : parents(variable)) {
      if (!parent.is_real()) discrete.push_back(parent);
    }
    return discrete;
  }

  /// See `GaussianModel`: a term for each real variable in turn. Throws `InvalidModel` if one has no
  /// distribution.
  [[nodiscard]] GaussianTerms gaussian_terms() const {
    GaussianTerms terms;
    std::vector<GaussianRows> forms;
    for (const Variable<>& variable : variables()) {
      if (!variable.is_real()) continue;
      forms.clear();
      for (const LinearGaussian& function : cpds(variable)) forms.push_back(function.rows(variable.name()));
      PlainVector<Index> family{graph().parents(variable.index())};
      family.push_back(variable.index());
      terms.add(variables(), family, forms);
    }
    return terms;
  }

 private:
  static void require_discrete(const Scope& family) {
    const Variable<>& child = family[family.size() - 1];
    if (child.is_real())
      detail::fail<InvalidModel>({"variable '", child.name(), "' is real, so it has a cpd and no table"});
    for (const Variable<>& parent : family) {
      if (parent.is_real())
        detail::fail<InvalidModel>(
            {"the discrete '", child.name(), "' cannot have the real '", parent.name(), "' as a parent"});
    }
  }

  SEPSET_NOINLINE void set_functions(const Scope& family, std::vector<LinearGaussian> functions) {
    const RealVariable<> child{family[family.size() - 1]};
    const std::size_t count = entry_count(family.extents());
    if (functions.size() != count)
      detail::fail<InvalidModel>({"'", child.name(), "' needs a distribution for each of the ", count,
                                  " configurations of its discrete parents, not ", functions.size()});
    std::size_t inputs = 0;
    for (std::size_t axis = 0; axis + 1 < family.size(); ++axis) inputs += family[axis].dimension();
    for (std::size_t i = 0; i < count; ++i) {
      std::string owner = detail::text({"'", child.name(), "'"});
      if (count > 1) detail::append(owner, {" in configuration ", i});
      functions[i].shape(child.dimension(), inputs, owner);
      static_cast<void>(functions[i].rows(owner));
    }
    Base::set_cpt(Family<dynamic, dynamic>{family}, std::vector<double>(count, 1));
    functions_.resize(variables().size());
    functions_[child.index()] = std::move(functions);
  }

  std::vector<std::vector<LinearGaussian>> functions_;
};

/// A network of real variables only.
using GaussianNetwork = LinearGaussianNetwork<false>;
/// A conditional linear Gaussian network.
using HybridNetwork = LinearGaussianNetwork<true>;

}  // namespace sepset
