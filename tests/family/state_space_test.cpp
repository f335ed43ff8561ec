#include <array>
#include <sepset/family/kalman_filter.hpp>
#include <sepset/family/state_space_learning.hpp>
#include <sepset/infer/gaussian_exact.hpp>
#include <sepset/io/sepset_state_space.hpp>

#include "support/files.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

using SizedAtRunTime = StateSpaceModel<>;
using LocalLevel = StateSpaceModel<double, 1, 1>;

SizedAtRunTime random_state_space(Eigen::Index n, Eigen::Index m) {
  RandomStream random{5};
  const auto draw = [&](Eigen::Index rows, Eigen::Index columns, double scale) {
    RealMatrix<> matrix(rows, columns);
    for (Eigen::Index i = 0; i < matrix.size(); ++i) matrix(i) = scale * random.normal();
    return matrix;
  };
  const auto covariance = [&](Eigen::Index size) {
    const RealMatrix<> root = draw(size, size + 2, 0.5);
    return dense::product(root, root.transpose());
  };
  return {draw(n, n, 0.7 / std::sqrt(n)),
          covariance(n),
          draw(m, n, 1),
          covariance(m),
          draw(n, 1, 1),
          covariance(n),
          draw(n, 1, 1),
          draw(m, 1, 1)};
}

/// The joint Gaussian of all states and observations, conditioned on one number at a time.
struct DenseJoint {
  using Real = long double;

  Eigen::Index n, width, size;
  std::vector<Real> means, covariances;
  double log_likelihood = 0;

  Real& covariance(Eigen::Index i, Eigen::Index j) { return covariances.data()[i * size + j]; }

  DenseJoint(const SizedAtRunTime& given, const RealMatrix<>& rows)
      : n(given.state_size()),
        width(n + rows.cols()),
        size(width * rows.rows()),
        means(static_cast<std::size_t>(size)),
        covariances(means.size() * means.size()) {
    const SizedAtRunTime model = given.checked();
    for (Eigen::Index at = 0; at < size; at += width) {
      at == 0 ? append(0, 0, RealMatrix<>(n, 0), model.initial_mean, model.initial_covariance)
              : append(at, at - width, model.transition, model.state_offset, model.process_noise);
      append(at + n, at, model.emission, model.observation_offset, model.observation_noise);
    }
    for (Eigen::Index k = 0; k < size; ++k) {
      if (k % width >= n && !std::isnan(rows(k / width, k % width - n)))
        observe(k, rows(k / width, k % width - n));
    }
  }

  void append(Eigen::Index at, Eigen::Index from, const RealMatrix<>& weights, const RealVector<>& offset,
              const RealMatrix<>& noise) {
    for (Eigen::Index i = 0; i < offset.size(); ++i) {
      means.data()[at + i] = offset(i);
      for (Eigen::Index k = 0; k < weights.cols(); ++k)
        means.data()[at + i] += weights(i, k) * means.data()[from + k];
      for (Eigen::Index j = 0; j <= at + i; ++j) {
        Real sum = j < at ? 0 : noise(i, j - at);
        for (Eigen::Index k = 0; k < weights.cols(); ++k) sum += weights(i, k) * covariance(from + k, j);
        covariance(at + i, j) = covariance(j, at + i) = sum;
      }
    }
  }

  void observe(Eigen::Index k, Real value) {
    const std::vector<Real> column(&covariance(k, 0), &covariance(k, 0) + size);
    const Real variance = covariance(k, k);
    const Real surprise = value - means.data()[k];
    log_likelihood -= static_cast<double>(log_two_pi + std::log(variance) + surprise * surprise / variance) / 2;
    for (Eigen::Index i = 0; i < size; ++i) {
      const Real gain = column.data()[i] / variance;
      means.data()[i] += gain * surprise;
      for (Eigen::Index j = 0; j < size; ++j) covariance(i, j) -= gain * column.data()[j];
    }
  }
};

void check_against_joint(const SizedAtRunTime& model, const RealMatrix<>& rows) {
  DenseJoint joint{model, rows};
  const auto states = smooth(model, rows);
  KalmanFilter filter{model};
  double worst = 0;
  const auto compare = [&](double actual, long double expected) {
    const double error = std::abs(actual - static_cast<double>(expected));
    worst = error <= worst ? worst : error;
  };
  for (Index t = 0; t < rows.rows(); ++t) {
    filter.step(rows.row(t));
    const Eigen::Index at = t * joint.width;
    for (Eigen::Index i = 0; i < joint.n; ++i) {
      compare(states.mean(t)(i), joint.means.data()[at + i]);
      for (Eigen::Index j = 0; j < joint.n; ++j) {
        compare(states.covariance(t)(i, j), joint.covariance(at + i, at + j));
        if (t > 0) compare(states.lag_covariance(t)(i, j), joint.covariance(at + i, at - joint.width + j));
      }
    }
  }
  for (Eigen::Index i = 0; i < joint.n; ++i) {
    compare(filter.mean()(i), states.mean(states.size() - 1)(i));
    compare(filter.covariance()(i, 0), states.covariance(states.size() - 1)(i, 0));
  }
  CHECK(worst < 1e-10);
  CHECK(states.log_evidence() == Near{joint.log_likelihood, 1e-10});
  CHECK(filter.log_evidence() == Near{joint.log_likelihood, 1e-10});
}

