// Bayesian polynomial regression, written with a plate: a cubic is fitted to a noisy sine.

#include <cmath>
#include <iostream>
#include <sepset/infer/gaussian_exact.hpp>
#include <sepset/model/plates.hpp>

int main() {
  constexpr sepset::Index points = 30;
  sepset::GaussianNetwork pattern;
  auto weights = pattern.add_variable<Eigen::Vector4d>("weights");
  auto target = pattern.add_variable<double>("target");
  pattern.set_cpd(weights, {.variance = 100});
  pattern.set_cpd(target | weights, {.weights = {1, 0, 0, 0}});

  // The last copy stays unobserved, so its posterior is the prediction.
  const auto input = [](sepset::Index point) { return point < points ? 0.1 * point : 1.5708; };
  sepset::PlateModel model{pattern, {{"points", points + 1, {target}}}};
  model.set_cpd(target, [&](std::span<const sepset::Index> at) {
    const double x = input(at[0]);
    return sepset::LinearGaussian{.weights = {1, x, x * x, x * x * x}, .variance = 0.01};
  });

  sepset::RandomStream random{1};
  sepset::Evidence evidence{model.unrolled()};
  for (sepset::Index point = 0; point < points; ++point)
    evidence.observe(model(target, {point}).is(std::sin(input(point)) + 0.1 * random.normal()));

  const auto posterior = sepset::JunctionTree{model.unrolled()}.infer(evidence);
  std::cout << "weights: " << posterior.marginal(model(weights)) << '\n'
            << "at pi / 2: " << posterior.marginal(model(target, {points})) << '\n';
  return 0;
}
