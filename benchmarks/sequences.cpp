// Times hidden Markov models, mixtures and CRFs on inputs that benchmarks/peers/sequences.py writes.
//   benchmark_sequences categorical|gaussian|mixture FOLDER THREADS
//   benchmark_sequences crf FOLDER THREADS LOSS
// It prints lines of a name, seconds and an answer to compare.

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <iostream>
#include <sepset/family/baum_welch.hpp>
#include <sepset/family/crf_training.hpp>
#include <sepset/io/file.hpp>
#include <sepset/io/sepset_hmm.hpp>
#include <sepset/io/sepset_mixture.hpp>
#include <sstream>

namespace {

using namespace sepset;
using Path = std::filesystem::path;

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median time of `work`, and `answer` of its result.
template <typename Work, typename Answer>
void report(const char* name, const Work& work, const Answer& answer) {
  std::array<double, 5> times{};
  for (double& time : times) time = seconds_of(work);
  std::sort(times.begin(), times.end());
  std::cout << name << ' ' << times[2] << ' ' << answer(work()) << '\n';
}

/// Doubles: the numbers of sequences, rows and columns, and then each sequence by columns.
std::vector<RealMatrix<>> read_sequences(const Path& path) {
  std::ifstream in{path, std::ios::binary};
  std::array<double, 3> shape{};
  in.read(reinterpret_cast<char*>(shape.data()), sizeof shape);
  std::vector<RealMatrix<>> all(static_cast<std::size_t>(shape[0]));
  for (RealMatrix<>& rows : all) {
    rows.resize(static_cast<Eigen::Index>(shape[1]), static_cast<Eigen::Index>(shape[2]));
    in.read(reinterpret_cast<char*>(rows.data()), rows.size() * Eigen::Index{sizeof(double)});
  }
  return all;
}

double mean_state(const RealMatrix<>& marginals) {
  double sum = 0;
  for (Eigen::Index i = 0; i < marginals.size(); ++i) {
    const Eigen::Index state = i / marginals.rows();
    sum += static_cast<double>(state) * marginals.data()[i];
  }
  return sum / static_cast<double>(marginals.rows());
}

template <typename E, typename Convert>
void time_hmm(const Path& folder, unsigned threads, const Convert& convert) {
  const auto model = parse_sepset<HiddenMarkovModel<E>>(io::read_file(folder / "model.sepset"));
  const typename E::Data whole = convert(read_sequences(folder / "whole.bin")[0]);
  std::vector<typename E::Data> pieces;
  for (const RealMatrix<>& piece : read_sequences(folder / "pieces.bin")) pieces.push_back(convert(piece));
  report(
      "posteriors", [&] { return model.smooth(whole).marginals(); }, mean_state);
  report(
      "Viterbi", [&] { return model.viterbi(whole); }, [](const StatePath& path) { return path.log_value; });
  report(
      "Baum-Welch",
      [&] { return fit(model, pieces, {.tolerance = 0, .max_iterations = 3, .threads = threads}); },
      [&](const auto& fitted) { return fitted.log_likelihood(whole); });
}

void time_mixture(const Path& folder, unsigned threads) {
  const auto model = parse_sepset<GaussianMixture>(io::read_file(folder / "model.sepset"));
  const RealMatrix<> rows = read_sequences(folder / "whole.bin")[0];
  report(
      "EM", [&] { return fit(model, rows, {.tolerance = 0, .max_iterations = 10, .threads = threads}); },
      [&](const GaussianMixture& fitted) { return fitted.log_likelihood(rows); });
}

/// A line for each step, with its label and features between tabs, and an empty line after each sequence.
std::vector<LabelledSequence> read_examples(const Path& path) {
  std::vector<LabelledSequence> all(1);
  std::ifstream in{path};
  for (std::string line; std::getline(in, line);) {
    if (line.empty()) {
      all.emplace_back();
      continue;
    }
    std::istringstream cells{line};
    std::getline(cells, all.back().labels.emplace_back(), '\t');
    CrfFeatures& features = all.back().features.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) features.emplace_back(cell);
  }
  all.pop_back();
  return all;
}

/// Trains with CRFsuite's c2 = 1 until the summed loss is `goal`, and writes the test set's tags.
void time_crf(const Path& folder, unsigned threads, double goal) {
  const std::vector<LabelledSequence> examples = read_examples(folder / "train.txt");
  const auto count = static_cast<double>(examples.size());
  double loss = 0;
  const auto goes_on = [&](const Progress& progress) { return (loss = progress.value * count) > goal; };
  std::vector<LinearChainCrf> crf;
  const double training = seconds_of([&] {
    crf.push_back(
        learn_crf(examples, {.l2 = 2 / count, .tolerance = 0, .threads = threads, .progress = goes_on}));
  });
  std::cout << "training " << training << ' ' << loss << '\n';
  std::ofstream out{folder / "tags.txt"};
  for (const LabelledSequence& example : read_examples(folder / "test.txt")) {
    for (const std::string& tag : crf[0].tag(example.features)) out << tag << ' ';
    out << '\n';
  }
}

}  // namespace

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 3 || (arguments[0] == "crf") != (arguments.size() == 4)) {
    std::cerr << "run this through benchmarks/peers/sequences.py\n";
    return 2;
  }
  const Path folder = arguments[1];
  const auto threads = static_cast<unsigned>(std::stoul(arguments[2]));
  const auto to_symbols = [](const RealMatrix<>& cells) {
    std::vector<State> symbols;
    for (Eigen::Index i = 0; i < cells.size(); ++i) symbols.push_back(static_cast<State>(cells.data()[i]));
    return symbols;
  };
  std::cout.precision(15);
  if (arguments[0] == "categorical") time_hmm<CategoricalEmission>(folder, threads, to_symbols);
  if (arguments[0] == "gaussian") time_hmm<GaussianEmission>(folder, threads, std::identity{});
  if (arguments[0] == "mixture") time_mixture(folder, threads);
  if (arguments[0] == "crf") time_crf(folder, threads, std::stod(arguments[3]));
  return 0;
}
