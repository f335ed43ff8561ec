// Choose the number of Gaussian clusters by BIC.

#include <cmath>
#include <iostream>
#include <sepset/family/mixture.hpp>

int main() {
  using sepset::GaussianEmission;
  using sepset::RealMatrix;
  const sepset::Mixture truth{
      sepset::RealVector<>{{0.5, 0.3, 0.2}},
      GaussianEmission{RealMatrix<>{{0, 0}, {6, 1}, {2, 7}}, RealMatrix<>{{1, 1}, {2, 0.5}, {0.5, 1.5}}}};
  const RealMatrix<> points = truth.sample(2000).observations;

  sepset::Index best = 0;
  double best_score = -HUGE_VAL;
  for (sepset::Index count = 1; count <= 5; ++count) {
    const double score = sepset::learn_mixture(GaussianEmission::standard(count, 2), points).bic(points);
    if (score <= best_score) continue;
    best = count;
    best_score = score;
  }
  std::cout << "BIC chooses " << best << " clusters; " << truth.component_count() << " were planted\n";
  return 0;
}
