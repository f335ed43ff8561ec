#pragma once

#include <vector>

#include "rings/dual.hpp"

// Questions about a ring of bits.
namespace rings {

struct Ring {
  unsigned size;
  double same;       ///< The weight of two neighbours that agree.
  double different;  ///< The weight of two that differ.
  double bias = 1;   ///< The weight of a bit that is set.
};

enum class Method { elimination, junction_tree };

/// Slopes are derivatives by `Ring::same`.
struct Sums {
  Dual log_partition;
  Dual agreement;  ///< P(the second bit is clear | the first is).
};
Sums sum(const Ring& ring, Method method);

/// The weight of the weakest factor, in the assignment where that is strongest.
struct Bottlenecks {
  double overall;
  double explained;       ///< In the assignment that the engine returns.
  double starting_clear;  ///< If the first two bits are clear.
};
Bottlenecks find_bottlenecks(const Ring& ring, Method method);

struct Propagation {
  bool converged;
  unsigned sweeps;  ///< By this library's own schedule.
  double log_partition_estimate;
  double set;  ///< The belief that the first bit is set.
};
Propagation propagate(const Ring& ring);

/// The most probable bits if the first is clear, by a minimum cut. Needs `same >= different`.
std::vector<unsigned> most_probable(const Ring& ring);

/// The number of threads that sepset uses.
unsigned thread_count();

}  // namespace rings
