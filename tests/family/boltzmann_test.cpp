#include <sepset/family/boltzmann_field.hpp>
#include <sepset/family/deep_belief_network.hpp>
#include <sepset/io/sepset_boltzmann.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

/// P(visible units) by enumeration. Bit i of an index is unit i.
std::vector<double> visible_distribution(const boltzmann::Units<double>& machine) {
  const Eigen::Index first = machine.size() - machine.weights().rows();
  std::vector<double> probabilities(std::size_t{1} << machine.visible_count());
  double total = 0;
  for (std::size_t state = 0; state < std::size_t{1} << machine.size(); ++state) {
    const auto is_on = [&](Eigen::Index unit) { return (state >> unit) % 2 == 1; };
    double sum = 0;
    for (Eigen::Index i = 0; i < machine.size(); ++i) {
      sum += is_on(i) ? machine.biases()(i) : 0;
      for (Eigen::Index j = 0; i >= first && j < std::min(i, machine.weights().cols()); ++j)
        sum += is_on(i) && is_on(j) ? machine.weights()(i - first, j) : 0;
    }
    probabilities[state % probabilities.size()] += std::exp(sum);
    total += std::exp(sum);
  }
  for (double& probability : probabilities) probability /= total;
  return probabilities;
}

std::size_t bits_of_row(const RealMatrix<>& rows, Eigen::Index row) {
  std::size_t bits = 0;
  for (Eigen::Index j = 0; j < rows.cols(); ++j) bits += static_cast<std::size_t>(rows(row, j)) << j;
  return bits;
}

double enumerated_mean_log(const boltzmann::Units<double>& machine, const RealMatrix<>& rows) {
  const std::vector<double> probabilities = visible_distribution(machine);
  double sum = 0;
  for (Eigen::Index row = 0; row < rows.rows(); ++row) sum += std::log(probabilities[bits_of_row(rows, row)]);
  return sum / static_cast<double>(rows.rows());
}

RestrictedBoltzmannMachine<> planted_restricted() {
  return {RealMatrix<>{{3, 3, -3, 0, 1}, {0, -2, 1, 3, 3}}, RealVector<>{{-1.5, -0.5, 1, -1.5, -2, -2, -2.5}}};
}

BoltzmannMachine<> planted_general(Eigen::Index visible) {
  return {RealMatrix<>{{0, 1.5, 0, 2}, {1.5, 0, -2, 1}, {0, -2, 0, -2}, {2, 1, -2, 0}},
          RealVector<>{{-2, -0.5, 2, -0.5}}, visible};
}

}  // namespace

TEST_CASE("A machine's field, free energies and samples agree with enumeration", "[latent]") {
  const auto machine = planted_restricted();
  const RealMatrix<> rows = sample(machine, 1500, {.sweeps = 15, .threads = 1});
  const std::vector<double> probabilities = visible_distribution(machine);
  std::vector<double> shares(32);
  for (Eigen::Index row = 0; row < rows.rows(); ++row) shares[bits_of_row(rows, row)] += 1.0 / 1500;
  for (std::size_t i = 0; i < 32; ++i) CHECK(shares[i] == Near{probabilities[i], 0.03, 1});
  CHECK(sample(machine, 9, {.threads = 1}) == sample(machine, 9, {.threads = 3}));

  const RealMatrix<> two{{1, 0, 1, 1, 0}, {0, 1, 0, 0, 0}};
  CHECK(log_likelihood(machine, two) == Near{2 * enumerated_mean_log(machine, two)});
  const RealVector<> energies = machine.free_energies(two);
  CHECK(energies(1) - energies(0) == Near{std::log(probabilities[13] / probabilities[2])});
  CHECK(machine.features(two)(0, 1) == Near{1 / (1 + std::exp(-1.5))});
  const RealMatrix<> one{{1, 0, 1}};
  CHECK(log_likelihood(planted_general(3), one) == Near{enumerated_mean_log(planted_general(3), one)});
  CHECK(to_markov_random_field(machine).graph().edge_count() == 8);
}

