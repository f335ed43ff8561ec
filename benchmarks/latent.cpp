// One timing for peers/latent.py, which makes the inputs and checks the outputs. Those are files of matrices:
// the numbers of rows and columns, and then the entries by columns, all as doubles. usage: latent
// smoother|fixed|lasso|gibbs|variational INPUT OUTPUT

#include <fstream>
#include <iostream>
#include <sepset/family/kalman_smoother.hpp>
#include <sepset/family/lda.hpp>
#include <sepset/learn/graphical_lasso.hpp>

#include "support.hpp"

namespace {

using Matrix = sepset::RealMatrix<>;

struct Files {
  std::ifstream in;
  std::ofstream out;

  Matrix read() {
    std::array<double, 2> shape{};
    in.read(reinterpret_cast<char*>(shape.data()), sizeof shape);
    Matrix matrix(static_cast<Eigen::Index>(shape[0]), static_cast<Eigen::Index>(shape[1]));
    if (!in.read(reinterpret_cast<char*>(matrix.data()), 8 * matrix.size()))
      throw sepset::Error("the input ends early");
    return matrix;
  }

  void write(const Matrix& matrix) {
    const std::array shape{static_cast<double>(matrix.rows()), static_cast<double>(matrix.cols())};
    out.write(reinterpret_cast<const char*>(shape.data()), sizeof shape);
    out.write(reinterpret_cast<const char*>(matrix.data()), 8 * matrix.size());
  }

  template <typename Work>
  void time(const Work& work) {
    write(Matrix::Constant(1, 1, benchmark::microseconds_each(1, work) / 1e6));
  }
};

template <typename Model>
void time_smoother(Files& files, const Matrix& rows) {
  Model model;
  model.transition = files.read();
  model.process_noise = files.read();
  model.emission = files.read();
  model.observation_noise = files.read();
  model.initial_covariance = files.read();
  files.time([&] { static_cast<void>(smooth(model, rows)); });
  const auto states = smooth(model, rows);
  const Eigen::Index n = model.state_size();
  Matrix answers(rows.rows(), 2 * n);
  for (sepset::Index t = 0; t < rows.rows(); ++t) {
    for (Eigen::Index i = 0; i < n; ++i) {
      answers(t, i) = states.mean(t)(i);
      answers(t, n + i) = states.covariance(t)(i, i);
    }
  }
  files.write(answers);
}

void time_lasso(Files& files, const Matrix& covariance) {
  const sepset::GraphicalLasso lasso{files.read()(0)};
  Matrix precision;
  files.time([&] { precision = lasso.from_covariance(covariance).precision; });
  files.write(precision);
}

/// `entries` has the rows (document, word, count), and the settings are the words, topics and passes.
template <typename Method>
void time_topics(Files& files, const Matrix& entries) {
  const Matrix settings = files.read();
  const auto whole = [](double number) { return static_cast<sepset::Index>(number); };
  sepset::Corpus corpus{whole(settings(0))};
  std::vector<sepset::WordCount> counts;
  for (Eigen::Index i = 0; i < entries.rows(); ++i) {
    counts.push_back({whole(entries(i, 1)), whole(entries(i, 2))});
    if (i + 1 == entries.rows() || entries(i + 1, 0) != entries(i, 0))
      corpus.add_counts(std::exchange(counts, {}));
  }
  const sepset::TopicOptions options{.tolerance = 0, .max_iterations = whole(settings(2)), .threads = 1};
  Matrix topics;
  files.time([&] { topics = learn_topics(corpus, whole(settings(1)), Method{}, options).topics(); });
  files.write(topics);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw sepset::Error("usage: latent smoother|fixed|lasso|gibbs|variational INPUT OUTPUT");
  const std::string task = argv[1];
  Files files{std::ifstream{argv[2], std::ios::binary}, std::ofstream{argv[3], std::ios::binary}};
  const Matrix data = files.read();
  if (task == "smoother") {
    time_smoother<sepset::StateSpaceModel<>>(files, data);
  } else if (task == "fixed") {
    data.cols() == 1 ? time_smoother<sepset::StateSpaceModel<double, 1, 1>>(files, data)
                     : time_smoother<sepset::StateSpaceModel<double, 4, 2>>(files, data);
  } else if (task == "lasso") {
    time_lasso(files, data);
  } else {
    task == "gibbs" ? time_topics<sepset::CollapsedGibbs>(files, data)
                    : time_topics<sepset::VariationalBayes>(files, data);
  }
} catch (const sepset::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
