#pragma once

#include "sepset/data/dataset.hpp"

// What learners ask of their data. Each check throws `InvalidArgument`.
namespace sepset::learning {

/// No search or test counts a table with more cells.
inline constexpr std::size_t max_counted_cells = std::size_t{1} << 22U;

inline void require_vertex_per_column(Index vertices, const Dataset& data) {
  if (vertices != data.variables().size())
    detail::fail<InvalidArgument>(
        {"the graph has ", vertices, " vertices, and the data ", data.variables().size(), " variables"});
}

inline void require_all_cells(const Dataset& data, const char* subject, const char* advice) {
  const Index variable = data.first_incomplete_variable();
  if (variable != no_index)
    detail::fail<InvalidArgument>({subject, " needs complete data, but column '",
                                   data.variables()[variable].name(), "' has missing cells; ", advice});
}

/// All cells, and no real column: to a learner of tables that would look like a constant.
inline void require_complete(const Dataset& data, const char* subject, const char* advice) {
  for (const Variable<>& variable : data.variables()) {
    if (variable.is_real())
      detail::fail<InvalidArgument>({subject, " needs states, but column '", variable.name(),
                                     "' is real; put it in bins, or learn a HybridNetwork"});
  }
  require_all_cells(data, subject, advice);
}

inline void require_scalar(const Variable<>& variable) {
  if (variable.dimension() > 1)
    detail::fail<InvalidArgument>(
        {"scores and tests take no vectors, and '", variable.name(), "' has dimension ", variable.dimension()});
}

}  // namespace sepset::learning
