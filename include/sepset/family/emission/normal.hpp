#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "sepset/family/emission/points.hpp"
#include "sepset/kernel/dense/cholesky.hpp"

namespace sepset::sequence {

/// One Gaussian. Its statistics are a weight and the sums of deviations from the present mean and of their
/// products, so a large offset cancels before anything is squared.
template <std::floating_point T = double>
class Normal {
  using Loops = kernel::CaseRows<T>;
  using Forms = kernel::QuadraticForms<T>;

 public:
  std::vector<T> mean;
  /// The variances, or the covariances by rows. In one dimension both are the same.
  std::vector<T> spread;

  [[nodiscard]] std::size_t size() const noexcept { return mean.size(); }
  [[nodiscard]] bool is_full() const noexcept { return spread.size() > size(); }
  [[nodiscard]] std::size_t diagonal(std::size_t d) const noexcept { return is_full() ? d * (size() + 1) : d; }
  [[nodiscard]] std::size_t statistic_count() const noexcept { return 1 + size() + spread.size(); }

  /// The variance that earlier dimensions left at the last factorisation.
  [[nodiscard]] T unexplained(std::size_t d) const noexcept { return root_[diagonal(d)] * root_[diagonal(d)]; }

  /// Cholesky's factorisation, which must follow any edit. With `floors` it raises each variance until the part
  /// that earlier dimensions do not explain reaches its floor. Returns the first dimension at which that part
  /// is not positive and finite, or `size()`.
  std::size_t factorise(std::span<const T> floors = {}) {
    root_ = spread;
    whitener_.assign(is_full() ? padded() * padded() : size(), 0);
    log_constant_ = -static_cast<T>(size()) * log_two_pi / 2;
    for (std::size_t d = 0; d < size(); ++d) {
      T explained = 0;
      for (std::size_t c = 0; c < d && is_full(); ++c) explained += root_[place(c, d)] * root_[place(c, d)];
      T& variance = spread[diagonal(d)];
      if (!floors.empty()) variance = std::max(variance, explained + std::max(floors[d], 1e-10 * explained));
      if (!(variance > explained && variance < HUGE_VAL)) return d;
      T& pivot = root_[diagonal(d)] = variance - explained;
      is_full() ? kernel::eliminate_pivot(root_.data(), size(), d) : kernel::eliminate_pivot(&pivot, 1, 0);
      log_constant_ -= std::log(pivot);
      if (!is_full()) whitener_[d] = 1 / pivot;
    }
    for (std::size_t d = 0; d < size() && is_full(); ++d) {
      whitener_[d * padded() + d] = 1;
      kernel::forward_substitute(root_.data(), size(), size(), &whitener_[d], padded());
    }
    return size();
  }

  /// Of some of the points' cases, as if none had a gap. A full Gaussian takes all at once.
  void write_logs(Points<T>& points, kernel::CaseTable cases, T* out) const {
    is_full() ? Forms::full_logs(out, log_constant_, deviations(points, cases), whitener_.data())
              : Forms::diagonal_logs(out, log_constant_, cases, mean.data(), whitener_.data());
  }
  /// Then of those that have.
  void write_gap_logs(Points<T>& points, T* out) const {
    for (const std::size_t i : points.absent) out[i] = 0;
    for (const std::size_t i : points.partial) out[i] = condition(points, i);
  }

  /// Adds the statistics of the points that have gaps, and makes their weights zero.
  void add_gaps(Points<T>& points, T* weights, T* sums) const {
    for (const std::size_t i : points.absent) weights[i] = 0;
    for (const std::size_t i : points.partial) add_partial(points, i, std::exchange(weights[i], 0), sums);
  }

  /// Then those of the others, in `count` dimensions from `first`: for a full Gaussian, in all. Of its products
  /// only the lower triangle is summed.
  void add_moments(Points<T>& points, std::size_t first, std::size_t count, const T* weights, T* sums) const {
    const kernel::CaseTable cases = points.table().dimensions(first, count);
    if (first == 0) sums[0] += Loops::sum(weights, cases.length);
    T* const firsts = sums + 1 + first;
    if (!is_full()) return Forms::add_moments(firsts, firsts + size(), cases, &mean[first], weights);
    const kernel::CaseTable all = deviations(points, cases);
    points.weighted.resize(kernel::tile_rows * all.stride);
    for (std::size_t top = 0; top < size(); top += kernel::tile_rows) {
      for (std::size_t d = top; d < std::min(size(), top + kernel::tile_rows); ++d) {
        T* const row = &points.weighted[(d - top) * all.stride];
        Loops::multiply(row, weights, all[d], all.length);
        firsts[d] += Loops::sum(row, all.length);
      }
      Forms::add_products(firsts + size(), size(),
                          {points.weighted.data(), kernel::tile_rows, all.length, all.stride}, top, all);
    }
  }