LocalLevel local_level(double process, double sensor, double initial) {
  using One = LocalLevel::StateMatrix;
  return {.transition = One{1.0},
          .process_noise = One{process},
          .emission = One{1.0},
          .observation_noise = One{sensor},
          .initial_covariance = One{initial}};
}

}  // namespace

TEST_CASE("The Kalman filter and smoother equal dense algebra on the joint", "[latent]") {
  for (const auto& [n, m, steps] :
       {std::array{1, 1, 1}, std::array{3, 2, 7}, std::array{9, 3, 5}, std::array{2, 1, 120}}) {
    const SizedAtRunTime model = random_state_space(n, m);
    RealMatrix<> rows = model.sample(static_cast<std::size_t>(steps)).observations;
    check_against_joint(model, rows);
    // The long run settles on both sides of its gap.
    for (Eigen::Index i = 0; i < m && steps > 1; ++i) rows(steps / 2, i) = rows(i, i) = NAN;
    check_against_joint(model, rows);
  }
}

TEST_CASE("The Kalman smoother equals the junction tree on the unrolled network", "[latent]") {
  const SizedAtRunTime model = random_state_space(3, 2);
  RealMatrix<> rows = model.sample(40).observations;
  rows(9, 0) = rows(9, 1) = NAN;
  const GaussianNetwork net = model.unrolled(40);
  Evidence evidence{net};
  for (Index t = 0; t < 40; ++t)
    evidence.observe_numbers(net.variables()[2 * t + 1], std::array{rows(t, 0), rows(t, 1)});
  const auto posterior = JunctionTree{net}.infer(evidence);
  const auto states = smooth(model, rows);
  CHECK(states.log_evidence() == Near{posterior.log_evidence(), 1e-11});
  for (Index t = 0; t < 40; t += 3) {
    const auto moments = posterior.marginal(RealVariable<>{net.variables()[2 * t]});
    CHECK(states.mean(t)(1) == near_log(moments.mean()[1], 1e-11));
    CHECK(states.covariance(t)(0, 2) == near_log(moments.covariance()(0, 2), 1e-11));
  }
}

TEST_CASE("Singular noises need no special care", "[latent]") {
  // ARMA(2, 1), seen without noise: the state's variance falls geometrically to nothing.
  SizedAtRunTime model{.transition = RealMatrix<>{{0.5, 1}, {-0.3, 0}},
                       .process_noise = RealMatrix<>{{1, 0.4}, {0.4, 0.16}},
                       .emission = RealMatrix<>{{1, 0}},
                       .observation_noise = RealMatrix<>::Zero(1, 1),
                       .initial_covariance = RealMatrix<>{{2, 0}, {0, 1}}};
  check_against_joint(model, model.sample(60).observations);
  // AR(2), from a known start.
  model.transition = RealMatrix<>{{0.5, 0.3}, {1, 0}};
  model.process_noise = model.initial_covariance = RealMatrix<>{{1, 0}, {0, 0}};
  RealMatrix<> rows = model.sample(12).observations;
  rows(4) = NAN;
  check_against_joint(model, rows);

  KalmanFilter exact{local_level(0, 0, 1)};
  exact.step(2.0);
  exact.step(2.0);
  CHECK(exact.log_evidence() == Near{-2 - log_two_pi / 2});
  exact.step(3.0);
  CHECK_REFUSED(exact.mean(), ImpossibleEvidence, "contradict");
}

TEST_CASE("A vague trend with precise observations is least squares", "[latent]") {
  const SizedAtRunTime model{.transition = RealMatrix<>{{1, 1}, {0, 1}},
                             .process_noise = RealMatrix<>::Zero(2, 2),
                             .emission = RealMatrix<>{{1, 0}},
                             .observation_noise = RealMatrix<>::Constant(1, 1, 1e-8),
                             .initial_covariance = RealMatrix<>{{1e8, 0}, {0, 1e8}}};
  const RealMatrix<> rows = model.sample(21).observations;
  double slope = 0;
  for (int t = 0; t < 21; ++t) slope += (t - 10) * rows(t) / 770;
  const auto states = smooth(model, rows);
  for (std::size_t t = 0; t < 21; t += 5) {
    CHECK(states.mean(t)(1) == Near{slope, 1e-12});
    CHECK(states.covariance(t)(1, 1) == Near{1e-8 / 770, 1e-9});
    CHECK(states.covariance(t)(0, 0) ==
          Near{1e-8 * (1.0 / 21 + std::pow(static_cast<double>(t) - 10, 2) / 770), 1e-9});
  }
}

