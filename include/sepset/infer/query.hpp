#pragma once

#include <cstdint>

#include "sepset/factor/scope.hpp"

namespace sepset {

/// The bytes that a query may use, unless an engine's options say otherwise.
inline constexpr std::size_t default_memory_limit = std::size_t{sizeof(std::size_t) > 4 ? 4 : 1} << 30U;

/// What is asked of an engine, where that must be named: `infer`, `log_partition`, `mpe`, `marginal_map` of the
/// targets, or `log_partition_gradient`.
enum class Task : std::uint8_t { marginals, partition, mpe, marginal_map, gradient };

/// The options of one query: `engine.infer(evidence, {.targets = {a, b}})`.
struct Query {
  /// The variables whose marginals are wanted. If empty, the engine's targets, which by default are all.
  Scope targets{};
  /// Zero leaves it to the engine's options.
  unsigned threads = 0;
};

/// The options of a batch that has no targets.
struct BatchOptions {
  /// Zero leaves it to the engine's options.
  unsigned threads = 0;
};

/// A row's draws depend only on the seed and the row's number, not on the threads or on how rows are requested.
struct SampleOptions {
  std::uint64_t seed = 0;
  /// The number of the first row, to continue a sample in pieces.
  std::uint64_t first_row = 0;
  /// Zero means all.
  unsigned threads = 0;
};

}  // namespace sepset
