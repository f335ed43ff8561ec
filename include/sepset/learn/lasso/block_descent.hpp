#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sepset/kernel/dense/semidefinite.hpp"

namespace sepset::learning {

/// Friedman, Hastie and Tibshirani's descent: each column of the covariance W in turn is the fit of a lasso.
///
/// Each lasso starts from its last answer and works on the small matrix of its non-zero coefficients. One
/// product with W then gives the new column, and shows which other coefficients must enter.
template <std::same_as<double> T>
class LassoDescent {
  using Size = Eigen::Index;
  using Loops = kernel::DenseLoops<T>;

 public:
  /// W starts as the sample shrunk towards its diagonal, which is feasible, and definite even if the sample is
  /// not.
  LassoDescent(RealMatrix<T> sample, T penalty)
      : sample_(std::move(sample)),
        penalty_(penalty),
        covariance_(sample_),
        columns_(static_cast<std::size_t>(size())) {
    for (Size j = 0; j < size(); ++j) {
      T largest = 0;
      for (Size i = 0; i < size(); ++i) largest = std::max(largest, i == j ? 0 : std::abs(sample_(i, j)));
      const T kept = 2 * largest > penalty ? 1 - penalty / (2 * largest) : 0;
      for (Size i = 0; i < size(); ++i) {
        if (i != j) covariance_(i, j) = covariance_(j, i) *= kept;
      }
      inverse_scales_.push_back(1 / std::sqrt(sample_(j, j) * std::max(1 - kept * kept, 1e-12)));
    }
    fit_.resize(columns_.size());
    is_active_.resize(columns_.size());
  }

  [[nodiscard]] Size size() const noexcept { return sample_.rows(); }
  [[nodiscard]] const RealMatrix<T>& covariance() const noexcept { return covariance_; }

  /// Returns the largest change of W, over the standard deviations that the two columns have given all others.
  /// On any coarser scale, an error could cost a nearly singular W its definiteness.
  T sweep(T tolerance) {
    T change = 0;
    least_share_ = 1;
    for (Size j = 0; j < size(); ++j)
      least_share_ = std::min(least_share_, 1 / (inverse_scales_.data()[j] * std::sqrt(sample_(j, j))));
    // Early lassos need not be exact.
    const T accuracy = std::min(std::max(tolerance / 4, last_change_ / 100), 1e-2);
    for (Size j = 0; j < size(); ++j) {
      if (!solve(j, accuracy) && !solve(j, 0))
        detail::fail<InvalidArgument>(
            {"the covariance is too near to singular for the penalty ", penalty_, "; raise that"});
      inverse_scales_.data()[j] = 1 / std::sqrt(columns_.data()[j].residual);
      for (Size i = 0; i < size(); ++i) {
        if (i == j) continue;
        change = std::max(change, std::abs(fit_.data()[i] - covariance_(i, j)) * inverse_scales_.data()[i] *
                                      inverse_scales_.data()[j]);
        covariance_(i, j) = covariance_(j, i) = fit_.data()[i];
      }
    }
    return last_change_ = change;
  }

  /// An entry is zero unless both of its lassos keep it.
  [[nodiscard]] RealMatrix<T> precision() const {
    RealMatrix<T> result = RealMatrix<T>::Zero(size(), size());
    for (Size j = 0; j < size(); ++j) {
      const Column& column = columns_.data()[j];
      result(j, j) = 1 / column.residual;
      for (const Term& term : column.terms) result(term.index, j) = -term.value / column.residual;
    }
    for (Size j = 0; j < size(); ++j) {
      for (Size i = 0; i < j; ++i)
        result(i, j) = result(j, i) =
            result(i, j) == 0 || result(j, i) == 0 ? 0 : (result(i, j) + result(j, i)) / 2;
    }
    return result;
  }

 private:
  struct Term {
    Size index;
    T value;
  };
  struct Column {
    std::vector<Term> terms;
    T residual = 1;  // The variance that the terms leave.
  };

