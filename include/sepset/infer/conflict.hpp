#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "sepset/infer/exact/engine.hpp"

namespace sepset {

/// Why evidence is impossible: a part of it that is impossible too, and is not if any one finding is dropped.
/// Nothing if the evidence is possible, and empty if the model has no possible assignment at all. For k
/// findings out of n it takes about k log n queries.
template <FactorGraphModel Model>
[[nodiscard]] std::optional<Evidence> minimal_conflict(const ExactEngine<Model>& engine,
                                                       EvidenceView evidence) {
  Evidence scratch{engine};
  const Evidence& all = evidence.resolve(scratch);
  auto workspace = engine.make_workspace();
  std::vector<Observation> suspects;
  for (const Variable<>& variable : engine.variables()) {
    const std::span<const double> likelihood = all.likelihood(variable.index());
    if (all.states()[variable.index()] != unobserved || !likelihood.empty())
      suspects.push_back({variable, all.states()[variable.index()], {likelihood.begin(), likelihood.end()}});
  }
  Evidence conflict{engine};
  const auto is_impossible_with = [&](std::size_t count) {
    Evidence tried = conflict;
    for (std::size_t i = 0; i < count; ++i) tried.observe(suspects[i]);
    return engine.log_partition(tried, workspace) == detail::log_of(typename Model::Scalar(0));
  };
  if (!is_impossible_with(suspects.size())) return std::nullopt;
  // The last finding of the shortest impossible prefix is needed, and those after it are not.
  for (std::size_t enough = suspects.size(); !is_impossible_with(0); conflict.observe(suspects[--enough])) {
    for (std::size_t too_few = 0; too_few + 1 < enough;) {
      const std::size_t middle = (too_few + enough) / 2;
      (is_impossible_with(middle) ? enough : too_few) = middle;
    }
  }
  return conflict;
}

}  // namespace sepset