TEST_CASE("Contrastive divergence nears the planted likelihood", "[latent]") {
  const RealMatrix<> rows = sample(planted_restricted(), 600, {.sweeps = 15});
  const double best = enumerated_mean_log(planted_restricted(), rows);
  const RestrictedBoltzmannMachine start{5, 3};
  CHECK(enumerated_mean_log(start, rows) < best - 0.3);
  for (const bool persistent : {false, true}) {
    const auto learned =
        fit(start, rows, {.sweeps = 2, .persistent = persistent, .learning_rate = 0.3, .max_iterations = 40});
    CHECK(enumerated_mean_log(learned, rows) > best - 0.02);
  }
  const RealMatrix<> seen = sample(planted_general(3), 600, {.sweeps = 15});
  CHECK(enumerated_mean_log(fit(BoltzmannMachine{3, 1}, seen, {.max_iterations = 30}), seen) >
        enumerated_mean_log(planted_general(3), seen) - 0.01);
}

TEST_CASE("The log-linear learners fit a machine", "[latent]") {
  const RealMatrix<> rows = sample(planted_general(4), 400, {.sweeps = 15});
  const auto learned = fit(BoltzmannMachine{4, 0}, rows, Pseudolikelihood{});
  CHECK(enumerated_mean_log(learned, rows) > enumerated_mean_log(planted_general(4), rows));
}

TEST_CASE("Threads change no weight, and constant rows leave finite ones", "[latent]") {
  const RestrictedBoltzmannMachine start{101, 83};
  const RealMatrix<> ones = RealMatrix<>::Ones(40, 101);
  const auto learned = fit(start, ones, {.max_iterations = 1, .threads = 1});
  CHECK(learned.weights() == fit(start, ones, {.max_iterations = 1, .threads = 3}).weights());
  CHECK(std::isfinite(learned.free_energies(ones)(0)));
}

TEST_CASE("A deep belief network draws the patterns that it was shown", "[latent]") {
  RealMatrix<> rows(64, 6);
  for (Eigen::Index i = 0; i < rows.size(); ++i) rows(i) = (i % 2 == 0) == (i / 64 < 3) ? 1 : 0;
  IterationReport report;
  const auto network = fit(DeepBeliefNetwork{{6, 4, 3}}, rows,
                           {.persistent = false, .batch_size = 8, .learning_rate = 0.3, .report = &report});
  CHECK(report.iterations == 100);
  const RealMatrix<> drawn = sample(network, 100, {.sweeps = 10});
  std::vector<int> counts(64);
  for (Eigen::Index row = 0; row < 100; ++row) ++counts[bits_of_row(drawn, row)];
  CHECK(counts[7] + counts[56] > 85);
  CHECK(std::min(counts[7], counts[56]) > 20);
  const RealMatrix<> features = network.features(rows);
  CHECK(std::abs(features(0, 0) - features(1, 0)) > 0.8);
  CHECK(parse_sepset<DeepBeliefNetwork<>>(to_sepset(network)).features(rows) == features);
}

TEST_CASE("Machines round-trip, and refuse bad input", "[latent]") {
  const BoltzmannMachine general{3, 2, 7};
  const auto read = parse_sepset<BoltzmannMachine<>>(to_sepset(general));
  CHECK(read.weights() == general.weights());
  CHECK(read.hidden_count() == 2);
  const auto machine = planted_restricted();
  CHECK(parse_sepset<RestrictedBoltzmannMachine<>>(to_sepset(machine)).biases() == machine.biases());
  CHECK_REFUSED(parse_sepset<BoltzmannMachine<>>(to_sepset(machine)), FileError, "not a boltzmann_machine");
  CHECK_REFUSED(parse_sepset<BoltzmannMachine<>>(
                    "sepset 1 boltzmann_machine weights 2 2 [ 0 1 2 0 ] biases 2 1 [ 0 0 ] visible 2 end"),
                FileError, "symmetric");
  CHECK_REFUSED(parse_sepset<DeepBeliefNetwork<>>("sepset 1 deep_belief_network layers 0 end"), FileError,
                "two levels");
  CHECK_REFUSED(machine.features(RealMatrix<>(1, 4)), InvalidArgument, "4 columns");
  CHECK_REFUSED(fit(machine, RealMatrix<>{{0, 1, NAN, 0, 0}}), InvalidArgument, "row 0, column 2");
  CHECK_REFUSED(fit(machine, RealMatrix<>(0, 5)), InvalidArgument, "no rows");
  CHECK_REFUSED(fit(machine, RealMatrix<>(0, 5), {.momentum = 1}), InvalidArgument, "momentum");
  CHECK_REFUSED(log_likelihood(machine, RealMatrix<>{{0, 1, 0.5, 0, 0}}), InvalidArgument, "not 0 or 1");
}
