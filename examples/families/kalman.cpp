// Tracks a cart's position and speed from a noisy sensor that is out for a while.

#include <iostream>
#include <sepset/family/kalman_filter.hpp>
#include <sepset/family/kalman_smoother.hpp>

int main() {
  sepset::StateSpaceModel<double, 2, 1> cart;
  cart.transition << 1, 1, 0, 1;
  cart.process_noise << 0, 0, 0, 0.01;
  cart.emission << 1, 0;
  cart.observation_noise << 4;
  cart.initial_covariance << 100, 0, 0, 1;

  auto [truth, readings] = cart.sample(1000);
  for (int t = 500; t < 510; ++t) readings(t) = NAN;

  sepset::KalmanFilter filter{cart};
  const auto smoothed = smooth(cart, readings);
  double filter_error = 0;
  double smoother_error = 0;
  for (sepset::Index t = 0; t < 1000; ++t) {
    filter.step(readings(t));
    filter_error += std::pow(filter.mean()(0) - truth(t, 0), 2) / 1000;
    smoother_error += std::pow(smoothed.mean(t)(0) - truth(t, 0), 2) / 1000;
  }
  std::cout.precision(2);
  std::cout << "error in position: filter " << std::sqrt(filter_error) << ", smoother "
            << std::sqrt(smoother_error) << '\n';
  return 0;
}
