#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "sepset/core/huge_pages.hpp"
#include "sepset/core/matrix.hpp"
#include "sepset/family/chain/forward_backward.hpp"

namespace sepset {

/// The marginals of all steps of a chain.
template <std::floating_point T, bool Directed>
class SequencePosterior {
 public:
  /// For models.
  SequencePosterior(const sequence::Links<T>& links, const sequence::Steps& steps)
      : marginals_(static_cast<Eigen::Index>(steps.size), Eigen::Index{links.states}) {
    detail::advise_huge_pages(marginals_.data(), static_cast<std::size_t>(marginals_.size()) * sizeof(T));
    const auto copy = [&](std::size_t first, std::size_t count, const T* rows) {
      kernel::transpose(marginals_.data() + first, steps.size, rows, links.width, count, links.states);
    };
    log_total_ = sequence::ForwardBackward<T>{}.smooth(links, steps, copy, {.spare = marginals_.data()});
  }

  /// The log of the sum over all paths that agree with what is known; -inf if there is none.
  [[nodiscard]] T log_partition() const noexcept { return log_total_; }
  /// log P(observations)
  [[nodiscard]] T log_evidence() const noexcept requires Directed { return log_total_; }

  /// A row for each step and a column for each state. Throws `ImpossibleEvidence`.
  [[nodiscard]] const RealMatrix<T>& marginals() const& {
    require_possible();
    return marginals_;
  }
  /// A temporary hands over its matrix, which cannot dangle.
  [[nodiscard]] RealMatrix<T> marginals() && {
    require_possible();
    return std::move(marginals_);
  }

 private:
  void require_possible() const {
    if (log_total_ == -HUGE_VAL)
      detail::fail<ImpossibleEvidence>({"the sequence has probability zero, so it has no marginals"});
  }

  RealMatrix<T> marginals_;
  T log_total_;
};

}  // namespace sepset
