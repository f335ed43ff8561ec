// Times batches and sampling on one network, and prints microseconds a row as one line of JSON. Pairs are for
// one and two threads. Allocating the result counts.

#include <iostream>
#include <nlohmann/json.hpp>
#include <sepset/sepset.hpp>

#include "support.hpp"

namespace {

template <typename T>
nlohmann::json measure(const char* path) {
  using benchmark::microseconds_each;
  const auto net = sepset::read_bayesian_network<T>(path);
  const sepset::JunctionTree engine{net, {.threads = 1}};

  sepset::Evidence evidence{net};
  const auto time_singly = [&](const sepset::Dataset& cases, std::size_t rows) {
    return microseconds_each(rows, [&] {
      auto workspace = engine.make_workspace();  // A batch makes its own too.
      for (std::size_t row = 0; row < rows; ++row) {
        cases.load(row, evidence);
        engine.infer(evidence, workspace);
      }
    });
  };
  // Rows for about a third of a second of single queries, at least 100.
  const auto rows =
      static_cast<std::size_t>(100 + 3e5 / time_singly(benchmark::draw_cases(net, false, 10), 10) / 2);
  const sepset::Dataset cases = benchmark::draw_cases(net, false, rows);
  const std::size_t draws = 37'000'000 / std::max<std::size_t>(net.variables().size(), 37);
  nlohmann::json result{{"rows", rows}, {"single", time_singly(cases, rows)}};
  for (const unsigned threads : {1U, 2U}) {
    result["marginals"].push_back(
        microseconds_each(rows, [&] { static_cast<void>(engine.infer(cases, {.threads = threads})); }));
    result["forward"].push_back(
        microseconds_each(draws, [&] { static_cast<void>(sepset::sample(net, draws, {.threads = threads})); }));
  }
  if constexpr (std::same_as<T, double>) {
    result["log_evidence"] = microseconds_each(rows, [&] { static_cast<void>(engine.log_evidence(cases)); });
    result["mpe"] = microseconds_each(rows, [&] { static_cast<void>(engine.mpe(cases)); });
    result["posterior"] =
        microseconds_each(draws / 30, [&] { static_cast<void>(engine.sample(cases[0], draws / 30)); });
  }
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::cout << nlohmann::json{{"double", measure<double>(argv[1])}, {"float", measure<float>(argv[1])}} << '\n';
}
