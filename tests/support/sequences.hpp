#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <sepset/core/matrix.hpp>
#include <sepset/family/chain/best_paths.hpp>
#include <sepset/family/gaussian_emission.hpp>
#include <vector>

#include "support/testing.hpp"

namespace testing {

/// The largest difference between two matrices' entries; infinite if their shapes differ or one holds NaN.
template <typename A, typename B>
double largest_gap(const A& a, const B& b) {
  if (a.rows() != b.rows() || a.cols() != b.cols()) return HUGE_VAL;
  double largest = 0;
  for (Eigen::Index i = 0; i < a.size(); ++i) {
    const double gap = std::abs(a.data()[i] - b.data()[i]);
    largest = std::isnan(gap) ? HUGE_VAL : std::max(largest, gap);
  }
  return largest;
}

inline sepset::RealMatrix<> filled_matrix(Eigen::Index rows, Eigen::Index columns,
                                          const std::function<double(Eigen::Index, Eigen::Index)>& entry) {
  sepset::RealMatrix<> made(rows, columns);
  for (Eigen::Index i = 0; i < made.size(); ++i)
    made(i / columns, i % columns) = entry(i / columns, i % columns);
  return made;
}

/// The data and the start from which the peers' values were recorded.
inline sepset::RealMatrix<> wavy_points(Eigen::Index count) {
  return filled_matrix(count, 2, [](Eigen::Index row, Eigen::Index column) {
    const auto i = static_cast<double>(row);
    const double wave = std::sin(0.37 * i * i);
    return column == 0 ? wave + (row % 14 < 7 ? 0 : 2) : std::cos(1.3 * i) + wave / 2;
  });
}
inline sepset::GaussianEmission two_gaussians(sepset::CovarianceKind kind) {
  const sepset::RealMatrix<> means{{0, 0}, {1.5, 0.5}};
  if (kind == sepset::CovarianceKind::diagonal) return {means, sepset::RealMatrix<>{{1, 1}, {1, 1}}};
  return {means, std::vector(2, sepset::RealMatrix<>{{1, 0}, {0, 1}})};
}

/// All possible paths of a chain, the best first.
struct EnumeratedChain {
  using Score = std::function<double(const std::vector<sepset::State>&)>;

  EnumeratedChain(sepset::Index steps, sepset::Index states, const Score& log_value)
      : score(log_value), marginals(filled_matrix(steps, states, [](auto, auto) { return 0; })) {
    std::vector<sepset::State> path(steps);
    do {
      if (score(path) > -HUGE_VAL) paths.push_back({path, score(path)});
    } while (sepset::next_entry(path, std::vector<sepset::Index>(steps, states)));
    std::sort(paths.begin(), paths.end(),
              [](const auto& a, const auto& b) { return a.log_value > b.log_value; });
    double sum = 0;
    for (const sepset::StatePath& each : paths) sum += std::exp(each.log_value - paths[0].log_value);
    log_total = paths[0].log_value + std::log(sum);
    for (const sepset::StatePath& each : paths) {
      for (sepset::Index t = 0; t < steps; ++t)
        marginals(t, each.states[t]) += std::exp(each.log_value - log_total);
    }
  }

  void check_best(const std::vector<sepset::StatePath>& found, std::size_t wanted) const {
    REQUIRE(found.size() == std::min(wanted, paths.size()));
    for (std::size_t i = 0; i < found.size(); ++i) {
      CHECK(found[i].log_value == near_log(paths[i].log_value));
      CHECK(score(found[i].states) == near_log(paths[i].log_value));
      CHECK(std::count_if(found.begin(), found.end(),
                          [&](const auto& p) { return p.states == found[i].states; }) == 1);
    }
  }

  Score score;
  std::vector<sepset::StatePath> paths;
  sepset::RealMatrix<> marginals;
  double log_total = 0;
};

}  // namespace testing
