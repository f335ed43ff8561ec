#include "support/dense_gaussian.hpp"
#include "support/testing.hpp"

namespace gaussian_test {

using namespace sepset;
using testing::DenseGaussian;
using testing::Near;
using testing::near_log;

/// The largest errors of the means and of the covariances.
template <typename Result>
std::pair<double, double> errors(const Result& result, const DenseGaussian& truth) {
  std::pair<double, double> worst{};
  for (const Variable<>& variable : result.variables()) {
    if (!variable.is_real() || !result.is_target(variable)) continue;
    const Moments<> moments = result.marginal(RealVariable<>{variable});
    const Eigen::Index first = result.variables().first_coordinate(variable.index());
    for (Eigen::Index i = 0; i < variable.dimension(); ++i) {
      REQUIRE(std::isfinite(moments.mean()[i] + moments.variance()[i]));
      worst.first = std::max(worst.first, std::abs(moments.mean()[i] - truth.mean[first + i]));
      for (Eigen::Index j = 0; j < variable.dimension(); ++j)
        worst.second = std::max(worst.second,
                                std::abs(moments.covariance()(i, j) - truth.covariance(first + i, first + j)));
    }
  }
  return worst;
}
template <typename Result>
double error(const Result& result, const DenseGaussian& truth) {
  return std::max(errors(result, truth).first, errors(result, truth).second);
}

/// A ring with chords, as a precision or as factors, and its joint by inversion.
std::pair<GaussianField, DenseGaussian> random_field(RandomStream& random, Eigen::Index size, bool by_precision,
                                                     Index chords) {
  GaussianField field;
  Scope all;
  for (Eigen::Index i = 0; i < size; ++i)
    all.push_back(field.add_variable<double>(sepset::detail::text({"x", i})));
  Eigen::MatrixXd precision = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd information = Eigen::VectorXd::Zero(size);
  double log_scale = 0;
  for (Index i = 0; i < size * (2 + chords); ++i) {
    const Index a = i % Index(size);
    const Index b = (a + 1 + (i < 2 * size ? 0 : random.below(Index(size) - 1))) % Index(size);
    const std::vector<double> numbers = testing::normals(3, random);
    const double own = i < size ? 2 : numbers[0];
    const double other = i < size ? 0 : numbers[1];
    precision(a, a) += own * own / 2;
    precision(b, b) += other * other / 2;
    precision(b, a) = precision(a, b) += own * other / 2;
    information[a] += own * numbers[2] / 2;
    information[b] += other * numbers[2] / 2;
    if (by_precision && i >= size) continue;
    log_scale -= (log_two_pi + std::log(2) + numbers[2] * numbers[2] / 2) / 2;
    field.add_factor(i < size ? GaussianFactor{{all[a]}, own, numbers[2], 2}
                              : GaussianFactor{{all[a], all[b]}, {own, other}, numbers[2], 2});
    if (by_precision) field.add_precision({all[a]}, -own * own / 2, -own * numbers[2] / 2);
  }
  if (by_precision) field.add_precision(all, precision, information);
  // Gauss-Jordan, whose pivots give the determinant.
  DenseGaussian joint{information, precision, log_scale};
  Eigen::MatrixXd& inverse = joint.covariance;
  for (Eigen::Index pivot = 0; pivot < size; ++pivot) {
    const double value = std::exchange(inverse(pivot, pivot), 1);
    joint.log_weight += (log_two_pi - std::log(value)) / 2;
    inverse.col(pivot) /= value;
    for (Eigen::Index i = 0; i < size; ++i) {
      if (i != pivot) inverse.col(i) -= inverse.col(pivot) * std::exchange(inverse(pivot, i), 0);
    }
  }
  for (Eigen::Index i = 0; i < size; ++i) joint.mean[i] = inverse.col(i).dot(information);
  joint.log_weight += joint.mean.dot(information) / 2;
  return {field, joint};
}

TEST_CASE("Gaussian networks equal conditioning the dense joint", "[gaussian]") {
  RandomStream random{1};
  for (Index round = 0; round < 60; ++round) {
    const GaussianNetwork net = testing::random_gaussian_network<false>(random, round % 20);
    const JunctionTree engine{net};
    auto workspace = engine.make_workspace();
    for (int query = 0; query < 2; ++query) {
      const Evidence evidence = testing::random_real_evidence(net, random);
      DenseGaussian truth = testing::dense_joint(net);
      truth.observe(evidence);
      const auto& posterior = engine.infer(evidence, workspace);
      CHECK(error(posterior, truth) < 1e-9);
      CHECK(posterior.log_evidence() == near_log(truth.log_weight, 1e-10));
      CHECK(engine.log_evidence(evidence, workspace) == near_log(truth.log_weight, 1e-10));
      if (net.variables().size() < 3) continue;
      const Variable<> last = net.variables()[net.variables().size() - 2];
      CHECK(error(VariableElimination{net}.infer(evidence, {.targets = {last}}), truth) < 1e-9);
      CHECK(engine.joint({last, net.variables()[0]}, evidence, workspace).covariance()(0, last.dimension()) ==
            near_log(truth.covariance(net.variables().first_coordinate(last.index()), 0), 1e-9));
      CHECK(engine.mpe(evidence).coordinates().back() == near_log(truth.mean[truth.mean.size() - 1], 1e-9));
    }
  }
}

TEST_CASE("Fields equal the inverse of their precision", "[gaussian]") {
  RandomStream random{2};
  for (Index round = 0; round < 12; ++round) {
    auto [field, truth] = random_field(random, 3 + 9 * round, round % 2 == 1, 2);
    const Evidence evidence = round % 4 < 2 ? testing::random_real_evidence(field, random) : Evidence{field};
    truth.observe(evidence);
    const auto posterior = JunctionTree{field}.infer(evidence);
    CHECK(error(posterior, truth) < 1e-10);
    CHECK(posterior.log_partition() == near_log(truth.log_weight, 1e-10));
  }
}

TEST_CASE("Hybrid networks equal enumeration of the discrete states", "[gaussian]") {
  RandomStream random{3};
  for (Index round = 0; round < 40; ++round) {
    const Index discrete = round % 5;
    const HybridNetwork net = testing::random_gaussian_network<true>(random, 1 + round % 8, discrete);
    const Evidence evidence = testing::random_real_evidence(net, random);
    const Eigen::Index size = net.variables().coordinate_count();
    DenseGaussian mixed{Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Zero(size, size)};
    double total = 0;
    double first_state = 0;
    std::vector<State> states(discrete);
    do {
      if (!std::ranges::equal(states, evidence.states().first(discrete),
                              [](State own, State seen) { return seen == unobserved || own == seen; }))
        continue;
      DenseGaussian joint = testing::dense_joint(net, states);
      joint.observe(evidence);
      const double weight = std::exp(joint.log_weight);
      total += weight;
      first_state += discrete > 0 && states.back() == 0 ? weight : 0;
      mixed.mean += joint.mean * weight;
      for (Eigen::Index i = 0; i < size; ++i)
        mixed.covariance.col(i) += (joint.covariance.col(i) + joint.mean * joint.mean[i]) * weight;
    } while (next_entry(states, net.variables().cardinalities().first(discrete)));
    mixed.mean /= total;
    mixed.covariance /= total;
    for (Eigen::Index i = 0; i < size; ++i) mixed.covariance.col(i) -= mixed.mean * mixed.mean[i];

    const JunctionTree engine{net};
    const auto posterior = engine.infer(evidence);
    CHECK(error(posterior, mixed) < 1e-9);
    CHECK(posterior.log_evidence() == near_log(std::log(total), 1e-10));
    CHECK(error(engine.infer(evidence, {.targets = {net.variables()[discrete]}}), mixed) < 1e-9);
    if (discrete > 0)
      CHECK(posterior.marginal(net.variables()[discrete - 1])[0] == Near{first_state / total, 1e-9});
    const Dataset draws = engine.sample(evidence, 400, {.seed = round});
    const std::span<const double> numbers = draws.numbers(net.variables()[net.variables().size() - 1]);
    double sum = 0;
    for (std::size_t row = 1; row <= 400; ++row) sum += numbers[row * numbers.size() / 400 - 1];
    CHECK(std::abs(sum / 400 - mixed.mean[size - 1]) <=
          1e-6 + std::sqrt(std::abs(mixed.covariance(size - 1, size - 1))) / 5);
  }
}

TEST_CASE("A hybrid network's mode, impossible evidence and limits", "[gaussian]") {
  HybridNetwork net;
  const auto wide = net.add_variable<bool>("wide");
  const auto x = net.add_variable<double>("x");
  net.set_cpt(wide, {0.2, 0.8});
  net.set_cpds(x | wide, {{.intercept = 1, .variance = 1e-8}, {.intercept = 5, .variance = 100}});
  JunctionTree engine{net};
  const Mode mode = engine.mpe();
  CHECK_FALSE(mode[wide]);
  CHECK(mode[x] == Near{1});
  CHECK(mode.log_value() == Near{std::log(0.2 * 1e4) - log_two_pi / 2});
  // 1e20 nats apart.
  CHECK(engine.infer({x.is(1e6)}).marginal(wide)[true] == 1);
  auto workspace = engine.make_workspace();
  CHECK(engine.infer({}, workspace).marginal(x).mean() == Near{4.2});
  CHECK(engine.infer().marginal<double>("x").mean() == Near{4.2});
  CHECK_REFUSED(engine.infer().marginal("x"), InvalidArgument, "'x' is real; ask for marginal<double>(\"x\")");
  net.set_cpt(wide, {1, 0});
  engine.update(net);
  CHECK(engine.infer({}, workspace).marginal(x).mean() == Near{1});
  CHECK(engine.log_evidence({x.is(11)}) == Near{-50e8 + std::log(1e4) - log_two_pi / 2});

  CHECK(engine.infer({wide.is(true)}).log_evidence() == -HUGE_VAL);
  CHECK_REFUSED(engine.infer({wide.is(true)}).marginal(x), ImpossibleEvidence, "zero");
  CHECK_REFUSED(net.set_cpt(wide | x, {{0.5, 0.5}}), InvalidModel,
                "the discrete 'wide' cannot have the real 'x'");
  CHECK_REFUSED(net.set_cpd(x | wide, {}), InvalidModel, "each of the 2 configurations");

  Variable<> last = x;
  for (int step = 0; step < 60; ++step) {
    const auto jump = net.add_variable<bool>(sepset::detail::text({"jump", step}));
    const auto next = net.add_variable<double>(sepset::detail::text({"x", step}));
    net.set_cpt(jump, {0.5, 0.5});
    net.set_cpds(next | (jump, last), {{.weights = 1}, {.intercept = 2, .weights = 1}});
    last = next;
  }
  CHECK_REFUSED(JunctionTree{net}.infer(), OverBudget, "configurations of (wide, jump0");
  const auto third = net.variable<double>("x2");
  CHECK(JunctionTree{net}.infer({}, {.targets = {third}}).marginal(third).variance() == Near{6 + 1e-8});
}

TEST_CASE("Variances from 1e-8 to 1e8 stay accurate in any order", "[gaussian]") {
  GaussianNetwork net;
  const auto a = net.add_variable<double>("a");
  const auto b = net.add_variable<double>("b");
  const auto gap = net.add_variable<double>("gap");
  const auto far = net.add_variable<double>("far");
  net.set_cpd(a, {.intercept = 3, .variance = 1e8});
  net.set_cpd(b | a, {.weights = 1, .variance = 1e-8});
  net.set_cpd(gap | (a, b), {.weights = {-1, 1}, .variance = 1e-8});
  net.set_cpd(far | b, {.weights = 1, .variance = 1e8});
  std::vector<Variable<>> order{a, b, gap, far};
  do {
    const VariableElimination engine{net, {}, GivenOrder{order}};
    const auto prior = engine.infer();
    CHECK(prior.marginal(gap).variance() == Near{2e-8, 1e-7});
    CHECK(prior.marginal(far).variance() == Near{2e8, 1e-7});
    const auto posterior = engine.infer({far.is(1003), gap.is(2e-4)});
    // One ulp in a weight of the gap moves this mean by 1e-4, or 1e-8 standard deviations.
    CHECK(posterior.marginal(a).mean() == Near{503, 1e-6});
    CHECK(posterior.marginal(b).variance() == Near{5e7, 1e-7});
    CHECK(engine.infer({b.is(7)}).marginal(a).variance() == Near{1e-8, 1e-9});
  } while (std::ranges::next_permutation(order, {}, [](const Variable<>& variable) {
             return variable.index();
           }).found);
}

TEST_CASE("Singular and improper models are refused by name", "[gaussian]") {
  GaussianNetwork net;
  const auto v = net.add_variable<Eigen::Vector2d>("v");
  const auto x = net.add_variable<double>("x");
  CHECK_REFUSED(net.set_cpd(x, {.variance = 0}), InvalidModel, "variance of 'x' is 0");
  CHECK_REFUSED(net.set_cpd(v, {.variance = {{1, 1}, {1, 1}}}), InvalidModel, "'v' is singular");
  CHECK_REFUSED(net.set_cpd(v, {.variance = {{1, 0.5}, {0, 1}}}), InvalidModel, "not symmetric");
  CHECK_REFUSED(net.set_cpd(x | v, {.weights = {1, 2, 3}}), InvalidModel, "weights of 'x' must be 1 by 2");
  CHECK_REFUSED(net.set_cpd(x, {.intercept = NAN}), InvalidModel, "intercept of 'x'");
  CHECK_REFUSED(JunctionTree{net}, InvalidModel, "'v' has no distribution");
  CHECK_REFUSED(Evidence{net}.observe("v", 1.0), InvalidArgument, "dimension 2, not 1");
  CHECK_REFUSED(Evidence{net}.observe("x", "high"), InvalidArgument, "'x' is real");

  for (const bool by_precision : {false, true}) {
    // Only differences are known, and rounding hides the zero pivot.
    GaussianField ring;
    RandomStream random{4};
    std::vector<RealVariable<1>> nodes;
    nodes.reserve(200);
    for (int i = 0; i < 200; ++i) nodes.push_back(ring.add_variable<double>(sepset::detail::text({"n", i})));
    for (std::size_t i = 0; i < 400; ++i) {
      const Scope ends{nodes[i % 200], nodes[(i + 1 + i / 200 * 6) % 200]};
      const double weight = 0.1 + random.uniform();
      by_precision ? ring.add_precision(ends, {weight, -weight, -weight, weight})
                   : ring.add_factor({ends, {1, -1}, 0, weight});
    }
    CHECK_REFUSED(JunctionTree{ring}.infer(), InvalidModel, "improper at 'n");
    CHECK_REFUSED(MeanField{ring}.infer(), InvalidModel, "improper at 'n");
    CHECK(JunctionTree{ring}.mpe({nodes[0].is(4)})[nodes[77]] == Near{4, 1e-10});
    ring.add_variable<double>("alone");
    CHECK_REFUSED(JunctionTree{ring}.log_partition({nodes[0].is(4)}), InvalidModel, "improper at 'alone'");
    CHECK_REFUSED((JunctionTree{ring, {.memory_limit = 5000}}.infer()), OverBudget, "over the limit");
  }
}

TEST_CASE("The approximate engines on Gaussian models", "[gaussian]") {
  RandomStream random{5};
  const auto check = [&](const auto& model, DenseGaussian truth) {
    const Evidence evidence = testing::random_real_evidence(model, random);
    truth.observe(evidence);
    const auto beliefs = BeliefPropagation{model, {.restarts = 2}}.infer(evidence);
    CHECK(beliefs.converged());
    CHECK(errors(beliefs, truth).first < 1e-6);
    CHECK(errors(beliefs, truth).second < (beliefs.is_exact() ? 1e-9 : 0.3));
    CHECK(beliefs.log_partition_estimate() == near_log(truth.log_weight, beliefs.is_exact() ? 1e-9 : 0.05));
    const auto field = MeanField{model}.infer(evidence);
    CHECK(field.converged());
    CHECK(errors(field, truth).first < 1e-6);
    CHECK(field.log_partition_lower_bound() <= truth.log_weight + 1e-9);
    CHECK(field.log_partition_lower_bound() > truth.log_weight - 5);
    const auto drawn = GibbsSampler{model, {.samples = 2000, .burn_in = 100}}.infer(evidence);
    CHECK(drawn.converged());
    CHECK(errors(drawn, truth).second < 0.25);
    const RealVariable<> first{model.variables()[0]};
    CHECK(std::abs(drawn.marginal(first).mean()[0] - truth.mean[0]) <=
          4 * drawn.standard_error(first)[0] + 1e-9);
    return beliefs.is_exact() ? 0 : 1;
  };
  int loopy = 0;
  for (Index round = 0; round < 8; ++round) {
    const auto [field, joint] = random_field(random, 12, round % 2 == 0, round / 4);
    const GaussianNetwork net = testing::random_gaussian_network<false>(random, 10, 0, 0.3);
    loopy += check(field, joint);
    loopy += check(net, testing::dense_joint(net));
  }
  CHECK(loopy >= 6);

  // For a correlation r, mean field loses -log(1 - r^2) / 2.
  GaussianField pair;
  const Scope both{pair.add_variable<double>("a"), pair.add_variable<double>("b")};
  pair.add_precision(both, {{1, 0.6}, {0.6, 1}}, {1, 2});
  CHECK(MeanField{pair}.infer().log_partition_lower_bound() ==
        Near{JunctionTree{pair}.log_partition() + std::log(0.8), 1e-9});
  pair.add_precision(both, {{0, 0.3999999}, {0.3999999, 0}});
  CHECK_FALSE(GibbsSampler{pair}.infer().converged());
}

TEST_CASE("Gaussian factors multiply, integrate and reduce", "[gaussian]") {
  GaussianField field;
  const auto x = field.add_variable<double>("x");
  const auto y = field.add_variable<double>("y");
  const GaussianFactor product = GaussianFactor{{x}, 1, 2, 4} * GaussianFactor{{y, x}, {1, -3}, 0, 1};
  // y ~ N(6, 37).
  const double expected = -(log_two_pi + std::log(37) + 25.0 / 37) / 2;
  CHECK(sum_out(product, {x}).log_value(1) == Near{expected});
  CHECK(sum_out(reduce(product, y.is(1)), {x}).log_value({}) == Near{expected});
  CHECK_REFUSED(sum_out(GaussianFactor{{y, x}, {1, -3}, 0, 1}, {y, x}), InvalidModel,
                "no finite integral over 'x'");
}

TEST_CASE("A regression written with a plate has the closed-form posterior", "[gaussian]") {
  GaussianNetwork pattern;
  const auto slope = pattern.add_variable<double>("slope");
  const auto target = pattern.add_variable<double>("target");
  pattern.set_cpd(slope, {.variance = 2});
  pattern.set_cpd(target | slope, {.weights = 1});
  PlateModel model{pattern, {{"cases", 3, {target}}}};
  model.set_cpd(target, [](std::span<const Index> at) {
    return LinearGaussian{.weights = at[0] + 1.0, .variance = 0.5};
  });
  const auto posterior =
      JunctionTree{model.unrolled()}.infer({model(target, {0}).is(1), model(target, {1}).is(5)});
  CHECK(posterior.marginal(model(slope)).mean() == Near{22 / 10.5});
  CHECK(posterior.marginal(model(target, {2})).variance() == Near{9 / 10.5 + 0.5});
}

TEST_CASE("Forward samples have the network's moments at any thread count", "[gaussian]") {
  RandomStream random{6};
  const HybridNetwork net = testing::random_gaussian_network<true>(random, 6, 3);
  const Dataset cases = sample(net, 20'000, {.seed = 1, .threads = 1});
  CHECK(cases == sample(net, 20'000, {.seed = 1, .threads = 2}));
  const auto prior = JunctionTree{net}.infer();
  for (const Variable<>& variable : net.variables()) {
    if (!variable.is_real()) continue;
    const Moments<> moments = prior.marginal(RealVariable<>{variable});
    const Eigen::Index last = variable.dimension() - 1;
    double squares = 0;
    for (std::size_t row = 0; row < cases.size(); ++row)
      squares += std::pow(cases.column(variable.index()).numbers(row).back() - moments.mean()[last], 2);
    CHECK(squares / 20'000 == Near{moments.variance()[last], 0.06});
  }
}

TEST_CASE("Mean field does not take creeping for convergence", "[gaussian]") {
  GaussianNetwork net;
  const auto a = net.add_variable<double>("a");
  net.set_cpd(a, {.intercept = 100, .variance = 1e8});
  net.set_cpd(net.add_variable<double>("b") | a, {.weights = 1, .variance = 1e-8});
  CHECK_FALSE(MeanField{net}.infer().converged());
}

TEST_CASE("Mean field is exact on one long, partly observed vector", "[gaussian]") {
  GaussianNetwork net;
  const auto v = net.add_variable<Eigen::VectorXd>("v", 120);
  std::vector<double> variance(std::size_t{120} * 120, 1);
  for (std::size_t i = 0; i < 120; ++i) variance[i * 121] = 2;
  net.set_cpd(v, {.variance = variance});
  std::vector<double> value(120, NAN);
  value[1] = 4;
  const auto moments = MeanField{net}.infer(Evidence{net}.observe_numbers(v, value)).marginal(v);
  CHECK(moments.mean()[119] == Near{2, 1e-9});
  CHECK(moments.covariance()(0, 119) == Near{0.5, 1e-9});
  CHECK(moments.variance()[2] == Near{1.5, 1e-9});
}

TEST_CASE("Empty values and scopes, and repeated partial values", "[gaussian]") {
  GaussianNetwork net;
  CHECK(JunctionTree{net}.joint({}).mean().size() == 0);
  const auto x = net.add_variable<double>("x");
  const auto v = net.add_variable<Eigen::Vector2d>("v");
  CHECK_REFUSED(Evidence{net}.observe(x.is(Eigen::VectorXd{})), InvalidArgument, "dimension 1, not 0");
  CHECK(Evidence{net, {v.is({1, NAN}), v.is({1, NAN})}}.numbers(v.index())[0] == 1);
}

}  // namespace gaussian_test