TEST_CASE("The Kalman filter and smoother are right over ten million steps", "[latent]") {
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
  constexpr bool is_slow = true;
#elif defined(__has_feature)
  constexpr bool is_slow = __has_feature(address_sanitizer) != 0;
#else
  constexpr bool is_slow = false;
#endif
  constexpr int steps = is_slow ? 20'000 : 10'000'000;
  // Without process noise it never settles, and the answer is the average.
  KalmanFilter average{local_level(0, 4, 4)};
  KalmanFilter walk{local_level(1, 1, 1)};
  RealMatrix<> rows(steps, 1);
  for (int t = 0; t < steps; ++t) {
    average.step(rows(t) = t % 2 == 0 ? 1.0 : 5.0);
    walk.step(t);
  }
  CHECK(average.mean()(0) == Near{3.0 * steps / (steps + 1), 1e-11});
  CHECK(average.covariance()(0) == Near{4.0 / (steps + 1), 1e-9});
  const double golden = (std::sqrt(5.0) - 1) / 2;
  CHECK(walk.mean()(0) == Near{steps - 1 - golden, 1e-14});
  CHECK(walk.forecast().covariance(0) == Near{golden + 2});
  CHECK(walk.forecast().mean(0) == walk.mean()(0));

  // The first step learns of the last through the whole backward pass.
  KalmanSmoother constant{local_level(0, 4, 4)};
  std::vector<double> storage(constant.storage_size(steps));
  const auto level = constant.smooth(rows, storage);
  CHECK(level.mean(0)(0) == Near{3.0 * steps / (steps + 1), 1e-11});
  CHECK(level.covariance(0)(0) == Near{4.0 / (steps + 1), 1e-9});
  // Far from the ends the precision is 3 on its diagonal and -1 beside it, so an alternation shrinks to a
  // fifth.
  const auto path = KalmanSmoother{local_level(1, 1, 1)}.smooth(rows, storage);
  for (const int t : {100, steps / 2, steps - 100}) {
    const auto step = static_cast<std::size_t>(t);
    CHECK(path.mean(step)(0) == Near{3 - 2.0 / 5});
    CHECK(path.covariance(step)(0) == Near{1 / std::sqrt(5.0)});
    CHECK(path.lag_covariance(step)(0) == Near{(1 - golden) / std::sqrt(5.0)});
  }
}

TEST_CASE("A variance that falls by a few roundings a step has not settled", "[latent]") {
  // The state is that of the average after 2^21 observations.
  using One = RealMatrix<float, 1, 1>;
  KalmanFilter average{StateSpaceModel<float, 1, 1>{.transition = One{1.0F},
                                                    .process_noise = One{0.0F},
                                                    .emission = One{1.0F},
                                                    .observation_noise = One{1.0F},
                                                    .initial_covariance = One{0x1p-21F}}};
  for (int t = 0; t < 1 << 13; ++t) average.step(0.0F);
  CHECK(1 - 0x1p21 * average.covariance()(0) == Near{0x1p-8, 0.05});
}

