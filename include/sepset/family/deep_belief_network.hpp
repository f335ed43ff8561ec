#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sepset/family/contrastive_divergence.hpp"

namespace sepset {

/// A stack of restricted machines, each over the hidden units of the one below. The top one is undirected; the
/// others give only P(visible | hidden).
template <kernel::PackedReal T = double>
class DeepBeliefNetwork {
 public:
  /// The number type.
  using Scalar = T;
  /// A row for each case.
  using Matrix = RealMatrix<T>;
  /// One machine of the stack.
  using Layer = RestrictedBoltzmannMachine<T>;

  /// With small random weights. `sizes` counts the units of each level, the visible first.
  explicit DeepBeliefNetwork(const std::vector<Index>& sizes, std::uint64_t seed = 0)
      : DeepBeliefNetwork(random_layers(sizes, RandomStream{seed})) {}

  /// Throws `InvalidModel` unless there is a layer, and each fits the one below.
  template <std::same_as<std::vector<Layer>> Layers>
  explicit DeepBeliefNetwork(Layers layers) : layers_(std::move(layers)) {
    if (layers_.empty()) detail::fail<InvalidModel>({"a deep belief network needs two levels of units"});
    for (std::size_t i = 1; i < layers_.size(); ++i) {
      if (layers_[i].visible_count() != layers_[i - 1].hidden_count())
        detail::fail<InvalidModel>({"layer ", i, " has ", layers_[i].visible_count(),
                                    " visible units, and the one below ", layers_[i - 1].hidden_count(),
                                    " hidden ones"});
    }
  }

  /// From the bottom up.
  [[nodiscard]] const std::vector<Layer>& layers() const noexcept { return layers_; }

  /// The top units' probabilities for each row, each layer taking those of the one below.
  [[nodiscard]] Matrix features(Matrix rows) const {
    for (const Layer& layer : layers_) rows = layer.features(rows);
    return rows;
  }

 private:
  static std::vector<Layer> random_layers(const std::vector<Index>& sizes, RandomStream seeds) {
    std::vector<Layer> layers;
    for (std::size_t i = 1; i < sizes.size(); ++i) layers.emplace_back(sizes[i - 1], sizes[i], seeds());
    return layers;
  }

  std::vector<Layer> layers_;
};

/// Fits the layers from the bottom up, each on the features of the one below and for `max_iterations` passes.
/// If `progress` stops it, the layers above stay as they were.
template <kernel::PackedReal T>
[[nodiscard]] DeepBeliefNetwork<T> fit(const DeepBeliefNetwork<T>& network,
                                       typename DeepBeliefNetwork<T>::Matrix rows,
                                       const ContrastiveOptions& options = {}) {
  auto layers = network.layers();
  IterationReport report;
  std::size_t passes = 0;
  bool goes = true;
  ContrastiveOptions own = options;
  own.report = &report;
  own.progress = [&](const Progress& now) {
    return goes = detail::goes_on(options.progress, ++passes, now.value);
  };
  for (std::size_t i = 0; i < layers.size() && goes; ++i) {
    if (i > 0) rows = layers[i - 1].features(rows);
    own.seed = RandomStream{options.seed}.substream(i)();
    layers[i] = fit(std::move(layers[i]), rows, own);
  }
  if (options.report != nullptr) *options.report = {passes, false, report.objective};
  return DeepBeliefNetwork<T>{std::move(layers)};
}

/// Rows of visible units: Gibbs chains in the top layer, and then one draw of each level below.
template <kernel::PackedReal T>
[[nodiscard]] RealMatrix<T> sample(const DeepBeliefNetwork<T>& network, std::size_t count,
                                   const MachineSampleOptions& options = {}) {
  RealMatrix<T> rows = sample(network.layers().back(), count, options);
  RandomStream random = RandomStream{options.seed}.substream(~std::uint64_t{0});
  for (std::size_t i = network.layers().size() - 1; i-- > 0;) {
    const auto& layer = network.layers()[i];
    RealMatrix<T> below(rows.rows(), layer.visible_count());
    std::vector<T> state(static_cast<std::size_t>(layer.size()));
    for (Eigen::Index row = 0; row < rows.rows(); ++row) {
      for (Eigen::Index j = 0; j < rows.cols(); ++j) state.data()[below.cols() + j] = rows(row, j);
      layer.draw_visible(state.data(), random);
      for (Eigen::Index j = 0; j < below.cols(); ++j) below(row, j) = state.data()[j];
    }
    rows = std::move(below);
  }
  return rows;
}

}  // namespace sepset
