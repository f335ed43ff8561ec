// Reading: benchmark_reading model FILE | table CSV | cases CSV MODEL. Prints milliseconds and megabytes a
// second.

#include <iostream>
#include <sepset/io.hpp>

#include "support.hpp"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string task = argv[1];
  const std::filesystem::path path = argv[2];
  const auto net = argc > 3 ? sepset::read_bayesian_network(argv[3]) : sepset::BayesianNetwork{};
  const double time = benchmark::microseconds_each(1000, [&] {
    if (task == "model") static_cast<void>(sepset::read_model(path));
    if (task == "table") static_cast<void>(sepset::read_csv(path));
    if (task == "cases") static_cast<void>(sepset::read_csv(path, net));
  });
  std::cout << time << ' ' << static_cast<double>(std::filesystem::file_size(path)) / time / 1000 << '\n';
  return 0;
}
