// Checks the library against closed forms from the ring's transfer matrix.
// usage: check_rings [THREADS], the number of threads that the library should have.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <rings/rings.hpp>

namespace {

int failures = 0;

void expect(const char* what, double actual, double expected) {
  if (std::abs(actual - expected) < 1e-11) return;
  std::printf("%s is %.15g, not %.15g\n", what, actual, expected);
  ++failures;
}

void check_exact(rings::Method method) {
  const rings::Ring ring{7, 0.5, 2};
  // The eigenvalues are same + different and same - different.
  const auto trace = [&](unsigned power) {
    return std::pow(ring.same + ring.different, power) + std::pow(ring.same - ring.different, power);
  };
  const rings::Sums sums = rings::sum(ring, method);
  expect("log Z", sums.log_partition.value, std::log(trace(ring.size)));
  expect("its derivative", sums.log_partition.slope, ring.size * trace(ring.size - 1) / trace(ring.size));
  expect("P(x1 = x0)", sums.agreement.value, ring.same * trace(ring.size - 1) / trace(ring.size));

  // An odd ring cannot alternate, so some link is weak. In an even one that can, the biases are weakest.
  const rings::Bottlenecks odd = rings::find_bottlenecks(ring, method);
  expect("an odd ring's bottleneck", odd.overall, ring.same);
  expect("its explanation", odd.explained, ring.same);
  const rings::Bottlenecks even = rings::find_bottlenecks({8, ring.same, ring.different}, method);
  expect("an even ring's bottleneck", even.overall, ring.bias);
  expect("its max-marginal", even.starting_clear, ring.same);
}

// On one loop, the messages converge to the leading eigenvector, and the Bethe estimate to its eigenvalue's
// power.
void check_propagation() {
  const rings::Ring ring{9, 2, 1, 1.5};
  const double clear = ring.same;
  const double set = ring.same * ring.bias;
  const double mixed = ring.different * std::sqrt(ring.bias);
  const double leading = (clear + set) / 2 + std::hypot((clear - set) / 2, mixed);
  const double odds = std::pow((leading - clear) / mixed, 2);

  const rings::Propagation found = rings::propagate(ring);
  expect("convergence by the library's schedule", found.converged && found.sweeps > 1 ? 1 : 0, 1);
  expect("the Bethe estimate", found.log_partition_estimate, ring.size * std::log(leading));
  expect("the belief", found.set, odds / (1 + odds));
}

// Setting the other 8 bits breaks two links, which pays if bias^8 > (same / different)^2.
void check_cut() {
  for (const double bias : {1.18, 1.2}) {
    const std::vector<unsigned> bits = rings::most_probable({9, 2, 1, bias});
    expect("the number of set bits", static_cast<double>(std::count(bits.begin(), bits.end(), 1U)),
           std::pow(bias, 8) > 4 ? 8 : 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  check_exact(rings::Method::elimination);
  check_exact(rings::Method::junction_tree);
  check_propagation();
  check_cut();
  if (argc > 1) expect("the number of threads", rings::thread_count(), std::atof(argv[1]));
  if (failures == 0) std::puts("Every answer is right.");
  return failures;
}