  /// Leaves W times the coefficients in `fit_`. Returns whether the residual is safely above the error.
  bool solve(Size j, T accuracy) {
    std::vector<Term>& terms = columns_.data()[j].terms;
    const T* const target = &sample_(0, j);
    const T slack = accuracy / inverse_scales_.data()[j];
    const T rounding = 1e-14 * std::sqrt(target[j]);
    for (int round = 0; round < 50; ++round) {
      descend(terms, j, std::max(slack * least_share_, rounding));
      std::erase_if(terms, [](const Term& term) { return term.value == 0; });
      std::ranges::fill(fit_, 0);
      for (const Term& term : terms) {
        Loops::add_scaled(fit_.data(), &covariance_(0, term.index), term.value, size());
        is_active_.data()[term.index] = 1;
      }
      const std::size_t kept = terms.size();
      for (Size i = 0; i < size(); ++i) {
        if ((std::abs(target[i] - fit_.data()[i]) - penalty_) * inverse_scales_.data()[i] > slack && i != j &&
            is_active_.data()[i] == 0)
          terms.push_back({i, 0});
      }
      for (const Term& term : terms) is_active_.data()[term.index] = 0;
      if (terms.size() == kept) break;
    }
    T& residual = columns_.data()[j].residual = target[j];
    for (const Term& term : terms) residual -= term.value * fit_.data()[term.index];
    return residual > 10 * slack / inverse_scales_.data()[j];
  }

  /// Coordinate descent over the terms, with a Newton step whenever that is slow.
  void descend(std::vector<Term>& terms, Size j, T accuracy) {
    const auto count = static_cast<Size>(terms.size());
    Term* const term = terms.data();
    gram_.resize(terms.size() * terms.size());
    slopes_.resize(terms.size());
    inverses_.resize(terms.size());
    for (Size a = 0; a < count; ++a) slopes_.data()[a] = sample_(term[a].index, j);
    for (Size a = 0; a < count; ++a) {
      const T* const column = &covariance_(0, term[a].index);
      for (Size b = 0; b < count; ++b) gram_.data()[a * count + b] = column[term[b].index];
      inverses_.data()[a] = 1 / column[term[a].index];
      Loops::add_scaled(slopes_.data(), gram_.data() + a * count, -term[a].value, count);
    }
    const T limit = accuracy * accuracy;
    for (Size pass = 1; pass <= 1000; ++pass) {
      T largest = 0;
      for (Size a = 0; a < count; ++a) {
        const T variance = gram_.data()[a * count + a];
        const T pull = slopes_.data()[a] + variance * term[a].value;
        const T value = (pull - std::clamp(pull, -penalty_, penalty_)) * inverses_.data()[a];
        const T change = value - std::exchange(term[a].value, value);
        if (change != 0) Loops::add_scaled(slopes_.data(), gram_.data() + a * count, -change, count);
        largest = std::max(largest, change * change * variance);
      }
      if (largest <= limit) return;
      for (bool is_cut = pass % (8 + count / 8) == 0; is_cut;) is_cut = newton_step(term, count);
    }
  }

  /// Towards the best values with the present signs, as far as the first that reaches zero. Returns whether one
  /// did.
  bool newton_step(Term* term, Size count) {
    std::vector<T> factors = gram_;
    std::vector<T> step(slopes_.size());
    for (Size a = 0; a < count; ++a) {
      step.data()[a] = slopes_.data()[a] - std::copysign(penalty_, term[a].value);
      if (term[a].value == 0) factors.data()[a * count + a] = 0;
    }
    dense::factorise(factors.data(), count);
    dense::solve(factors.data(), step.data(), count);
    T length = 1;
    Size first = count;
    for (Size a = 0; a < count && penalty_ > 0; ++a) {
      if (term[a].value * step.data()[a] >= 0 || -term[a].value / step.data()[a] >= length) continue;
      length = -term[a].value / step.data()[a];
      first = a;
    }
    for (Size a = 0; a < count; ++a) {
      term[a].value = a == first ? 0 : term[a].value + length * step.data()[a];
      Loops::add_scaled(slopes_.data(), gram_.data() + a * count, -length * step.data()[a], count);
    }
    return first < count;
  }

  RealMatrix<T> sample_;
  T penalty_;
  RealMatrix<T> covariance_;
  std::vector<Column> columns_;
  std::vector<T> inverse_scales_;  // One over each column's standard deviation given the others.
  std::vector<T> fit_, gram_, slopes_, inverses_;
  std::vector<char> is_active_;
  T least_share_ = 1;  // Of a column's standard deviation, that the others leave.
  T last_change_ = 1;
};

}  // namespace sepset::learning
