#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/model/undirected_model.hpp"

namespace sepset {

/// A model that variables and factors can be added to: a `MarkovRandomField` or a `FactorGraph`.
template <typename M>
concept GrowingModel = FactorGraphModel<M> && requires(M& model, const Scope& scope, SharedFunction shared) {
  model.add_factor(scope, shared);
};

/// The size of a `Grid`, and the states of each cell.
struct GridShape {
  Index rows = 0;
  Index columns = 0;
  Index states = 2;
  /// The variables are called `name_row_column`.
  std::string_view name = "x";
};

/// A rectangle of a model's variables, numbered row by row.
class Grid {
 public:
  /// Adds the variables. Throws `InvalidModel`, and adds none, if a name is taken.
  template <GrowingModel Model>
  Grid(Model& model, const GridShape& shape) : rows_(shape.rows), columns_(shape.columns) {
    std::string prefix;
    model.add_variables(std::size_t{rows_} * columns_, shape.states, [&](std::size_t cell) {
      if (cell % columns_ == 0) prefix = detail::text({shape.name, "_", cell / columns_, "_"});
      return prefix + std::to_string(cell % columns_);
    });
    // Holding the registry instead would make the model copy it for each further grid.
    const auto end = model.variables().end();
    cells_ = std::make_shared<const std::vector<Variable<>>>(end - std::ptrdiff_t{rows_} * columns_, end);
  }

  [[nodiscard]] Index rows() const noexcept { return rows_; }
  [[nodiscard]] Index columns() const noexcept { return columns_; }

  /// Throws `InvalidArgument` outside the grid.
  [[nodiscard]] const Variable<>& operator()(Index row, Index column) const {
    if (row >= rows_ || column >= columns_) {
      detail::fail<InvalidArgument>(
          {"a grid of ", rows_, " x ", columns_, " has no cell at row ", row, ", column ", column});
    }
    return (*cells_)[row * columns_ + column];
  }

  /// Joins each cell to its left and upper neighbours, in factors that all share one function.
  template <GrowingModel Model, Factor F>
  void join(Model& model, F function) const {
    constexpr bool is_held = requires { model.add_function(function); };
    static_assert(is_held,
                  "sepset: list the factor's type in the model's, as in MarkovRandomField<Table<>, Potts<>>");
    if constexpr (is_held) {
      const SharedFunction shared = model.add_function(std::move(function));
      for_each_pair([&](const Variable<>& a, const Variable<>& b) { model.add_factor({a, b}, shared); });
    }
  }

  /// Calls `visit(earlier, later)` for each pair of neighbours.
  template <std::invocable<const Variable<>&, const Variable<>&> Visit>
  void for_each_pair(const Visit& visit) const {
    for (Index row = 0; row < rows_; ++row) {
      for (Index column = 0; column < columns_; ++column) {
        if (column > 0) visit((*this)(row, column - 1), (*this)(row, column));
        if (row > 0) visit((*this)(row - 1, column), (*this)(row, column));
      }
    }
  }

 private:
  Index rows_;
  Index columns_;
  std::shared_ptr<const std::vector<Variable<>>> cells_;
};

}  // namespace sepset
