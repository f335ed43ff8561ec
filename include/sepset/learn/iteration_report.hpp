#pragma once

#include <cstddef>

namespace sepset {

/// How an iterative learner ended.
struct IterationReport {
  std::size_t iterations = 0;  ///< Over all restarts.
  bool converged = false;      ///< Whether it met its tolerance, rather than a limit or a stop.
  double objective = 0;        ///< The learner's options say which figure that is.
};

}  // namespace sepset
