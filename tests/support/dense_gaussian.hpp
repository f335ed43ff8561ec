#pragma once

#include <Eigen/Cholesky>
#include <sepset/sepset.hpp>
#include <vector>

namespace testing {

/// A joint distribution over all coordinates, conditioned in covariance form: nothing that the engines do.
struct DenseGaussian {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;
  double log_weight = 0;

  void observe(Eigen::Index coordinate, double value) {
    const double variance = covariance(coordinate, coordinate);
    const double surprise = value - mean[coordinate];
    log_weight -= (sepset::log_two_pi + std::log(variance) + surprise * surprise / variance) / 2;
    const Eigen::VectorXd gain = covariance.col(coordinate) / variance;
    mean += gain * surprise;
    for (Eigen::Index i = 0; i < mean.size(); ++i) covariance.col(i) -= gain * (gain[i] * variance);
  }

  void observe(const sepset::Evidence& evidence) {
    for (const auto& variable : evidence.variables()) {
      const auto numbers = evidence.numbers(variable.index());
      for (sepset::Index i = 0; i < numbers.size(); ++i) {
        if (!std::isnan(numbers[i]))
          observe(evidence.variables().first_coordinate(variable.index()) + i, numbers[i]);
      }
    }
  }
};

/// Under these states of the discrete variables, and with their probability. Parents must come first.
template <bool Hybrid>
DenseGaussian dense_joint(const sepset::LinearGaussianNetwork<Hybrid>& net,
                          std::span<const sepset::State> states = {}) {
  const sepset::Registry& variables = net.variables();
  const Eigen::Index size = variables.coordinate_count();
  DenseGaussian joint{Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Zero(size, size)};
  for (const auto& variable : variables) {
    std::size_t row = 0;
    for (const auto& parent : net.discrete_parents(variable))
      row = row * parent.cardinality() + states[parent.index()];
    if (!variable.is_real()) {
      joint.log_weight +=
          std::log(net.cpt(variable).table().values()[row * variable.cardinality() + states[variable.index()]]);
      continue;
    }
    const sepset::LinearGaussian& function = net.cpds(variable)[row];
    const Eigen::Index first = variables.first_coordinate(variable.index());
    for (Eigen::Index i = 0; i < variable.dimension(); ++i) {
      Eigen::VectorXd weights = Eigen::VectorXd::Zero(size);
      Eigen::Index column = 0;
      for (const auto& parent : net.parents(variable)) {
        for (sepset::Index j = 0; j < parent.dimension(); ++j)
          weights[variables.first_coordinate(parent.index()) + j] = function.weights.matrix()(i, column++);
      }
      joint.mean[first + i] = function.intercept.matrix()(i) + weights.dot(joint.mean);
      for (Eigen::Index j = 0; j <= first + i; ++j) {
        joint.covariance(first + i, j) = joint.covariance(j, first + i) =
            weights.dot(joint.covariance.col(j)) + (j >= first ? function.variance.matrix()(i, j - first) : 0);
      }
    }
  }
  return joint;
}

inline std::vector<double> normals(std::size_t count, sepset::RandomStream& random, double scale = 1) {
  std::vector<double> values(count);
  for (double& value : values) value = scale * random.normal();
  return values;
}

/// Scalars and vectors, after `discrete` variables of two or three states.
template <bool Hybrid>
sepset::LinearGaussianNetwork<Hybrid> random_gaussian_network(sepset::RandomStream& random, sepset::Index reals,
                                                              sepset::Index discrete = 0,
                                                              double strength = 0.7) {
  sepset::LinearGaussianNetwork<Hybrid> net;
  for (sepset::Index index = 0; index < discrete + reals; ++index) {
    sepset::Scope parents;
    std::size_t inputs = 0;
    for (const sepset::Index parent : sepset::random_permutation(index, random)) {
      if (random.below(index + 2) >= 2) continue;
      parents.push_back(net.variables()[parent]);
      inputs += net.variables()[parent].dimension();
    }
    const std::size_t rows = sepset::entry_count(parents.extents());
    const std::string name = sepset::detail::text({"v", index});
    if constexpr (Hybrid) {
      if (index < discrete) {
        const auto variable = net.add_variable(name, 2 + index % 2);
        std::vector<double> table;
        for (std::size_t row = 0; row < rows; ++row) {
          table.push_back(random.uniform());
          table.resize((row + 1) * variable.cardinality(), (1 - table.back()) / (variable.cardinality() - 1));
        }
        net.set_cpt(variable | parents, table);
        continue;
      }
    }
    const std::size_t size = random.below(3) == 0 ? 2 + random.below(2) : 1;
    std::vector<sepset::LinearGaussian> functions;
    for (std::size_t row = 0; row < rows; ++row) {
      std::vector<double> variance(size * size, 0.3 * random.uniform());
      for (std::size_t i = 0; i < size; ++i) variance[i * (size + 1)] += 0.2 + random.uniform();
      functions.push_back({normals(size, random), normals(size * inputs, random, strength), variance});
    }
    net.set_cpds(net.template add_variable<Eigen::VectorXd>(name, static_cast<Eigen::Index>(size)) | parents,
                 functions);
  }
  return net;
}

/// About a third of the variables, and some vectors only in part.
template <typename Model>
sepset::Evidence random_real_evidence(const Model& model, sepset::RandomStream& random) {
  sepset::Evidence evidence{model};
  for (const auto& variable : model.variables()) {
    if (random.below(3) != 0) continue;
    std::vector<double> value = normals(variable.dimension(), random, 2);
    if (value.size() == 3) value[1] = NAN;
    variable.is_real() ? evidence.observe_numbers(variable, value)
                       : evidence.observe(variable, random.below(2));
  }
  return evidence;
}

}  // namespace testing
