#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/kernel/rows.hpp"

namespace sepset::sequence {

/// Sums over items, on threads. The parts and the order in which they are added do not depend on their number.
template <std::floating_point T = double>
class PartialSums {
 public:
  /// Adds the terms of the items from `begin` to `end`.
  using Adder = std::function<void(std::size_t begin, std::size_t end, std::span<T> sums)>;

  /// About `parts` ranges of equal cost.
  PartialSums(std::span<const std::size_t> costs, std::size_t parts) : ends_(1) {
    std::size_t total = 0;
    for (const std::size_t cost : costs) total += cost;
    std::size_t done = 0;
    for (std::size_t item = 0; item + 1 < costs.size(); ++item) {
      done += costs[item];
      if (done * parts >= total * ends_.size() && ends_.size() < parts) ends_.push_back(item + 1);
    }
    ends_.push_back(costs.size());
  }

  /// `size` sums, valid until the next call.
  std::span<T> sum(std::size_t size, unsigned threads, const Adder& add) {
    const std::size_t parts = ends_.size() - 1;
    const std::size_t round = std::min<std::size_t>(thread_count(threads), parts);
    buffers_.resize(round);
    total_.assign(size, 0);
    for (std::size_t first = 0; first < parts; first += round) {
      const std::size_t count = std::min(round, parts - first);
      parallel_for(count, threads, [&](std::size_t i, std::size_t end) {
        for (; i < end; ++i) {
          if (first + i > 0) buffers_[i].assign(size, 0);
          add(ends_[first + i], ends_[first + i + 1], first + i > 0 ? buffers_[i] : total_);
        }
      });
      for (std::size_t i = first == 0 ? 1 : 0; i < count; ++i)
        std::transform(total_.begin(), total_.end(), buffers_[i].begin(), total_.begin(), std::plus{});
    }
    return total_;
  }

 private:
  std::vector<std::size_t> ends_;
  std::vector<kernel::Rows<T>> buffers_;
  kernel::Rows<T> total_;
};

}  // namespace sepset::sequence
