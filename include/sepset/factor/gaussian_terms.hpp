#pragma once

#include <span>

#include "sepset/core/registry.hpp"
#include "sepset/factor/linear_gaussian.hpp"

namespace sepset {

/// How engines see a model's real variables: as numbered coordinates (`Registry::first_coordinate`), and a
/// product of Gaussian functions of them.
class GaussianTerms {
 public:
  /// An entry J(row, column) of exp(-x'Jx / 2 + h'x) that stands for its mirror image too; or, with `no_index`
  /// as its column, h(row). Entries at one place add up.
  struct Entry {
    Index row;
    Index column;
    double value;
  };
  /// One of a term's functions, as in `GaussianRows`.
  struct Form {
    const double* values;
    std::size_t rows;
    double log_scale;
  };

  /// The part in information form.
  PlainVector<Entry> entries;

  /// The number of terms in square-root form.
  [[nodiscard]] Index size() const noexcept { return variables_.size(); }
  /// Real and discrete. In a network the child is last.
  [[nodiscard]] std::span<const Index> variables(Index term) const noexcept { return variables_[term]; }
  /// Those of its real variables, in order.
  [[nodiscard]] std::span<const Index> coordinates(Index term) const noexcept { return coordinates_[term]; }
  /// Its discrete variables.
  [[nodiscard]] std::span<const Index> selectors(Index term) const noexcept { return selectors_[term]; }

  /// The function that the states of its selectors choose. Both arrays are over all variables.
  [[nodiscard]] Form form(Index term, std::span<const State> states,
                          std::span<const Index> cardinalities) const noexcept {
    std::size_t choice = 0;
    for (const Index selector : selectors_[term]) choice = choice * cardinalities[selector] + states[selector];
    const std::size_t size = rows_[term] * (coordinates_[term].size() + 1);
    const double* const first = &values_[firsts_[term] + choice * (size + 1)];
    return {first, rows_[term], first[size]};
  }

  /// A term with a function, of equally many rows, for each configuration of its discrete variables.
  void add(const Registry& registry, std::span<const Index> scope, std::span<const GaussianRows> forms) {
    variables_.append(scope);
    for (const Index variable : scope) {
      if (!registry[variable].is_real()) selectors_.push(variable);
      for (Index i = 0; i < registry[variable].dimension(); ++i)
        coordinates_.push(registry.first_coordinate(variable) + i);
    }
    selectors_.close();
    coordinates_.close();
    firsts_.push_back(values_.size());
    rows_.push_back(to_index(forms[0].rows()));
    for (const GaussianRows& form : forms) {
      for (const double value : form.values) values_.push_back(value);
      values_.push_back(form.log_scale);
    }
  }

  /// Whether they differ in their numbers only.
  [[nodiscard]] bool has_shape_of(const GaussianTerms& other) const noexcept {
    return variables_ == other.variables_ &&
           std::equal(entries.begin(), entries.end(), other.entries.begin(), other.entries.end(),
                      [](const Entry& a, const Entry& b) { return a.row == b.row && a.column == b.column; });
  }

 private:
  IndexLists variables_;
  IndexLists coordinates_;
  IndexLists selectors_;
  PlainVector<std::size_t> firsts_;
  PlainVector<Index> rows_;
  PlainVector<double> values_;
};

}  // namespace sepset
