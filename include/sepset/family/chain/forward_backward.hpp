#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "sepset/family/chain/links.hpp"

namespace sepset::sequence {

/// Sum-product along a chain, with its buffers. A block of steps runs in plain numbers, and again in `Wide` if
/// that lost range. Only the prediction at each block's start is kept, and the backward pass filters the block
/// again: that costs no more than writing all steps to memory.
template <std::floating_point T = double>
class ForwardBackward {
  using Wide = detail::Wide<T>;

 public:
  /// Takes the marginals of `count` steps from `first`, as padded rows.
  using Reader = std::function<void(std::size_t first, std::size_t count, const T* rows)>;

  /// Moves `prediction` past the steps. Returns the log of their total weight, with a transition's scale for
  /// each; after -inf, `prediction` is that at the start of the block that failed.
  T filter(const Links<T>& links, const Steps& steps, std::vector<Wide>& prediction,
           bool keeps_starts = false) {
    long double total = 0;
    starts_.clear();
    for (std::size_t first = 0; first < steps.size; first += block_steps) {
      if (keeps_starts) starts_.insert(starts_.end(), prediction.begin(), prediction.end());
      const T part = filter_block(links, steps, first, prediction.data());
      if (part == -HUGE_VAL) return part;
      total += part;
      for (State state = 0; state < links.states; ++state) {
        prediction[state] = is_wide_ ? wide_predicted_[(count_ - 1) * links.states + state]
                                     : Wide(predicted_[(count_ - 1) * links.width + state]);
      }
    }
    return static_cast<T>(total) + static_cast<T>(steps.size) * links.log_scale;
  }

  /// The distribution at the last step that was filtered.
  [[nodiscard]] const T* latest(const Links<T>& links) const noexcept {
    return &filtered_[(count_ - 1) * links.width];
  }

  /// The log of the sum over all paths.
  T log_total(const Links<T>& links, const Steps& steps, bool keeps_starts = false) {
    prediction_ = links.start;
    return steps.size == 0 ? 0 : filter(links, steps, prediction_, keeps_starts) - links.log_scale;
  }

  /// The same. Unless it is -inf, `read` gets all marginals, the last block first.
  T smooth(const Links<T>& links, const Steps& steps, const Reader& read, bool counts_transitions = false) {
    const T total = log_total(links, steps, true);
    if (total == -HUGE_VAL || steps.size == 0) return total;
    if (counts_transitions) products_.resize(links.weights.size());
    if (counts_transitions) arc_counts_.resize(links.arcs.size());
    grow(smoothed_, (std::min(block_steps, steps.size) + 1) * links.width);
    for (std::size_t block = starts_.size() / links.states; block-- > 0;) {
      const std::size_t first = block * block_steps;
      const bool is_last = first + block_steps >= steps.size;
      if (!is_last) filter_block(links, steps, first, &starts_[block * links.states]);
      // The known marginal is the last step's, or the first of the block after. Its sum must not drift.
      const std::size_t unknown = is_last ? count_ - 1 : count_;
      const T* const known = is_last ? latest(links) : smoothed_.data();
      const T scale = 1 / std::accumulate(known, known + links.states, T{0});
      for (std::size_t i = 0; i < links.width; ++i) smoothed_[unknown * links.width + i] = known[i] * scale;
      is_wide_ ? smooth_wide(links, unknown, counts_transitions)
               : smooth_plain(links, unknown, counts_transitions);
      read(first, count_, smoothed_.data());
    }
    return total;
  }

  /// Adds the expected transitions that `smooth` has counted to `sums`, by rows.
  void add_transitions(const Links<T>& links, T* sums) const {
    for (std::size_t i = 0; i < arc_counts_.size(); ++i) {
      const auto& [from, to, weight] = links.arcs[i];
      sums[std::size_t{from} * links.states + to] +=
          arc_counts_[i] + (weight * Wide(products_[from * links.width + to])).narrowed();
    }
  }

 private:
  template <typename Vector>
  static void grow(Vector& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
  }