TEST_CASE("EM ends where the likelihood is flat, with missing components", "[latent]") {
  const SizedAtRunTime planted{
      RealMatrix<>::Constant(1, 1, 0.8), RealMatrix<>::Ones(1, 1), RealMatrix<>{{1}, {-2}},
      RealMatrix<>{{1, 0.4}, {0.4, 2}},  RealVector<>::Ones(1),    RealMatrix<>::Constant(1, 1, 9)};
  std::vector<RealMatrix<>> sequences;
  for (std::size_t i = 0; i < 6; ++i) {
    RealMatrix<>& rows = sequences.emplace_back(planted.sample(8 * i, i).observations);
    for (Eigen::Index at = 0; at < rows.size(); at += 5) rows(at) = NAN;
  }
  const auto log_likelihood = [&](const SizedAtRunTime& model) {
    double sum = 0;
    for (const RealMatrix<>& rows : sequences) sum += smooth(model, rows).log_evidence();
    return sum;
  };
  for (const LearnedParameters& learned :
       {LearnedParameters{.transition = true, .initial_mean = true, .state_offset = true},
        LearnedParameters{.process_noise = false,
        .emission = true,
        .initial_covariance = true,
        .observation_offset = true}}) {
    IterationReport report;
    SizedAtRunTime model =
        fit(planted, sequences, {.learned = learned, .tolerance = 1e-9, .threads = 1, .report = &report});
    CHECK(report.converged);
    CHECK(report.objective == Near{log_likelihood(model), 1e-8});
    CHECK((model.transition == planted.transition) != learned.transition);
    const std::array<std::pair<bool, double*>, 8> entries{
        {{learned.transition, model.transition.data()},
         {learned.process_noise, model.process_noise.data()},
         {learned.emission, model.emission.data()},
         {true, model.observation_noise.data()},
         {learned.initial_mean, model.initial_mean.data()},
         {learned.initial_covariance, model.initial_covariance.data()},
         {learned.state_offset, model.state_offset.data()},
         {learned.observation_offset, model.observation_offset.data()}}};
    for (const auto& [is_learned, entry] : entries) {
      if (!is_learned) continue;
      const double before = log_likelihood(model);
      *entry += 1e-6;
      CHECK(std::abs(log_likelihood(model) - before) < 1e-8);
    }
  }
  CHECK(to_sepset(fit(planted, sequences, {.max_iterations = 3, .threads = 1})) ==
        to_sepset(fit(planted, sequences, {.max_iterations = 3, .threads = 3})));
  CHECK(fit(planted, sequences, {.diagonal = true, .max_iterations = 1}).observation_noise(0, 1) == 0);

  const RealMatrix<> constant = RealMatrix<>::Ones(20, 2);
  const SizedAtRunTime flat = fit(
      planted, constant, {.learned = {true, true, true, true, true, true, true, true}, .max_iterations = 150});
  CHECK(flat.checked().observation_noise(0, 0) > 0);
  CHECK(std::isfinite(smooth(flat, constant).log_evidence()));
}

TEST_CASE("The Nile's local level has the published variances", "[public_latent]") {
  const auto folder = data_folder();
  if (!folder) return;
  std::ifstream file{*folder / "sets" / "nile.csv"};
  RealMatrix<> flows(100, 1);
  for (Eigen::Index t = 0; t < 100; ++t) {
    file.ignore(100, '\n').ignore(100, ',') >> flows(t);
  }
  REQUIRE(file);
  const SizedAtRunTime model = fit(parse_sepset<SizedAtRunTime>(to_sepset(local_level(1, 1, 1e9))), flows);
  CHECK(model.process_noise(0) == Near{1469.1, 1e-3});
  CHECK(model.observation_noise(0) == Near{15099, 1e-4});
}

TEST_CASE("State-space models round-trip, and refuse bad input", "[latent]") {
  SizedAtRunTime model = random_state_space(2, 2);
  const std::string text = to_sepset(model);
  CHECK(parse_sepset<SizedAtRunTime>(text).emission == model.emission);
  CHECK_REFUSED(parse_sepset<LocalLevel>(text), FileError, "unlike the model's type");
  const RealMatrix<> rows{{1, 2}, {3, HUGE_VAL}};
  CHECK_REFUSED(smooth(model, rows), InvalidArgument, "component 1 of the observation at step 1");
  CHECK_REFUSED(smooth(model, RealMatrix<>(2, 3)), InvalidArgument, "2 columns");
  CHECK_REFUSED(KalmanSmoother{model}.smooth(rows, {}), InvalidArgument, "needs storage");
  CHECK_REFUSED(KalmanFilter{model}.step(1.0), InvalidArgument, "2 components");
  CHECK_REFUSED(smooth(model, RealMatrix<>(0, 2)).mean(0), InvalidArgument, "none at index 0");
  CHECK_REFUSED(fit(model, RealMatrix<>(0, 2)), InvalidArgument, "no steps");
  model.transition(0, 0) = 1e200;
  CHECK_REFUSED(smooth(model, RealMatrix<>{{NAN, NAN}, {NAN, NAN}}), InvalidModel, "overflows at step 1");
  model.process_noise = RealMatrix<>{{1, 2}, {2, 1}};
  CHECK_REFUSED(KalmanFilter{model}, InvalidModel, "process_noise is not positive semidefinite");
  model.transition(1, 0) = NAN;
  CHECK_REFUSED(model.sample(1), InvalidModel, "transition holds nan at row 1, column 0");
  model.transition.resize(2, 1);
  CHECK_REFUSED(model.checked(), InvalidModel, "must be 2 by 2");
  CHECK_REFUSED(
      (SizedAtRunTime{.transition = RealMatrix<>(1LL << 40, 0), .emission = model.emission}.checked()),
      InvalidModel, "needs its transition");
  LocalLevel unfinished = local_level(1, 1, 1);
  unfinished.initial_covariance = LocalLevel{}.initial_covariance;
  CHECK_REFUSED(KalmanFilter{unfinished}, InvalidModel, "needs its initial_covariance: large variances");
  CHECK_REFUSED(LocalLevel{.transition = unfinished.transition}.checked(), InvalidModel,
                "needs its process_noise");
}