  /// The maximum-likelihood parameters, not yet factorised. After a move of over 10,000 standard deviations
  /// the products have lost their digits; then only the mean moves, which still raises the likelihood.
  void estimate(const T* sums, T added_variance) {
    const T* const firsts = sums + 1;
    std::vector<T> next = spread;
    bool has_digits = true;
    for (std::size_t d = 0; d < size(); ++d) {
      const T shift = firsts[d] / sums[0];
      for (std::size_t c = is_full() ? 0 : d; c <= d; ++c)
        next[place(d, c)] = next[place(c, d)] = (firsts[size() + place(d, c)] - shift * firsts[c]) / sums[0];
      next[diagonal(d)] += added_variance;
      has_digits = has_digits && (mean[d] + shift == mean[d] || shift * shift <= 1e8 * next[diagonal(d)]);
      mean[d] += shift;
    }
    if (has_digits) spread = std::move(next);
  }

  /// Writes a draw to cells that are `stride` apart.
  void sample(RandomStream& random, T* out, std::size_t stride) const {
    for (std::size_t d = 0; d < size(); ++d) out[d * stride] = random.normal();
    for (std::size_t d = size(); d-- > 0;) {
      T deviation = 0;
      for (std::size_t c = is_full() ? 0 : d; c <= d; ++c) deviation += root_[place(c, d)] * out[c * stride];
      out[d * stride] = mean[d] + deviation;
    }
  }

 private:
  [[nodiscard]] std::size_t place(std::size_t row, std::size_t column) const noexcept {
    return is_full() ? row * size() + column : row;
  }

  [[nodiscard]] std::size_t padded() const noexcept {
    return (size() + kernel::tile_rows - 1) / kernel::tile_rows * kernel::tile_rows;
  }

  kernel::CaseTable deviations(Points<T>& points, kernel::CaseTable cases) const {
    const std::size_t stride = cases.stride;
    points.centred.resize(padded() * stride);
    for (std::size_t d = 0; d < size(); ++d)
      Loops::subtract(&points.centred[d * stride], cases[d], mean[d], cases.length);
    return {points.centred.data(), padded(), cases.length, stride};
  }

  /// Takes in an observation's known cells one by one, and returns their log density.
  T condition(Points<T>& points, std::size_t i) const {
    points.deviation.assign(size(), 0);
    std::vector<T>& rest = points.spread = spread;
    T log_density = 0;
    for (std::size_t d = 0; d < size(); ++d) {
      if (std::isnan(points.at(i, d))) continue;
      const T variance = rest[diagonal(d)];
      const T surprise = points.at(i, d) - mean[d] - points.deviation[d];
      log_density -= (log_two_pi + std::log(variance) + surprise / variance * surprise) / 2;
      for (std::size_t r = 0; r < size() && is_full(); ++r) {
        if (r == d) continue;
        const T gain = rest[place(r, d)] / variance;
        points.deviation[r] += gain * surprise;
        for (std::size_t c = 0; c < size(); ++c) rest[place(r, c)] -= gain * rest[place(d, c)];
      }
      points.deviation[d] += surprise;
      std::fill_n(&rest[place(d, 0)], is_full() ? size() : 1, 0);
    }
    return log_density;
  }

  void add_partial(Points<T>& points, std::size_t i, T weight, T* sums) const {
    if (weight == 0) return;
    sums[0] += weight;
    T* const firsts = sums + 1;
    condition(points, i);
    for (std::size_t d = 0; d < size(); ++d) {
      firsts[d] += weight * points.deviation[d];
      for (std::size_t c = is_full() ? 0 : d; c <= d; ++c) {
        firsts[size() + place(d, c)] +=
            weight * (points.deviation[d] * points.deviation[c] + points.spread[place(d, c)]);
      }
    }
  }

  std::vector<T> root_, whitener_;  // The upper Cholesky factor R, and the padded inverse of R'.
  T log_constant_ = 0;
};

}  // namespace sepset::sequence
