// It redefines Eigen's assertions and replaces operator new, so it is a program of its own.

#include <atomic>
#include <cstdlib>

namespace {
std::atomic<int> allocations{0};
}  // namespace

#define EIGEN_RUNTIME_NO_MALLOC
#define eigen_assert(holds) static_cast<void>((holds) || ++allocations != 0)

#include <array>
#include <iostream>
#include <sepset/family/kalman_filter.hpp>
#include <sepset/family/kalman_smoother.hpp>

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size + 1);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

/// Returns the smoothed mean of the first state, or NaN if the filter ends elsewhere than the smoother.
template <typename T, int States, int Observations>
double run() {
  sepset::StateSpaceModel<T, States, Observations> model;
  model.transition = sepset::RealMatrix<T, 3, 3>{{1, 1, 0}, {0, 1, 0}, {0, 0, T{0.5}}};
  model.emission = sepset::RealMatrix<T, 2, 3>{{1, 0, 1}, {0, 2, 1}};
  model.observation_noise = sepset::RealMatrix<T, 2, 2>{{2, 1}, {1, 3}};
  model.process_noise = model.initial_covariance = sepset::RealMatrix<T, 3, 3>{{1, 0, 0}, {0, 0, 0}, {0, 0, 2}};
  const sepset::RealMatrix<T, 4, 2> rows{{1, 2}, {NAN, 1}, {NAN, NAN}, {4, 0}};
  sepset::KalmanFilter filter{model};
  for (int t = 0; t < 4; ++t) filter.step(rows.row(t));
  std::array<T, 100> storage{};
  const auto states = sepset::KalmanSmoother{model}.smooth(rows, storage);
  const bool agrees = std::abs(filter.mean()(2) - states.mean(3)(2)) +
                          std::abs(filter.covariance()(0, 2) - states.covariance(3)(0, 2)) <
                      1e-5;
  return agrees && filter.forecast().covariance(0, 0) > 0 ? states.mean(0)(0) : NAN;
}

int main() {
  Eigen::internal::set_is_malloc_allowed(false);
  allocations = 0;
  const double fixed = run<float, 3, 2>();
  const int at_fixed_sizes = allocations.exchange(0);
  const double dynamic = run<double, Eigen::Dynamic, Eigen::Dynamic>();
  const int at_dynamic_sizes = allocations;
  std::cout << at_fixed_sizes << " allocations at fixed sizes, " << at_dynamic_sizes << " at dynamic sizes\n";
  return at_fixed_sizes == 0 && at_dynamic_sizes > 0 && std::abs(fixed - dynamic) < 1e-5 ? 0 : 1;
}
