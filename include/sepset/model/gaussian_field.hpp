#pragma once

#include <cmath>
#include <string>
#include <utility>

#include "sepset/factor/gaussian_factor.hpp"
#include "sepset/factor/gaussian_terms.hpp"
#include "sepset/graph/undirected_graph.hpp"
#include "sepset/model/variable_owner.hpp"

namespace sepset {

/// A Gaussian Markov random field: a product of `GaussianFactor`s and of exp(-x'Jx / 2 + h'x) with a sparse J.
/// An edit that breaks a rule throws `InvalidModel` and changes nothing. Whether the product has a finite
/// integral may depend on the evidence, so a query finds that out.
class GaussianField : detail::VariableOwner<GaussianField> {
 public:
  /// The number type.
  using Scalar = double;
  /// See `GaussianModel`.
  static constexpr bool is_directed = false;
  /// See `GaussianModel`.
  static constexpr bool is_hybrid = false;

  /// `add_variable<double>("x")`, `<Eigen::Vector3d>("v")` or `<Eigen::VectorXd>("w", 10)`.
  template <RealValue V>
  RealVariable<real_dimension<V>> add_variable(std::string name, Eigen::Index dimension = real_dimension<V>) {
    return add_real<V>(std::move(name), dimension);
  }
  /// Takes another's variables, so that handles serve both. They must all be real.
  template <HasVariables Other>
  void share_variables(const Other& other) {
    detail::require_all_real(*other.shared_variables());
    VariableOwner::share_variables(other);
  }

  using VariableOwner::shared_variables;
  using VariableOwner::variable;
  using VariableOwner::variables;

  /// Multiplies by the factor.
  void add_factor(const GaussianFactor& factor) {
    terms_.add(variables(), factor.scope().indices_in(variables()), {&factor.form(), 1});
  }

  /// Multiplies by exp(-x'Jx / 2 + h'x) over the scope's coordinates. J is symmetric and h, if left out, zero.
  void add_precision(const Scope& scope, Coefficients precision, Coefficients information = {}) {
    const std::size_t size = detail::coordinate_count(scope);
    precision.shape(size, size, "precision", detail::factor_name(scope));
    const double* const values = precision.values().data();
    add_entries(
        scope, std::move(information),
        [&](std::size_t row, std::size_t column) { return values[row * size + column]; },
        [&](const auto& visit) {
          for (std::size_t i = 0; i < size * size; ++i) visit(i / size, i % size, values[i]);
        });
  }

  /// The same for an `Eigen::SparseMatrix` that holds both halves.
  template <detail::EigenSparse Sparse>
  void add_precision(const Scope& scope, const Sparse& precision, Coefficients information = {}) {
    const auto size = static_cast<Eigen::Index>(detail::coordinate_count(scope));
    if (precision.rows() != size || precision.cols() != size)
      detail::fail<InvalidModel>(
          {"a precision over ", size, " coordinates cannot be ", precision.rows(), " by ", precision.cols()});
    add_entries(
        scope, std::move(information),
        [&](std::size_t row, std::size_t column) {
          return precision.coeff(static_cast<Eigen::Index>(row), static_cast<Eigen::Index>(column));
        },
        [&](const auto& visit) {
          for (Eigen::Index outer = 0; outer < size; ++outer) {
            for (typename Sparse::InnerIterator entry{precision, outer}; entry; ++entry)
              visit(static_cast<std::size_t>(entry.row()), static_cast<std::size_t>(entry.col()),
                    entry.value());
          }
        });
  }

  /// For readers: one entry, by coordinates.
  void add_entry(const GaussianTerms::Entry& entry) {
    const Index count = variables().coordinate_count();
    if (entry.row >= count || (entry.column >= count && entry.column != no_index) ||
        !std::isfinite(entry.value))
      detail::fail<InvalidModel>({"an entry needs a finite number, and coordinates below ", count});
    terms_.entries.push_back(entry);
  }

  /// Vertex i is variable i. It is built on each call.
  [[nodiscard]] UndirectedGraph graph() const {
    UndirectedGraph graph{variables().size()};
    for (Index term = 0; term < terms_.size(); ++term) {
      for (const Index a : terms_.variables(term)) {
        for (const Index b : terms_.variables(term)) {
          if (a < b) graph.add_edge(a, b);
        }
      }
    }
    for (const GaussianTerms::Entry& entry : terms_.entries) {
      const Index a = variables().variable_at(entry.row);
      const Index b = entry.column == no_index ? a : variables().variable_at(entry.column);
      if (a != b) graph.add_edge(a, b);
    }
    return graph;
  }

  /// See `GaussianModel`.
  [[nodiscard]] const GaussianTerms& gaussian_terms() const noexcept { return terms_; }

 private:
  friend VariableOwner;

  static void variable_added() noexcept {}

  template <typename At, typename ForEach>
  void add_entries(const Scope& scope, Coefficients information, const At& at, const ForEach& for_each) {
    PlainVector<Index> coordinates;
    for (const Index variable : scope.indices_in(variables())) {
      for (Index i = 0; i < variables()[variable].dimension(); ++i)
        coordinates.push_back(variables().first_coordinate(variable) + i);
    }
    information.shape(coordinates.size(), 1, "information", "a precision");
    for_each([&](std::size_t row, std::size_t column, double value) {
      const double mirrored = at(column, row);
      if (std::isfinite(value) &&
          (value == mirrored ||
           std::abs(value - mirrored) <= 1e-8 * std::sqrt(std::abs(at(row, row) * at(column, column)))))
        return;
      detail::fail<InvalidModel>({"a precision must be finite and symmetric, but between ",
                                  variables().coordinate_name(coordinates[row]), " and ",
                                  variables().coordinate_name(coordinates[column]), " it holds ", value,
                                  " and ", mirrored});
    });
    for_each([&](std::size_t row, std::size_t column, double value) {
      if (row <= column && value != 0) terms_.entries.push_back({coordinates[row], coordinates[column], value});
    });
    for (std::size_t i = 0; i < coordinates.size(); ++i)
      terms_.entries.push_back({coordinates[i], no_index, information[i]});
  }

  GaussianTerms terms_;
};

}  // namespace sepset