  T filter_block(const Links<T>& links, const Steps& steps, std::size_t first, const Wide* prior) {
    count_ = std::min(block_steps, steps.size - first);
    grow(filtered_, count_ * links.width);
    grow(predicted_, count_ * links.width);
    row_.assign(links.width, 0);
    for (State state = 0; state < links.states; ++state)
      row_[state] = kernel::raised(prior[state].narrowed(), !prior[state].is_zero(), kernel::least_transition);
    (steps.weights ? steps.weights : steps.energies)(first, count_, filtered_.data());
    T total = 0;
    is_wide_ = !kernel::with_steps(links.width, [&](auto loops) {
      if (!steps.weights) total = loops.to_weights(links.shape(count_), filtered_.data());
      return loops.forward(links.shape(count_), links.weights.data(), row_.data(), filtered_.data(),
                           predicted_.data(), total);
    });
    if (!is_wide_) return total;
    steps.energies(first, count_, filtered_.data());
    return filter_wide(links, prior);
  }

  /// As in the plain pass, only the last step is normalised.
  T filter_wide(const Links<T>& links, const Wide* prior) {
    wide_filtered_.assign(count_ * links.states, Wide{});
    wide_predicted_.assign(count_ * links.states, Wide{});
    T total = 0;
    for (std::size_t step = 0; step < count_; ++step) {
      T* const row = &filtered_[step * links.width];
      Wide* const joint = &wide_filtered_[step * links.states];
      T least = HUGE_VAL;
      for (State state = 0; state < links.states; ++state)
        least = prior[state].is_zero() ? least : std::min(least, row[state]);
      if (least == HUGE_VAL) return -least;
      total -= least;
      for (State state = 0; state < links.states; ++state) {
        if (!prior[state].is_zero()) joint[state] = prior[state] * links.widened(row[state] - least);
      }
      if (step + 1 == count_) {
        const Wide sum = std::accumulate(joint, joint + links.states, Wide{});
        total += sum.log();
        std::fill_n(row, links.width, 0);
        for (State state = 0; state < links.states; ++state)
          row[state] = narrowed(joint[state] = joint[state] / sum);
      }
      Wide* const next = &wide_predicted_[step * links.states];
      for (const auto& [from, to, weight] : links.arcs) next[to] = next[to] + joint[from] * weight;
      prior = next;
    }
    return total;
  }

  /// Many numbers here are far below range, where `ldexp` is slow.
  static T narrowed(Wide value) noexcept {
    constexpr Wide least = Wide::power_of_two(-1000);
    return value < least ? 0 : value.narrowed();
  }

  void smooth_plain(const Links<T>& links, std::size_t count, bool counts_transitions) {
    kernel::with_steps(links.width, [&](auto loops) {
      loops.backward(links.shape(count), links.reversed_weights.data(), filtered_.data(), predicted_.data(),
                     smoothed_.data(), row_.data());
      if (counts_transitions)
        loops.add_outer_products(links.shape(count), filtered_.data(), predicted_.data(), row_.data(),
                                 products_.data());
    });
  }

  void smooth_wide(const Links<T>& links, std::size_t count, bool counts_transitions) {
    for (std::size_t step = count; step-- > 0;) {
      T* const marginal = &smoothed_[step * links.width];
      Wide* const ratio = &wide_predicted_[step * links.states];
      for (State state = 0; state < links.states; ++state) {
        if (!ratio[state].is_zero()) ratio[state] = Wide(marginal[links.width + state]) / ratio[state];
      }
      std::fill_n(marginal, links.width, 0);
      for (std::size_t i = 0; i < links.arcs.size(); ++i) {
        const auto& [from, to, weight] = links.arcs[i];
        if (ratio[to].is_zero()) continue;
        const T both = narrowed(wide_filtered_[step * links.states + from] * weight * ratio[to]);
        marginal[from] += both;
        if (counts_transitions) arc_counts_[i] += both;
      }
    }
  }

  std::size_t count_ = 0;  // Of the block in the buffers.
  bool is_wide_ = false;
  kernel::Rows<T> row_, filtered_, predicted_, smoothed_;
  std::vector<Wide> prediction_, starts_, wide_filtered_, wide_predicted_;
  kernel::Rows<T> products_;  // The plain blocks' expected transitions, still without the transitions' weights.
  std::vector<T> arc_counts_;
};

}  // namespace sepset::sequence
