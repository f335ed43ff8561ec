#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "sepset/core/matrix.hpp"
#include "sepset/core/random.hpp"

namespace sepset::sequence {

/// A start for Gaussians: greedy k-means++ and a few of Lloyd's steps, on a sample of the rows. Columns are
/// standardised, so their units do not matter, and a missing cell counts as its column's median.
template <std::floating_point T = double>
class KMeans {
 public:
  KMeans(std::span<const RealMatrix<T>> data, std::size_t dimensions, std::size_t clusters,
         RandomStream& random)
      : size_(dimensions), origin_(dimensions), unit_(dimensions) {
    take_sample(data, 2048 + 64 * clusters, random);
    for (std::size_t d = 0; d < size_; ++d) standardise(d);
    owners_.resize(count());
    nearest_.assign(count(), HUGE_VAL);
    for (std::size_t cluster = 0; cluster < clusters; ++cluster)
      seed(cluster, cluster == 0 ? 1 : 2 + static_cast<int>(std::log(static_cast<T>(clusters))), random);
    int steps = 10;
    while (improve(clusters) && --steps > 0) {
    }
  }

  [[nodiscard]] T centre(std::size_t cluster, std::size_t d) const noexcept {
    return origin_[d] + unit_[d] * centres_[cluster * size_ + d];
  }

  /// Within clusters, pooled.
  [[nodiscard]] T variance(std::size_t d) const noexcept {
    T sum = 0;
    for (std::size_t i = 0; i < count(); ++i)
      sum += std::pow(points_[i * size_ + d] - centres_[owners_[i] * size_ + d], 2);
    return unit_[d] * unit_[d] * sum / static_cast<T>(count());
  }

 private:
  [[nodiscard]] std::size_t count() const noexcept { return points_.size() / size_; }

  void take_sample(std::span<const RealMatrix<T>> data, std::size_t wanted, RandomStream& random) {
    T left = 0;
    for (const RealMatrix<T>& part : data) left += static_cast<T>(part.rows());
    for (const RealMatrix<T>& part : data) {
      for (Eigen::Index row = 0; row < part.rows(); ++row, --left) {
        if (random.uniform() * left >= static_cast<T>(wanted)) continue;
        --wanted;
        for (Eigen::Index d = 0; d < part.cols(); ++d) points_.push_back(part(row, d));
      }
    }
    if (points_.empty()) points_.resize(size_);
  }

  /// About the median, since an outlier can drag the mean so far that the other cells round to one value.
  void standardise(std::size_t d) {
    std::vector<T> known;
    for (std::size_t i = d; i < points_.size(); i += size_) {
      if (!std::isnan(points_[i])) known.push_back(points_[i]);
    }
    const auto middle = known.begin() + std::ssize(known) / 2;
    std::nth_element(known.begin(), middle, known.end());
    origin_[d] = known.empty() ? 0 : *middle;
    T mean = 0;
    T squares = 0;
    for (std::size_t i = d, seen = 0; i < points_.size(); i += size_) {
      if (std::isnan(points_[i])) continue;
      const T step = points_[i] - mean;
      mean += step / static_cast<T>(++seen);
      squares += step * (points_[i] - mean);
    }
    unit_[d] = squares > 0 ? std::sqrt(squares / static_cast<T>(known.size())) : 1;
    for (std::size_t i = d; i < points_.size(); i += size_)
      points_[i] = std::isnan(points_[i]) ? 0 : (points_[i] - origin_[d]) / unit_[d];
  }

  [[nodiscard]] T distance(std::size_t i, const T* centre) const noexcept {
    T sum = 0;
    for (std::size_t d = 0; d < size_; ++d) {
      const T gap = points_[i * size_ + d] - centre[d];
      sum += gap * gap;
    }
    return sum;
  }

  /// Of several points, drawn by their squared distance from the centres so far, takes the one that gains most.
  void seed(std::size_t cluster, int trials, RandomStream& random) {
    std::vector<T> running(count(), 1);
    if (cluster > 0) running = nearest_;
    std::partial_sum(running.begin(), running.end(), running.begin());
    const T* best = points_.data();
    for (T least = HUGE_VAL; trials > 0; --trials) {
      const auto drawn =
          std::upper_bound(running.begin(), running.end() - 1, random.uniform() * running.back());
      const T* const point = &points_[static_cast<std::size_t>(drawn - running.begin()) * size_];
      T total = 0;
      for (std::size_t i = 0; i < count(); ++i) total += std::min(nearest_[i], distance(i, point));
      if (total < least) best = point;
      least = std::min(least, total);
    }
    centres_.insert(centres_.end(), best, best + size_);
    claim(cluster);
  }

  void claim(std::size_t cluster) {
    for (std::size_t i = 0; i < count(); ++i) {
      const T own = distance(i, &centres_[cluster * size_]);
      if (own < nearest_[i]) owners_[i] = cluster;
      nearest_[i] = std::min(nearest_[i], own);
    }
  }

  /// Says whether a point changed its cluster. An empty cluster keeps its centre.
  bool improve(std::size_t clusters) {
    std::vector<T> members(clusters);
    for (std::size_t i = 0; i < count(); ++i) {
      const T share = 1 / ++members[owners_[i]];
      T* const own = &centres_[owners_[i] * size_];
      for (std::size_t d = 0; d < size_; ++d) own[d] += share * (points_[i * size_ + d] - own[d]);
    }
    const std::vector<std::size_t> before = owners_;
    nearest_.assign(count(), HUGE_VAL);
    for (std::size_t cluster = 0; cluster < clusters; ++cluster) claim(cluster);
    return owners_ != before;
  }

  std::size_t size_;
  std::vector<T> origin_, unit_, points_, centres_, nearest_;
  std::vector<std::size_t> owners_;
};

}  // namespace sepset::sequence
