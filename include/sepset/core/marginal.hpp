#pragma once

#include <algorithm>
#include <memory>
#include <ostream>
#include <vector>

#include "sepset/core/eigen.hpp"
#include "sepset/core/scalar.hpp"
#include "sepset/core/variable.hpp"

namespace sepset {

/// One number for each state of a variable. It shares ownership of them, so it never dangles or changes.
template <Domain D = Labels, ScalarType T = double>
class Marginal {
 public:
  Marginal(Variable<D> variable, std::shared_ptr<const T> values) noexcept
      : variable_(std::move(variable)), values_(std::move(values)) {}

  Marginal(Variable<D> variable, std::vector<T> values) : variable_(std::move(variable)) {
    if (values.size() != size()) {
      detail::fail<InvalidArgument>(
          {"variable '", variable_.name(), "' has ", size(), " states, not ", values.size()});
    }
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    values_ = {owner, owner->data()};
  }

  [[nodiscard]] const Variable<D>& variable() const noexcept { return variable_; }

  /// Takes the variable's own type; an untyped variable takes a label or a position.
  template <ValueOf<D> Value>
  [[nodiscard]] T operator[](const Value& value) const {
    return begin()[variable_.state(value)];
  }

  /// The numbers in the model's order of states.
  [[nodiscard]] const T* begin() const noexcept { return values_.get(); }
  [[nodiscard]] const T* end() const noexcept { return begin() + size(); }
  [[nodiscard]] std::size_t size() const noexcept { return variable_.cardinality(); }

  /// An Eigen view, valid while this marginal or its posterior is.
  [[nodiscard]] Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>> vector() const& {
    detail::in_domain_order(variable_);
    return {begin(), static_cast<Eigen::Index>(size())};
  }
  /// A temporary hands out a copy, which cannot dangle.
  [[nodiscard]] Eigen::Matrix<T, Eigen::Dynamic, 1> vector() const&& { return vector(); }

  /// The largest number.
  [[nodiscard]] T max() const { return *std::max_element(begin(), end()); }

  /// The value with the largest number; the first of several.
  [[nodiscard]] DomainValue<D> most_probable() const {
    return variable_.value(static_cast<State>(std::max_element(begin(), end()) - begin()));
  }

  friend std::ostream& operator<<(std::ostream& out, const Marginal& marginal) {
    out << marginal.variable_.name() << ':';
    for (State state = 0; state < marginal.size(); ++state) {
      out << (state == 0 ? " " : ", ") << marginal.variable_.label(state) << ' ' << marginal.begin()[state];
    }
    return out;
  }

 private:
  Variable<D> variable_;
  std::shared_ptr<const T> values_;
};

}  // namespace sepset
