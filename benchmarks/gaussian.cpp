// Gaussian models: benchmark_gaussian grid SIDE | network VARIABLES | learn DATA.csv. Prints milliseconds.

#include <iostream>
#include <sepset/sepset.hpp>

#include "support.hpp"

namespace {

template <typename Work>
void time_once(const char* name, const Work& work) {
  const auto start = benchmark::Clock::now();
  const double figure = work();
  std::cout << name << ' ' << benchmark::milliseconds_since(start) << ' ' << figure << std::endl;
}

/// The Laplacian plus a weak pull towards a pattern. Each figure is the first pixel's.
void time_grid(int side) {
  std::vector<Eigen::Triplet<double>> entries;
  std::vector<double> information;
  for (int pixel = 0; pixel < side * side; ++pixel) {
    information.push_back(std::sin(pixel));
    entries.emplace_back(pixel, pixel, 0.01);
    for (const int other : {pixel % side > 0 ? pixel - 1 : -1, pixel - side}) {
      if (other >= 0)
        entries.insert(entries.end(),
                       {{pixel, pixel, 1}, {other, other, 1}, {pixel, other, -1}, {other, pixel, -1}});
    }
  }
  Eigen::SparseMatrix<double> precision{std::ssize(information), std::ssize(information)};
  precision.setFromTriplets(entries.begin(), entries.end());
  sepset::GaussianField field;
  time_once("build", [&] {
    sepset::Scope pixels;
    for (int pixel = 0; pixel < side * side; ++pixel)
      pixels.push_back(field.add_variable<double>(std::to_string(pixel)));
    field.add_precision(pixels, precision, information);
    return 0;
  });
  const auto first = field.variable<double>("0");
  const sepset::JunctionTree engine{field};
  auto workspace = engine.make_workspace();
  time_once("mean", [&] { return engine.mpe({}, workspace)[first]; });
  time_once("mean_again", [&] { return engine.mpe({}, workspace)[first]; });
  time_once("variances", [&] { return engine.infer({}, workspace).marginal(first).variance(); });
  time_once("propagation_20_sweeps", [&] {
    return sepset::BeliefPropagation{field, {.max_iterations = 20}}.infer().marginal(first).mean();
  });
}

/// Two parents among the last ten, and every fifth variable observed.
void time_network(sepset::Index count) {
  sepset::GaussianNetwork net;
  sepset::RandomStream random{1};
  std::vector<sepset::Observation> evidence;
  for (sepset::Index i = 0; i < count; ++i) {
    const auto variable = net.add_variable<double>(std::to_string(i));
    if (i % 5 == 4) evidence.push_back(variable.is(1));
    if (i < 10) net.set_cpd(variable, {});
    if (i >= 10)
      net.set_cpd(variable | sepset::Scope{net.variables()[i - 1 - random.below(5)],
                                           net.variables()[i - 6 - random.below(5)]},
                  {.weights = {0.5, -0.4}});
  }
  const sepset::JunctionTree engine{net};
  auto workspace = engine.make_workspace();
  std::cout << "first_query "
            << benchmark::microseconds_each(1000, [&] { static_cast<void>(engine.infer(evidence)); }) << '\n'
            << "repeated " << benchmark::microseconds_each(1000, [&] { engine.infer(evidence, workspace); })
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string task = argv[1];
  if (task == "grid") time_grid(std::stoi(argv[2]));
  if (task == "network") time_network(static_cast<sepset::Index>(std::stoul(argv[2])));
  if (task == "learn") {
    const sepset::Dataset data = sepset::read_csv(argv[2]);
    sepset::Dag dag;
    const double time = benchmark::microseconds_each(1000, [&] {
      dag = sepset::HillClimbing{sepset::Bic{}, {.threads = 1}}.learn(data);
    });
    std::cout << sepset::detail::text(
        {"hill_climbing ", time, " ", sepset::detail::shortest_text(score_of(dag, data)), "\n"});
  }
  return 0;
}
